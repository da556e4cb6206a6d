// The pipelined algorithms. Each gives the plan of one rank.
#pragma once

#include "shim/collectives/plans/plan.hpp"

namespace compmpi::collectives {

// forest.cpp. Degree 1 is a chain.
Plan forest_bcast(const Placement& placement, int rank, int root, std::size_t bytes, int degree);
Plan forest_reduce(const Placement& placement, int rank, int root, std::size_t bytes, int degree);
Plan forest_allreduce(const Placement& placement, int rank, std::size_t bytes, int degree);

// ring.cpp. `blocks` says where each rank's block lies in this rank's result, or in its contribution.
Plan ring_allgather(const Placement& placement, int rank, std::span<const Span> blocks);
Plan ring_reduce_scatter(const Placement& placement, int rank, std::span<const Span> blocks);
Plan ring_allreduce(const Placement& placement, int rank, std::size_t bytes);

// recursive_doubling.cpp
Plan recursive_doubling_allreduce(const Placement& placement, int rank, std::size_t bytes);

}  // namespace compmpi::collectives
