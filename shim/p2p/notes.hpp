// A probe sees only that a message is as long as a head. So every message of that length is preceded by a
// note on the side communicator, which gives its true size.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "shim/transfer/channel.hpp"

namespace compmpi::p2p {

// Messages of one stream are matched in the order in which they were sent.
struct Stream {
  std::uint64_t communicator;
  int source;  // its rank in that communicator
  int tag;

  bool operator<(const Stream& other) const {
    return std::tie(communicator, source, tag) < std::tie(other.communicator, other.source, other.tag);
  }
};

class Notes {
 public:
  explicit Notes(transfer::Channel& channel) : channel_(channel) {}

  // The message must be posted before the lock is given up. Returns the note's serial number.
  std::uint64_t announce(int peer, const Stream& stream, std::size_t message_bytes);

  // A receive has taken a head, or a literal: a message of the program's own that is just as long.
  void claim_head(int peer, const Stream& stream, std::uint64_t serial);
  void claim_literal(int peer, const Stream& stream);

  // Of the stream's oldest unclaimed message; nothing if its note is still on its way.
  std::optional<std::size_t> oldest_size(int peer, const Stream& stream);
  void claim_oldest(const Stream& stream);

  // A receive too short for a head has failed, and may have swallowed one. Wildcards are allowed.
  void doubt_oldest(int source, int tag);

 private:
  struct Note {
    Stream stream;
    std::uint64_t serial;
    std::uint64_t message_bytes;
  };

  struct Unclaimed {
    std::deque<Note> notes;
    bool oldest_in_doubt = false;
    unsigned literals_without_note = 0;  // claimed before their notes came
  };
  using Streams = std::map<Stream, Unclaimed>;

  bool is_literal(const Note& note) const { return note.message_bytes == channel_.job.settings.head_bytes; }
  void receive_one(int peer);
  void receive_arrived(int peer);
  Streams::iterator find(const Stream& stream);
  void tidy(Streams::iterator stream);

  transfer::Channel& channel_;
  std::uint64_t last_serial_ = 0;
  std::unordered_map<int, std::uint64_t> last_serial_from_;
  Streams streams_;
};

}  // namespace compmpi::p2p
