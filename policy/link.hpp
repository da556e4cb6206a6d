// Learns from the traffic how fast a peer can be reached.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "policy/cost.hpp"

namespace compmpi::policy {

// What the receiver saw of one transfer. Only the receiver can time a link: a send returns when its bytes are
// in a socket buffer, or when a late receiver at last turns up.
struct Arrival {
  double bytes = 0;              // that reached the rank while it waited
  double waited_ns = 0;          // inside MPI calls, after the head
  double codec_ns = 0;           // the part of that time which it spent in codecs
  double sender_codec_ns = 0;    // the sender's meanwhile, which the sender fills in
  double transport_ns = 0;       // both ends' time in calls that moved bytes
  double plain_ns_per_byte = 0;  // its shortest wait for recent uncompressed messages; 0 if there were none
  double lead_ns = -1;           // its wait for the head, which is mostly how late the sender was; or unknown
  bool on_time = false;          // it was waiting already, so nothing had piled up in buffers
};

// Messages from this size up are timed apart from smaller ones, whose time is mostly latency and bursts.
constexpr std::size_t bulk_bytes = 24 * KiB;

// The median of the last three samples, or the smaller of the first two: one interruption changes nothing.
class RecentMedian {
 public:
  explicit RecentMedian(double until_sampled) : value_(until_sampled) {}

  void add(double sample);  // above 0
  double value() const { return value_; }
  bool sampled() const { return samples_[0] > 0; }

 private:
  double value_;
  std::array<double, 3> samples_{};  // the newest first; 0 where there is none yet
};

// Tells when a figure that has long been steady drops.
class DropDetector {
 public:
  bool drops_to(double sample);

 private:
  double level_ = 0;
  unsigned steady_ = 0;
};

class Link {
 public:
  // 1 Gb/s. Starting with compression costs a fast link a message or two, and is how it gets measured.
  static constexpr double assumed_ns_per_byte = 8;

  enum class Probe : std::uint8_t {
    none,
    stored,  // compressed messages say too little: send the start of one uncompressed
    plain,   // see how long the receiver waits for a plain message
  };

  explicit Link(double ns_per_byte) : rate_(ns_per_byte) {}

  double ns_per_byte() const { return rate_.value(); }
  double drag() const { return drag_.value(); }
  Probe remedy() const { return remedy_; }
  bool measured() const { return rate_.sampled(); }
  void observe(std::size_t message_bytes, const Arrival& arrival);

  // Of two ranks, the one that is ahead learns little from what it sends, and more from what it waits for.
  void observe_inbound(std::size_t message_bytes, const Arrival& arrival);

  // While compressing: how to send the next message so that an estimate in doubt gets checked.
  Probe next_probe();

  // While not compressing: a little of the time that passes may be spent on measuring.
  void earn(double elapsed_ns);
  void count_messages(unsigned messages) { messages_since_probe_ += messages; }
  bool spend(double probe_ns);

 private:
  double beyond_burst(double sample, double bytes) const;
  void confirm_slow(double sample);
  bool observe_hold_up(double message_bytes, const Arrival& arrival);
  void observe_late(double message_bytes, const Arrival& arrival);
  void add_rate(double sample);
  void confirm(double sample, double drag);
  void doubt(Probe remedy);

  static constexpr unsigned most_trust = 12;

  RecentMedian rate_;
  RecentMedian drag_{1};
  RecentMedian wait_{0};  // for a byte, whatever the cause
  DropDetector wait_drop_;
  unsigned trust_ = 0;          // that the link is slow: how many quick transfers to disregard
  unsigned uninformative_ = 0;  // transfers too short to time, which wear that down more slowly
  unsigned unconfirmed_ = 0;    // transfers in a row that told us nothing
  unsigned patience_ = 1;
  Probe remedy_ = Probe::none;
  bool seen_slow_ = false;  // beyond doubt, and not shown to be quick since
  unsigned quick_in_a_row_ = 0;
  unsigned slow_in_a_row_ = 0;
  bool probe_again_ = false;
  bool surprised_ = false;  // the latest finding deserves a second look soon
  bool was_held_up_ = false;
  unsigned messages_since_probe_ = 0;
  double allowance_ns_ = 0;
};

}  // namespace compmpi::policy
