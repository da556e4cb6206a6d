// What a recorded job would take on another link, by the policy's model.
#pragma once

#include "trace/summary.hpp"

namespace compmpi::trace {

struct Plan {
  std::optional<std::size_t> trial;  // none: plain
  double message_ns = 0;
};

// `bound`: one of tried_bounds, or 0 for exact.
Plan best_plan(const StreamKey& key, const Stream& stream, double ns_per_byte, double bound);

// Without a bound, for plain MPI.
double predicted_seconds(const Summary& summary, double ns_per_byte, std::optional<double> bound);

// What the job measured, if it ran on several nodes; else 1 Gb/s.
double recorded_ns_per_byte(const Summary& summary);

}  // namespace compmpi::trace
