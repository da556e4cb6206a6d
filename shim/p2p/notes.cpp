#include "shim/p2p/notes.hpp"

namespace compmpi::p2p {

std::uint64_t Notes::announce(int peer, const Stream& stream, std::size_t message_bytes) {
  channel_.post(peer, transfer::note_tag, Note{stream, ++last_serial_, message_bytes});
  return last_serial_;
}

void Notes::receive_one(int peer) {
  Note note{};
  native.Recv(&note, sizeof(note), MPI_BYTE, peer, transfer::note_tag, channel_.job.side, MPI_STATUS_IGNORE);
  --channel_.unreceived_messages;
  last_serial_from_[peer] = note.serial;
  const auto stream = streams_.try_emplace(note.stream).first;
  if (is_literal(note) && stream->second.literals_without_note > 0) {
    --stream->second.literals_without_note;
    tidy(stream);
  } else {
    stream->second.notes.push_back(note);
  }
}

void Notes::receive_arrived(int peer) {
  for (;;) {
    int found = 0;
    MPI_Status status;
    native.Iprobe(peer, transfer::note_tag, channel_.job.side, &found, &status);
    if (found == 0) return;
    receive_one(status.MPI_SOURCE);
  }
}

// For a stream that is known to have had another message. A note in doubt that has a successor was stale.
Notes::Streams::iterator Notes::find(const Stream& stream) {
  const auto found = streams_.try_emplace(stream).first;
  Unclaimed& unclaimed = found->second;
  if (std::exchange(unclaimed.oldest_in_doubt, false) && unclaimed.notes.size() > 1)
    unclaimed.notes.pop_front();
  return found;
}

void Notes::tidy(Streams::iterator stream) {
  if (stream->second.notes.empty() && stream->second.literals_without_note == 0) streams_.erase(stream);
}

void Notes::claim_head(int peer, const Stream& stream, std::uint64_t serial) {
  while (last_serial_from_[peer] < serial) receive_one(peer);  // it was sent before the head
  const auto found = find(stream);
  // Earlier heads have been matched too. Earlier literals are left for their own receives to count off.
  std::deque<Note>& notes = found->second.notes;
  const auto later = std::ranges::find_if(notes, [&](const Note& note) { return note.serial > serial; });
  notes.erase(std::remove_if(notes.begin(), later, [&](const Note& note) { return !is_literal(note); }),
              later);
  tidy(found);
}

void Notes::claim_literal(int peer, const Stream& stream) {
  receive_arrived(peer);
  const auto found = find(stream);
  std::deque<Note>& notes = found->second.notes;
  const auto oldest = std::ranges::find_if(notes, [&](const Note& note) { return is_literal(note); });
  if (oldest != notes.end()) {
    notes.erase(oldest);
  } else {
    ++found->second.literals_without_note;
  }
  tidy(found);
}

std::optional<std::size_t> Notes::oldest_size(int peer, const Stream& stream) {
  receive_arrived(peer);
  const std::deque<Note>& notes = find(stream)->second.notes;
  if (notes.empty()) return {};
  return notes.front().message_bytes;
}

void Notes::claim_oldest(const Stream& stream) {
  const auto found = find(stream);
  found->second.notes.pop_front();
  tidy(found);
}

void Notes::doubt_oldest(int source, int tag) {
  receive_arrived(MPI_ANY_SOURCE);
  for (auto& [stream, unclaimed] : streams_) {
    if ((source != MPI_ANY_SOURCE && source != stream.source) || (tag != MPI_ANY_TAG && tag != stream.tag))
      continue;
    find(stream);  // settles an earlier doubt
    unclaimed.oldest_in_doubt = !unclaimed.notes.empty();
  }
}

}  // namespace compmpi::p2p
