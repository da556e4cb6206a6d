// Inside a pipelined collective, no receive is posted for a head to match. A transfer is announced on the
// side communicator instead, under a key that both ends work out.
#pragma once

#include <map>

#include "shim/transfer/awaited.hpp"
#include "shim/transfer/outgoing.hpp"

namespace compmpi::transfer {

class Openings final : public Awaited {
 public:
  explicit Openings(Channel& channel) : channel_(channel) {}

  // The channel must have a free slot. Fills in the opening's descriptor.
  void announce(const std::shared_ptr<Outgoing>& transfer, std::uint64_t key, Opening opening);

  // Whichever thread looks takes in openings for all.
  void listen_through(Lookout& lookout);
  MPI_Request& request() override { return request_; }
  void arrived(const MPI_Status& status, bool failed) override;
  std::optional<Opening> claim(int peer, std::uint64_t key);

  void close();

 private:
  Channel& channel_;
  Opening next_{};
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::map<std::pair<int, std::uint64_t>, Opening> unclaimed_;
};

}  // namespace compmpi::transfer
