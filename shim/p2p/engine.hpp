// The point-to-point layer's state, from MPI_Init on. Everything in shim/p2p expects the lock to be held.
#pragma once

#include <limits>

#include "shim/mpi/lock.hpp"
#include "shim/p2p/communicators.hpp"
#include "shim/p2p/notes.hpp"
#include "shim/p2p/operations.hpp"
#include "shim/p2p/rests.hpp"
#include "shim/p2p/truces.hpp"
#include "shim/transfer/openings.hpp"

namespace compmpi::p2p {

class WatchedReceive;

// The unfinished watched receives into one buffer. The standard allows one, but bandwidth benchmarks post
// many.
struct Landing {
  std::size_t receives = 0;
  WatchedReceive* exposed = nullptr;  // whose head would lie in that buffer
};

struct Engine {
  explicit Engine(transfer::Job job)
      : channel(std::move(job)),
        openings(channel),
        communicators(channel.job),
        notes(channel),
        truces(channel) {}

  std::size_t head_bytes() const { return channel.job.settings.head_bytes; }

  transfer::Channel channel;
  transfer::Openings openings;
  Communicators communicators;
  Notes notes;
  Truces truces;
  Rests rests;
  std::unordered_map<const std::byte*, Landing> landings;  // by first byte
  Operations operations;
  std::unordered_map<MPI_Message, CommunicatorRef> matched_heads;  // by MPI_Mprobe; literals too
};

// Null unless our MPI_Init ran. Never destroyed: programs call MPI from exit handlers.
inline Engine* engine = nullptr;

// Read without the lock. Shorter sends, and receives with less room, are no concern of ours.
inline std::size_t smallest_send = std::numeric_limits<std::size_t>::max();
inline std::size_t smallest_receive = std::numeric_limits<std::size_t>::max();
inline std::size_t smallest_collective = std::numeric_limits<std::size_t>::max();

// For a call that the MPI library may keep for a long time.
template <class Function, class... Arguments>
int call_unlocked(Function* function, Arguments... arguments) {
  const Unlocked unlocked;
  return (*function)(arguments...);
}

}  // namespace compmpi::p2p
