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

bool DropDetector::drops_to(double sample) {
  constexpr unsigned long_steady = 16;
  if (sample > 0.7 * level_ && sample < 1.3 * level_) {
    ++steady_;
    level_ += (sample - level_) / 16;
    return false;
  }
  const bool drops = std::exchange(steady_, 0) >= long_steady && sample < level_;
  level_ = sample;
  return drops;
}

namespace {

// The codecs may have run beside the wire or held it up, so its time for a byte is between these two.
struct Bounds {
  double at_least;  // 0 if too little arrived to tell
  double at_most;
  bool slow;  // the wire kept both ends idle for long
};

Bounds bounds_of(std::size_t message_bytes, const Arrival& arrival, double expected_ns_per_byte) {
  constexpr double fastest_ns_per_byte = 0.005;
  const double bytes = std::max(arrival.bytes, 1.0);
  const double waited_ns = arrival.waited_ns - (message_bytes < bulk_bytes ? transfer_overhead_ns / 2 : 0);
  const bool long_enough = bytes >= std::min<double>(bulk_bytes, 0.6 * static_cast<double>(message_bytes));
  const double at_most = std::max(waited_ns / bytes, fastest_ns_per_byte);
  if (!long_enough) return {0, at_most, false};
  // A call also takes long if it yields the core, so only so much of that time is believed. But each chunk
  // has its calls, however much it has shrunk, and a fast link's receiver may be sending as long a message
  // uncompressed.
  const double in_codecs = (arrival.codec_ns + arrival.sender_codec_ns) / bytes;
  const double own_send = is_slow(expected_ns_per_byte) ? 0 : 3 * static_cast<double>(message_bytes) / bytes;
  const double idle =
      at_most - in_codecs - std::min(arrival.transport_ns / bytes, std::max({3.0, in_codecs, own_send}));
  const double codecs = std::max(arrival.codec_ns, arrival.sender_codec_ns) / bytes;
  return {std::max(at_most - codecs, fastest_ns_per_byte), at_most, is_slow(idle)};
}

// How many times quicker than the link these bytes may have been, if they began with a burst.
double burst_factor(double ns_per_byte, double bytes) {
  if (is_slow(ns_per_byte)) return std::max(bytes / std::max(bytes - 32 * KiB, bytes / 3), 1.1);
  return bytes / std::max(bytes - 72 * KiB, bytes / 2);
}

}  // namespace

void Link::observe_inbound(std::size_t message_bytes, const Arrival& arrival) {
  if (bounds_of(message_bytes, arrival, ns_per_byte()).slow) trust_ = std::min(trust_ + 2, most_trust);
}

// Eager chunks travel while the program computes, and look quick. A plain message has to wait for both ends,
// and if that takes far longer than a late sender explains, the link is the cause. Returns whether it did.
bool Link::observe_hold_up(double message_bytes, const Arrival& arrival) {
  const double plain = arrival.plain_ns_per_byte;
  if (plain == 0 || arrival.lead_ns < 0 || message_bytes < bulk_bytes) return false;
  const double explained = 1.3 * (arrival.lead_ns + arrival.waited_ns - arrival.codec_ns) / message_bytes;
  const bool held_up = is_slow(plain - explained) && plain < 2 * assumed_ns_per_byte;
  const bool again = std::exchange(was_held_up_, held_up);
  if (!held_up) return false;
  surprised_ = true;
  if (again) add_rate(beyond_burst(plain, message_bytes));
  if (again || seen_slow_) confirm_slow(beyond_burst(plain, message_bytes));
  return true;
}

