// The adaptive policy: for each message a codec, or none. It knows no MPI; measurements come in as arguments.
#pragma once

#include <unordered_map>

#include "policy/chooser.hpp"
#include "policy/link.hpp"
#include "policy/statistics.hpp"

namespace compmpi::policy {

struct Decision {
  std::optional<Reason> left_alone;  // if set, the rest means nothing
  Choice choice;
  std::size_t chunk_bytes = 0;  // of the message in each chunk
  std::size_t wire_bytes = 0;   // expected
  std::size_t stored_bytes =
      0;  // at the message's start, to be sent uncompressed so that the link is measured
  Recall recall;
};

// One finished transfer, as both ends saw it.
struct Outcome {
  std::size_t wire_bytes = 0;
  double encode_ns = 0;
  double decode_ns = 0;
  Arrival arrival;
};

class Policy {
 public:
  // `eager_bytes`: see Route.
  Policy(const Settings& settings, std::size_t eager_bytes, Snapshots& snapshots, Clock clock = steady_ns);

  // What to expect of links that have carried nothing yet, in place of 1 Gb/s.
  void assume(double ns_per_byte) { latest_ns_per_byte_.fill(first_look_.emplace(ns_per_byte)); }

  Decision decide(const Message& message, Content& content, const Audience& audience = {});

  // After a message was left alone: how many more of its stream are to be, which the caller then counts off.
  unsigned hand_over_rest(const Message& message);

  // Returns the time that compressing the message saved, by the model.
  std::int64_t observe(const Message& message, const Decision& decision, const Outcome& outcome);

  // The same, for a transfer that this rank did not encode.
  void observe_link(const Message& message, const Arrival& arrival);

  Route route_to(const Message& message);

  // Whether a point-to-point message is too long to be left to pile up at its receiver.
  bool must_be_paced(const Message& message, const Decision& decision);

  // Of the link that was measured last, if any has been.
  std::optional<double> measured_ns_per_byte() const { return measured_ns_per_byte_; }

  // A transfer has come in from that peer.
  void observe_inbound(int peer, std::size_t message_bytes, const Arrival& arrival);

  // The receiver matched the message and then did not take it: leave that stream alone for a while.
  void observe_stall(const Message& message);

  // How long a receiver may be silent before it counts as stalled, with this much on its way to it.
  std::int64_t stall_limit_ns(const Message& message, std::size_t wire_bytes_in_flight);

 private:
  struct Stream {
    std::uint64_t key = 0;
    unsigned skip = 0;  // messages to leave alone without a look
    Reason reason = Reason::fast_link;
    unsigned misses = 0;  // looks in a row that found nothing to gain
    unsigned stalls = 0;
  };

  Link& link_for(const Message& message);
  Stream& stream_for(const Message& message);
  Outlook look_back(const Message& message, const Route& route, Content& content, const Audience& audience);
  bool is_worth_keeping(const Message& message, const Route& route, const Outlook& outlook,
                        const Choice& choice, bool compressed);
  Decision decide_as_told(const Message& message, Content& content, const Audience& audience);
  Decision weigh(const Message& message, Content& content, const Audience& audience, Link& link);

  const Settings& settings_;
  std::size_t eager_bytes_;
  Clock clock_;
  Chooser chooser_;
  History history_;
  std::unordered_map<std::int64_t, Link> links_;
  // For small and for bulk messages: what a peer that is new to us is assumed to get.
  std::array<double, 2> latest_ns_per_byte_ = {Link::assumed_ns_per_byte, Link::assumed_ns_per_byte};
  std::optional<double> measured_ns_per_byte_;
  std::optional<double> first_look_;
  std::size_t longest_timed_bytes_ = 0;
  std::vector<Stream> streams_;  // by key; a newcomer evicts
  Link* last_link_ = nullptr;    // that a decision was for
  std::int64_t last_decision_ns_ = 0;
};

}  // namespace compmpi::policy
