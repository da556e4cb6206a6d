#include "policy/tuner.hpp"

#include "codecs/float_scope.hpp"
#include "policy/cost.hpp"

namespace compmpi::policy {
namespace {

// After each round, how much slower than the leader an entrant may be and stay in.
constexpr std::array cut_offs = {2.5, 1.5, 1.25, 1.1, 1.0};

double ratio(std::int64_t dividend, std::int64_t divisor) {
  return static_cast<double>(std::max<std::int64_t>(dividend, 1)) /
         static_cast<double>(std::max<std::int64_t>(divisor, 1));
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

}  // namespace

Tuner::Tuner(std::span<const Algorithm> ours, bool favoured)
    : entrants_{{Algorithm::native}}, incumbent_(ours.front()) {
  for (const Algorithm algorithm : ours) entrants_.push_back({algorithm});
  if (!favoured) return;
  incumbent_ = Algorithm::native;
  scouting_calls_ = 0;
  untimed_calls_ = 32;  // enough to pay for a contest that ours lose
}

Tuner::Turn Tuner::next() {
  if (scouting_calls_ > 0) return {incumbent_, true};
  if (untimed_calls_ == 0) return {entrants_[turn_].algorithm, true};
  --untimed_calls_;
  return {incumbent_, false};
}

void Tuner::record(const Timing& timing) {
  const FloatScope scope;
  if (timing.probes > 0) return;  // they are rare, and say nothing of the algorithm
  if (scouting_calls_ > 0) return scout(timing);
  entrants_[turn_].ns_per_byte.push_back(ratio(timing.ns, timing.bytes));
  do {
    if (++turn_ == entrants_.size()) end_round();
  } while (!entrants_[turn_].running);
}

// Where the wire was the limit, no other algorithm can be much faster and some are far slower. So the slower
// the wire, the longer the first contest can wait, unless calls are so short that it costs nothing.
void Tuner::scout(const Timing& timing) {
  constexpr std::int64_t short_call_ns = 1'000'000;
  constexpr double most_calls = 64;
  const double ns_per_wire_byte = ratio(timing.ns - timing.codec_ns, timing.wire_bytes);
  slow_link_ = is_slow(ns_per_wire_byte / 2);
  const bool can_wait = slow_link_ && timing.ns > short_call_ns;
  scouting_calls_ = can_wait ? scouting_calls_ - 1 : 0;
  untimed_calls_ = can_wait ? static_cast<std::uint64_t>(std::min(4 * ns_per_wire_byte, most_calls)) : 0;
}

// Timings vary more on a fast link, and in doubt the MPI library wins.
double Tuner::score(const Entrant& entrant) const {
  const double handicap = entrant.algorithm == Algorithm::native ? 1 : slow_link_ ? 1.05 : 1.15;
  return handicap * median(entrant.ns_per_byte);
}

void Tuner::end_round() {
  turn_ = 0;
  const Entrant* leader = nullptr;
  for (const Entrant& entrant : entrants_) {
    if (entrant.running && (leader == nullptr || score(entrant) < score(*leader))) leader = &entrant;
  }
  const double limit = cut_offs[round_++] * score(*leader);
  for (Entrant& entrant : entrants_) {
    entrant.running = &entrant == leader || (entrant.running && score(entrant) < limit);
  }
  if (std::ranges::count_if(entrants_, &Entrant::running) == 1) end_contest(*leader);
}

void Tuner::end_contest(const Entrant& winner) {
  constexpr double least_share = 0.005;
  constexpr double calls_lost_to_timing = 0.5;  // two small collectives, and no overlap with the next call
  incumbent_ = winner.algorithm;
  const double best = median(winner.ns_per_byte);
  double lost_calls = 0;
  for (Entrant& entrant : entrants_) {
    for (const double sample : entrant.ns_per_byte) {
      lost_calls += std::clamp(sample / best - 1, 0.0, 20.0) + calls_lost_to_timing;
    }
    entrant = {entrant.algorithm};
  }
  untimed_calls_ = static_cast<std::uint64_t>(lost_calls / share_for_contests_);
  share_for_contests_ = std::max(share_for_contests_ / 2, least_share);
  round_ = 0;
}

}  // namespace compmpi::policy
