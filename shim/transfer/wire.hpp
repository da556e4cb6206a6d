// What travels besides chunks, and on which tags of the side communicator. docs/protocol.md explains it.
#pragma once

#include <array>
#include <cstdint>

#include "codecs/chunk.hpp"
#include "policy/link.hpp"
#include "policy/snapshots.hpp"
#include "policy/statistics.hpp"

namespace compmpi::transfer {

// Ranks refuse to work together unless they agree on this.
constexpr std::uint32_t protocol_version = 5;

using Nonce = std::array<std::uint64_t, 2>;

// What a transfer has to do with the snapshots that its receiver holds for its sender. 0 stands for none.
struct Reminder {
  policy::SnapshotId keep_as;
  std::array<policy::SnapshotId, codecs::Past::most_steps> past;
  std::array<policy::SnapshotId, 3> forget;
};

// More to forget than the transfers to that peer can carry.
using Forgetting = std::array<policy::SnapshotId, 24>;

// The start of a head. The rest of the head is the start of the first chunk.
struct Descriptor {
  Nonce nonce;
  std::uint64_t serial;  // of the transfer's note, or its opening's key
  std::uint64_t message_bytes;
  std::uint32_t chunk_bytes;        // of the message in each chunk but the last
  std::uint32_t first_chunk_bytes;  // encoded; 0 in an opening
  std::uint32_t slot;
  Reminder reminder;
  std::uint32_t checksum;  // of all before it
};

inline std::uint32_t checksum_of(const Descriptor& descriptor) {
  return codecs::checksum(std::as_bytes(std::span(&descriptor, 1)).first(offsetof(Descriptor, checksum)));
}

// Takes the place of a head inside a pipelined collective.
struct Opening {
  Descriptor descriptor;
  // Of the whole message at its source, for a rank that encodes on the source's behalf.
  codecs::Range range;
  std::uint16_t rule;  // that its source matched
  codecs::Element element;
  bool bare;
  policy::Reason why_bare;
  std::array<std::uint8_t, 3> reserved;
};

// From receiver to sender, once the last chunk is decoded.
struct Receipt {
  policy::Arrival arrival;
  double decode_ns = 0;
  std::uint64_t kept = 0;  // 1 if it now holds the snapshot
};

constexpr int note_tag = 0;
constexpr int self_tag = 1;
constexpr int parting_tag = self_tag;  // between different ranks
constexpr int opening_tag = 2;
constexpr int forgetting_tag = 3;
constexpr int truce_tag = 4;

// Each unfinished transfer of a sender has a slot. Every MPI has tags for this many.
constexpr std::uint32_t slot_count = 16000;
constexpr int receipt_tag(std::uint32_t slot) { return static_cast<int>(6 + 2 * slot); }
constexpr int chunk_tag(std::uint32_t slot) { return receipt_tag(slot) + 1; }

// From here on, each communicator has a tag for its direct exchanges.
constexpr int first_exchange_tag = 32768;

}  // namespace compmpi::transfer
