#include "trace/forecast.hpp"

#include <cmath>

#include "policy/link.hpp"

namespace compmpi::trace {
namespace {

std::size_t bytes_on_link(const Stream& stream) {
  constexpr double most = 1e15;
  return stream.messages > 0 ? static_cast<std::size_t>(std::min(stream.link_bytes / stream.messages, most))
                             : 0;
}

}  // namespace

Plan best_plan(const StreamKey& key, const Stream& stream, double ns_per_byte, double bound) {
  const policy::Route route{ns_per_byte, true};
  const std::size_t bytes = bytes_on_link(stream);
  Plan best{{}, plain_ns(bytes, route)};
  if (bytes == 0 || stream.samples == 0 || (bound == 0 && key.is_float_reduction())) return best;
  const double plain = best.message_ns;
  double least_burden = HUGE_VAL;
  for (std::size_t trial = 0; trial < trials.size(); ++trial) {
    const policy::Performance performance = stream.performance(trial);
    if ((trials[trial].bound != 0 && trials[trial].bound != bound) || performance.ratio <= 1) continue;
    const double ns = compressed_ns(bytes, route, performance);
    const double burden = burden_ns(bytes, route, performance);
    if (!policy::beats_plain(ns, plain, route) || burden >= least_burden) continue;
    best = {trial, ns};
    least_burden = burden;
  }
  return best;
}

double predicted_seconds(const Summary& summary, double ns_per_byte, std::optional<double> bound) {
  double ns = 0;
  double link_bytes = 0;
  for (const auto& [key, stream] : summary.streams) {
    ns += bound ? stream.messages * best_plan(key, stream, ns_per_byte, *bound).message_ns
                : stream.link_bytes * ns_per_byte;
    link_bytes += stream.link_bytes;
  }
  // The rank with the most to send sets the pace.
  const double busiest_share = link_bytes > 0 ? summary.busiest_link_bytes / link_bytes : 0;
  return (summary.seconds - summary.seconds_on_link) / summary.ranks + 1e-9 * ns * busiest_share;
}

double recorded_ns_per_byte(const Summary& summary) {
  const bool measured = summary.links_measured > 0 && summary.link_ns_per_byte > 0 && summary.nodes > 1;
  return measured ? summary.link_ns_per_byte / summary.links_measured : policy::Link::assumed_ns_per_byte;
}

}  // namespace compmpi::trace
