#include "policy/link.hpp"

#include <algorithm>

#include "policy/cost.hpp"

namespace compmpi::policy {

void Link::observe(std::size_t message_bytes, const Arrival& arrival) {
  const double bytes = std::max(arrival.bytes, 1.0);
  const double waited_ns = std::max(arrival.waited_ns - (message_bytes < bulk_bytes ? transfer_overhead_ns / 2 : 0), 0.0);
  const bool long_enough = bytes >= std::min<double>(bulk_bytes, 0.6 * static_cast<double>(message_bytes));
  // Codecs hide behind a slow wire, but add to a wire that keeps the processor busy.
  const bool wire_bound = waited_ns > 1.25 * (arrival.codec_ns + host_ns_per_byte * bytes);
  const bool telling = long_enough && (wire_bound || arrival.codec_ns <= 0.7 * arrival.waited_ns);
  const double seen = !telling ? 0 : (wire_bound ? waited_ns : waited_ns - arrival.codec_ns) / bytes;

  // A late receiver sees a link faster than it is, so its figure can confirm but not lower an estimate.
  if (telling && (arrival.on_time || seen > ns_per_byte_)) {
    add_sample(seen);
  } else if (seen > ns_per_byte_ / 2) {
    unconfirmed_ = 0;
  } else if (!arrival.on_time && arrival.plain_ns_per_byte > 0) {
    add_sample(std::max(seen, arrival.plain_ns_per_byte));
  } else {
    ++unconfirmed_;
    remedy_ = arrival.on_time ? Probe::stored : Probe::plain;
  }
}

void Link::add_sample(double ns_per_byte) {
  constexpr double fastest_ns_per_byte = 0.005;
  samples_ = {std::max(ns_per_byte, fastest_ns_per_byte), samples_[0], samples_[1]};
  std::array<double, 3> sorted = samples_;
  std::ranges::sort(sorted);
  const double before = ns_per_byte_;
  ns_per_byte_ = sorted[1] > 0 ? sorted[1] : samples_[0];  // the median, or the smaller of two
  surprised_ = samples_[0] > 2 * ns_per_byte_ || samples_[1] == 0;
  if (samples_[1] > 0 && (ns_per_byte_ > 2 * before || ns_per_byte_ < before / 2)) patience_ = 1;
  unconfirmed_ = 0;
}

Link::Probe Link::next_probe() {
  constexpr unsigned most_patience = 256;
  if (unconfirmed_ <= patience_) return Probe::none;
  unconfirmed_ = 0;
  patience_ = std::min(4 * patience_, most_patience);
  return remedy_;
}

void Link::earn(double plain_ns) {
  constexpr double share = 0.01;
  allowance_ns_ += share * plain_ns;
}

bool Link::spend(double probe_ns) {
  if (!surprised_ && allowance_ns_ < probe_ns) return false;
  surprised_ = false;
  allowance_ns_ = 0;
  return true;
}

}  // namespace compmpi::policy
