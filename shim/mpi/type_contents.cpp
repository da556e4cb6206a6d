#include "shim/mpi/type_contents.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace compmpi::mpi {
namespace {

// Where these exist, the int versions refuse a type that a large-count constructor made.
using LargeEnvelope = int(MPI_Datatype, MPI_Count*, MPI_Count*, MPI_Count*, MPI_Count*, int*);
using LargeContents = int(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int*, MPI_Aint*,
                          MPI_Count*, MPI_Datatype*);

struct Envelope {
  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count large_counts = 0;
  MPI_Count types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

Envelope envelope_of(MPI_Datatype type) {
  static auto* const large =
      reinterpret_cast<LargeEnvelope*>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_envelope_c"));
  Envelope e;
  if (large != nullptr) {
    large(type, &e.integers, &e.addresses, &e.large_counts, &e.types, &e.combiner);
    return e;
  }
  int integers = 0;
  int addresses = 0;
  int types = 0;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &e.combiner);
  return {integers, addresses, 0, types, e.combiner};
}

}  // namespace

TypeContents::TypeContents(MPI_Datatype type) {
  const Envelope e = envelope_of(type);
  combiner_ = e.combiner;
  if (e.types == 0) return;
  std::vector<int> integers(e.integers);
  std::vector<MPI_Aint> addresses(e.addresses);
  std::vector<MPI_Count> large_counts(e.large_counts);
  children_.resize(e.types);
  if (e.large_counts > 0) {
    reinterpret_cast<LargeContents*>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_contents_c"))(
        type, e.integers, e.addresses, e.large_counts, e.types, integers.data(), addresses.data(),
        large_counts.data(), children_.data());
  } else {
    PMPI_Type_get_contents(type, static_cast<int>(e.integers), static_cast<int>(e.addresses),
                           static_cast<int>(e.types), integers.data(), addresses.data(), children_.data());
  }
  arguments_.assign(integers.begin(), integers.end());
  arguments_.insert(arguments_.end(), addresses.begin(), addresses.end());
  arguments_.insert(arguments_.end(), large_counts.begin(), large_counts.end());
  if (combiner_ == MPI_COMBINER_SUBARRAY && e.large_counts > 0)  // the order is last in the int version
    std::rotate(arguments_.begin() + 1, arguments_.begin() + 2, arguments_.end());
}

TypeContents::~TypeContents() {
  for (MPI_Datatype& child : children_) {
    const Envelope e = envelope_of(child);
    if (e.types > 0 || e.combiner == MPI_COMBINER_STRUCT) native.Type_free(&child);
  }
}

std::vector<TypeContents::Block> TypeContents::all_blocks() const {
  if (combiner_ != MPI_COMBINER_SUBARRAY) return blocks_up_to(std::numeric_limits<MPI_Count>::max());
  const MPI_Count dimensions = arguments_[0];
  MPI_Count lower_bound = 0;
  MPI_Count stride = 0;
  PMPI_Type_get_extent_x(children_[0], &lower_bound, &stride);
  std::vector<Block> blocks;
  for (MPI_Count step = 0; step < dimensions; ++step) {  // from the axis that changes fastest
    const MPI_Count axis = arguments_.back() == MPI_ORDER_C ? dimensions - 1 - step : step;
    const MPI_Count length = arguments_[1 + dimensions + axis];
    const MPI_Count start = arguments_[1 + 2 * dimensions + axis];
    const std::vector<Block> inner = std::exchange(blocks, {});
    if (step == 0) blocks.push_back({start * stride, length, children_[0]});
    for (MPI_Count index = start; index < start + length; ++index) {
      for (const Block& block : inner)
        blocks.push_back({block.offset + index * stride, block.items, block.type});
    }
    stride *= arguments_[1 + axis];
  }
  return blocks;
}

std::vector<TypeContents::Block> TypeContents::blocks_up_to(MPI_Count most_evenly_spaced) const {
  if (children_.empty()) return {};
  MPI_Datatype child = children_[0];
  if (combiner_ == MPI_COMBINER_DUP || combiner_ == MPI_COMBINER_RESIZED) return {{0, 1, child}};
  if (combiner_ == MPI_COMBINER_CONTIGUOUS) return {{0, arguments_[0], child}};

  const auto is = [this](auto... combiners) { return ((combiner_ == combiners) || ...); };
  MPI_Count unit = 1;
  MPI_Count lower_bound = 0;
  if (is(MPI_COMBINER_VECTOR, MPI_COMBINER_INDEXED, MPI_COMBINER_INDEXED_BLOCK))
    PMPI_Type_get_extent_x(child, &lower_bound, &unit);
  const MPI_Count count = arguments_[0];
  std::vector<Block> blocks;
  if (is(MPI_COMBINER_VECTOR, MPI_COMBINER_HVECTOR)) {
    for (MPI_Count i = 0; i < std::min(count, most_evenly_spaced); ++i)
      blocks.push_back({i * arguments_[2] * unit, arguments_[1], child});
  } else if (is(MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK)) {
    for (MPI_Count i = 0; i < count; ++i) blocks.push_back({arguments_[2 + i] * unit, arguments_[1], child});
  } else if (is(MPI_COMBINER_INDEXED, MPI_COMBINER_HINDEXED, MPI_COMBINER_STRUCT)) {
    for (MPI_Count i = 0; i < count; ++i) {
      blocks.push_back({arguments_[1 + count + i] * unit, arguments_[1 + i],
                        is(MPI_COMBINER_STRUCT) ? children_[i] : child});
    }
  }
  return blocks;
}

}  // namespace compmpi::mpi
