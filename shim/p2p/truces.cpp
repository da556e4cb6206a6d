#include "shim/p2p/truces.hpp"

namespace compmpi::p2p {

void Truces::listen() {
  for (;;) {
    int found = 0;
    MPI_Status status;
    native.Iprobe(MPI_ANY_SOURCE, transfer::truce_tag, channel_.job.side, &found, &status);
    if (found == 0) return;
    Word word{};
    native.Recv(&word, sizeof(word), MPI_BYTE, status.MPI_SOURCE, transfer::truce_tag, channel_.job.side,
                MPI_STATUS_IGNORE);
    --channel_.unreceived_messages;
    (word == Word::request ? asked_by_ : asked_)[status.MPI_SOURCE] = word == Word::promise;
  }
}

bool Truces::holds_with(int peer) {
  if (!channel_.job.has_fast_links()) return false;
  if (asked_.try_emplace(peer, false).second) channel_.post(peer, transfer::truce_tag, Word::request);
  if (!asked_[peer]) listen();
  return asked_[peer];
}

// A look moves the MPI library on, and between the sends of one exchange that can make one queue behind
// another.
void Truces::count_sends(unsigned sends) {
  constexpr unsigned sends_between_looks = 64;
  if (!channel_.job.has_fast_links() || (sends_since_look_ += sends) < sends_between_looks) return;
  sends_since_look_ = 0;
  listen();
}

bool Truces::forbids_heads_to(int peer) {
  const auto request = asked_by_.find(peer);
  if (request == asked_by_.end()) return false;
  // With every receipt in, every earlier head has been taken.
  if (!request->second && !channel_.has_backlog(peer)) {
    channel_.post(peer, transfer::truce_tag, Word::promise);
    request->second = true;
  }
  return true;
}

}  // namespace compmpi::p2p
