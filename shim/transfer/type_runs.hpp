// A datatype as plain offsets and lengths, for memory that the MPI library cannot pack.
#pragma once

#include <memory>
#include <vector>

#include "gpu/device.hpp"
#include "shim/mpi/native.hpp"

namespace compmpi::transfer {

struct TypeRuns {
  std::vector<gpu::Run> runs;  // of one item
  std::int64_t bytes = 0;
  std::uint64_t any_bits = 0;  // of all offsets and lengths

  std::int64_t length_of(std::size_t run) const {
    return (run + 1 < runs.size() ? runs[run + 1].packed_offset : bytes) - runs[run].packed_offset;
  }
};

// Worked out once, then kept in an attribute.
std::shared_ptr<const TypeRuns> runs_of(MPI_Datatype type);

}  // namespace compmpi::transfer
