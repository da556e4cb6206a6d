#include "shim/transfer/openings.hpp"

namespace compmpi::transfer {

void Openings::announce(const std::shared_ptr<Outgoing>& transfer, std::uint64_t key, Opening opening) {
  opening.descriptor = transfer->describe(channel_.adopt(transfer), key);
  channel_.post(transfer->peer(), opening_tag, opening);
}

void Openings::listen_through(Lookout& lookout) {
  if (request_ == MPI_REQUEST_NULL)
    native.Irecv(&next_, sizeof(next_), MPI_BYTE, MPI_ANY_SOURCE, opening_tag, channel_.job.side, &request_);
  lookout.add(*this);
}

void Openings::arrived(const MPI_Status& status, bool /*failed*/) {
  --channel_.unreceived_messages;
  unclaimed_[{status.MPI_SOURCE, next_.descriptor.serial}] = next_;
}

std::optional<Opening> Openings::claim(int peer, std::uint64_t key) {
  const auto found = unclaimed_.extract({peer, key});
  return found ? std::optional(found.mapped()) : std::nullopt;
}

void Openings::close() {
  if (request_ == MPI_REQUEST_NULL) return;
  MPI_Status status;
  int cancelled = 0;
  native.Cancel(&request_);
  native.Wait(&request_, &status);
  PMPI_Test_cancelled(&status, &cancelled);
  if (cancelled == 0) --channel_.unreceived_messages;
}

}  // namespace compmpi::transfer
