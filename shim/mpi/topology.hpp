#pragma once

#include <vector>

#include "shim/mpi/native.hpp"

namespace compmpi::mpi {

// In the order of a neighbourhood collective's blocks. A grid's edge has MPI_PROC_NULL beyond it.
struct Neighbours {
  int topology = MPI_UNDEFINED;
  std::vector<int> sources;
  std::vector<int> destinations;
};

Neighbours neighbours_in(MPI_Comm comm);

}  // namespace compmpi::mpi
