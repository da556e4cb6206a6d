// Inside a pipelined collective, no receive is posted for a head to match. A transfer is announced on the
// side communicator instead, under a key that both ends work out.
#pragma once

#include <map>

#include "shim/transfer/outgoing.hpp"

namespace compmpi::transfer {

class Openings {
 public:
  explicit Openings(Channel& channel) : channel_(channel) {}

  // The channel must have a free slot. Fills in the opening's descriptor.
  void announce(const std::shared_ptr<Outgoing>& transfer, std::uint64_t key, Opening opening);

  // Takes in the openings that have arrived, for whichever thread.
  void listen();
  std::optional<Opening> claim(int peer, std::uint64_t key);

  void close();

 private:
  Channel& channel_;
  Opening next_{};
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::map<std::pair<int, std::uint64_t>, Opening> unclaimed_;
};

}  // namespace compmpi::transfer