void Link::observe(std::size_t message_bytes, const Arrival& arrival) {
  const auto [at_least, at_most, slow] = bounds_of(message_bytes, arrival, ns_per_byte());
  const bool long_enough = at_least > 0;
  const double plain = arrival.plain_ns_per_byte;
  // A slow codec hides how quick the link is, but not that it has become quicker.
  if (long_enough) wait_.add(at_most);
  if (long_enough && wait_drop_.drops_to(wait_.value())) patience_ = 1;
  // Spread over the few bytes that are left of a message, any pause at either end looks like a slow link.
  constexpr unsigned to_condemn = 4;
  slow_in_a_row_ = slow ? slow_in_a_row_ + 1 : 0;
  if (slow && !is_slow(ns_per_byte())) {
    surprised_ = true;
    if (slow_in_a_row_ < to_condemn) return;
    add_rate(at_most);  // for those before
  }
  if (slow) return confirm_slow(beyond_burst(at_most, arrival.bytes));
  if (observe_hold_up(static_cast<double>(message_bytes), arrival)) return;
  // Bursts, buffers and a busy receiver make single transfers look quick, however slow the link.
  if (trust_ > 0 && is_slow(ns_per_byte())) {
    if (long_enough || plain > 0 || ++uninformative_ % 2 == 0) --trust_;
    return;
  }
  if (!arrival.on_time) return observe_late(static_cast<double>(message_bytes), arrival);
  // What shrinks to next to nothing cannot be timed, so only a plain message can clear such a link.
  if (!long_enough && seen_slow_ && message_bytes >= 8 * bulk_bytes) {
    if (plain > 0 && !is_slow(plain)) return confirm(plain, drag_.value());
    if (plain == 0 && remedy_ == Probe::plain) return doubt(Probe::plain);
  }

  // Over a fast link our own messages may be the slow part, and only a plain one shows what the link can do.
  // But a long wait for that one may just mean that its sender was late.
  const double sustained = is_slow(at_most) ? at_most : at_most * burst_factor(at_most, arrival.bytes);
  const bool plain_is_sound = plain > 0 && plain < 1.3 * sustained;
  const bool codecs_matter = at_least < 0.7 * at_most;
  if (long_enough && (plain_is_sound || (plain > 0 && !codecs_matter))) {
    const double wire = std::min(plain, plain_is_sound ? sustained : at_most);
    const double expected = std::max(wire, at_most - at_least + std::min(wire, host_ns_per_byte));
    confirm(is_slow(wire) ? beyond_burst(wire, arrival.bytes) : wire, std::max(at_most / expected, 1.0));
  } else {
    if (long_enough && at_most < ns_per_byte() && !seen_slow_) add_rate(beyond_burst(at_most, arrival.bytes));
    doubt(long_enough && plain == 0 ? Probe::plain : Probe::stored);
  }
}

// What compression saves is the end of a message, which no burst or buffer has helped along. So a figure that
// is only as far below the estimate as a burst would explain is no reason to lower it.
double Link::beyond_burst(double sample, double bytes) const {
  if (is_slow(ns_per_byte()) && !is_slow(sample)) return sample;
  return std::clamp(ns_per_byte(), sample, sample * burst_factor(sample, bytes));
}

// A late receiver finds the chunks buffered and sees a link faster than it is. Its wait for a plain message,
// though, is all the link's doing, unless it waited about as long for the head.
void Link::observe_late(double message_bytes, const Arrival& arrival) {
  const double plain = arrival.plain_ns_per_byte;
  if (plain == 0) return doubt(Probe::plain);
  if (is_slow(plain) && arrival.lead_ns > plain * message_bytes / 2) return doubt(Probe::stored);
  confirm(is_slow(plain) ? beyond_burst(plain, message_bytes) : plain, drag_.value());
}

void Link::add_rate(double sample) {
  const double before = ns_per_byte();
  rate_.add(sample);
  const bool jumped = ns_per_byte() > 2 * before || ns_per_byte() < before / 2;
  if (jumped) messages_since_probe_ = 0;
  surprised_ = jumped || sample > 2 * ns_per_byte();
  if (jumped) patience_ = 1;
}

void Link::confirm(double sample, double drag) {
  // Messages that have piled up look quick too, so a link that was slow is not cleared at once.
  constexpr unsigned to_clear = 3;
  quick_in_a_row_ = is_slow(sample) ? 0 : quick_in_a_row_ + 1;
  if (seen_slow_ && quick_in_a_row_ > 0 && quick_in_a_row_ < to_clear) {
    patience_ = 1;
    return doubt(Probe::plain);
  }
  if (seen_slow_ && quick_in_a_row_ > 0) {
    seen_slow_ = false;
    add_rate(sample);  // for those before
  }
  add_rate(sample);
  drag_.add(drag);
  unconfirmed_ = 0;
  remedy_ = Probe::none;
}

void Link::confirm_slow(double sample) {
  trust_ = std::min(trust_ + 2, most_trust);
  confirm(sample, 1);
  seen_slow_ = true;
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

void Link::earn(double elapsed_ns) {
  constexpr double share = 0.005;
  allowance_ns_ += share * elapsed_ns;
  ++messages_since_probe_;
}

bool Link::spend(double probe_ns) {
  // A second look waits for two plain messages, so that it brings word of those too.
  constexpr unsigned least_interval = 16;
  if (messages_since_probe_ <= (surprised_ ? 2 : least_interval) || (!surprised_ && allowance_ns_ < probe_ns))
    return false;
  messages_since_probe_ = 0;
  surprised_ = false;
  allowance_ns_ = 0;
  return true;
}

}  // namespace compmpi::policy
