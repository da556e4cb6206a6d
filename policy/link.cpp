#include "policy/link.hpp"

#include <algorithm>
#include <utility>

namespace compmpi::policy {

void RecentMedian::add(double sample) {
  samples_ = {sample, samples_[0], samples_[1]};
  std::array<double, 3> sorted = samples_;
  std::ranges::sort(sorted);
  value_ = sorted[1] > 0 ? sorted[1] : sample;
}

namespace {

// The codecs may have run beside the wire or held it up, so its time for a byte is between these two.
struct Bounds {
  double at_least;  // 0 if too little arrived to tell
  double at_most;
  bool slow;  // the wire kept both ends idle for long
};

Bounds bounds_of(std::size_t message_bytes, const Arrival& arrival) {
  constexpr double fastest_ns_per_byte = 0.005;
  const double bytes = std::max(arrival.bytes, 1.0);
  const double waited_ns = arrival.waited_ns - (message_bytes < bulk_bytes ? transfer_overhead_ns / 2 : 0);
  const bool long_enough = bytes >= std::min<double>(bulk_bytes, 0.6 * static_cast<double>(message_bytes));
  const double at_most = std::max(waited_ns / bytes, fastest_ns_per_byte);
  if (!long_enough) return {0, at_most, false};
  // A call also takes long if it yields the core, so only so much of that time is believed.
  constexpr double most_transport_ns_per_byte = 3;
  const double idle = at_most - (arrival.codec_ns + arrival.sender_codec_ns) / bytes -
                      std::min(arrival.transport_ns / bytes, most_transport_ns_per_byte);
  const double codecs = std::max(arrival.codec_ns, arrival.sender_codec_ns) / bytes;
  return {std::max(at_most - codecs, fastest_ns_per_byte), at_most, is_slow(idle)};
}

}  // namespace

void Link::observe_inbound(std::size_t message_bytes, const Arrival& arrival) {
  if (bounds_of(message_bytes, arrival).slow) trust_ = std::min(trust_ + 2, most_trust);
}

void Link::observe(std::size_t message_bytes, const Arrival& arrival) {
  const auto [at_least, at_most, slow] = bounds_of(message_bytes, arrival);
  const bool long_enough = at_least > 0;
  if (slow) {
    trust_ = std::min(trust_ + 2, most_trust);
    // What compression saves is the end of a message, which no burst or buffer has helped along. So a figure
    // a little below the estimate is no reason to lower it.
    return confirm(std::clamp(ns_per_byte(), at_most, 1.6 * at_most), 1);
  }
  // Bursts, buffers and a busy receiver make single transfers look quick, however slow the link.
  if (trust_ > 0 && is_slow(ns_per_byte())) {
    --trust_;
    return;
  }
  if (!arrival.on_time) return observe_late(arrival.plain_ns_per_byte);

  // Over a fast link our own messages may be the slow part, and only a plain one shows what the link can do.
  // But a long wait for that one may just mean that its sender was late.
  const double plain = arrival.plain_ns_per_byte;
  const bool plain_is_sound = plain > 0 && plain < 1.3 * at_most;
  const bool codecs_matter = at_least < 0.7 * at_most;
  if (long_enough && (plain_is_sound || (plain > 0 && !codecs_matter))) {
    const double wire = std::min(plain, at_most);
    const double expected = std::max(wire, at_most - at_least + std::min(wire, host_ns_per_byte));
    confirm(wire, std::max(at_most / expected, 1.0));
  } else {
    if (long_enough && at_most < ns_per_byte()) add_rate(at_most);
    doubt(long_enough && plain == 0 ? Probe::plain : Probe::stored);
  }
}

// A late receiver finds the chunks buffered and sees a link faster than it is. Its wait for a plain message,
// though, is all the link's doing.
void Link::observe_late(double plain_ns_per_byte) {
  if (plain_ns_per_byte > 0) {
    confirm(plain_ns_per_byte, drag_.value());
  } else {
    doubt(Probe::plain);
  }
}

void Link::add_rate(double sample) {
  const double before = ns_per_byte();
  rate_.add(sample);
  const bool jumped = ns_per_byte() > 2 * before || ns_per_byte() < before / 2;
  surprised_ = jumped || sample > 2 * ns_per_byte();
  if (jumped) patience_ = 1;
}

void Link::confirm(double sample, double drag) {
  add_rate(sample);
  drag_.add(drag);
  unconfirmed_ = 0;
  remedy_ = Probe::none;
}

void Link::doubt(Probe remedy) {
  ++unconfirmed_;
  remedy_ = remedy;
}

Link::Probe Link::next_probe() {
  constexpr unsigned most_patience = 256;
  if (std::exchange(probe_again_, false)) return Probe::plain;
  if (unconfirmed_ < patience_) return Probe::none;
  unconfirmed_ = 0;
  patience_ = std::min(4 * patience_, most_patience);
  // The first plain message after compressed ones finds the transport cold.
  probe_again_ = remedy_ == Probe::plain && !is_slow(ns_per_byte());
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
