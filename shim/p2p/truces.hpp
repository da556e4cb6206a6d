// Receives that share a buffer must each land somewhere else first, in case a head comes. On a fast link that
// copy costs more than compression could save, so the receiver asks for a truce: no more heads from that
// peer.
#pragma once

#include "shim/transfer/channel.hpp"

namespace compmpi::p2p {

class Truces {
 public:
  explicit Truces(transfer::Channel& channel) : channel_(channel) {}

  // For a receiver. Asks the first time. True once no head from that world rank is or will be on its way.
  bool holds_with(int peer);

  // For a sender, which must post its head before giving up the lock.
  bool forbids_heads_to(int peer);
  void count_sends(unsigned sends);

 private:
  enum class Word : unsigned char { request, promise };

  void listen();

  transfer::Channel& channel_;
  std::unordered_map<int, bool> asked_;     // by peer: whether it has promised
  std::unordered_map<int, bool> asked_by_;  // by peer: whether we have
  unsigned sends_since_look_ = 0;
};

}  // namespace compmpi::p2p
