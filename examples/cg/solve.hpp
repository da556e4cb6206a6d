// The solver, as host.cpp and device.cpp each provide it.
#pragma once

#include "examples/cg/block.hpp"
#include "examples/cg/network.hpp"

namespace cg {

struct Goal {
  bool pipelined = false;
  double tolerance = 1e-8;
  int most_iterations = 100'000;
};

struct Solution {
  enum class Verdict : unsigned char { converged, indefinite, stalled, out_of_iterations };

  Verdict verdict = Verdict::converged;
  int iterations = 0;
  double seconds = 0;
  double residual = 0;    // |b - A x| / |b|, computed afresh
  std::vector<double> x;  // in the block's order
};

// Throws if the device fails.
using Solve = Solution(const Block& block, Network& network, const Goal& goal, int rank_in_node);

constexpr int host_slice_rows = 8;
constexpr int device_slice_rows = 32;

Solve solve_on_host;

}  // namespace cg

// The one export of a GPU's module.
extern "C" [[gnu::visibility("default")]] cg::Solve* compmpi_cg_solver();
