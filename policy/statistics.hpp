// What became of a rank's messages.
#pragma once

#include <array>
#include <cstdint>

#include "codecs/codec.hpp"
#include "policy/collective.hpp"

namespace compmpi::policy {

// Why a message travelled untouched.
enum class Reason : std::uint8_t {
  small,
  same_node,
  to_self,
  fast_link,
  incompressible,
  measuring,
  memory,
  stalled_receiver,
  codec_none,
  buffered,
  communicator,
  gpu_runtime,
  shared_buffer,
};
constexpr std::size_t reason_count = 13;

// Nothing but 64-bit sums, so that ranks add theirs up in one reduction.
struct Statistics {
  struct Tally {
    std::int64_t messages = 0;
    std::int64_t bytes = 0;
    std::int64_t wire_bytes = 0;

    void add(const Tally& other) {
      messages += other.messages;
      bytes += other.bytes;
      wire_bytes += other.wire_bytes;
    }
  };

  std::array<Tally, codecs::codec_count> compressed{};
  std::array<Tally, reason_count> left_alone{};
  PerCollective<std::array<Tally, algorithm_names.size()>>
      collectives;                           // the calls, and what each rank put in
  std::int64_t float_reduction_ns = 0;       // in large ones between nodes that were left to the MPI library
  std::int64_t slow_float_reduction_ns = 0;  // the part of that which was spent on slow links
  std::int64_t saved_ns = 0;
  std::int64_t detached_sends = 0;

  void count(Reason reason, std::size_t bytes) {
    left_alone[static_cast<std::size_t>(reason)].add(one(bytes, bytes));
  }
  void count(codecs::CodecId codec, std::size_t bytes, std::size_t wire_bytes) {
    compressed[static_cast<std::size_t>(codec)].add(one(bytes, wire_bytes));
  }
  void count(Collective collective, Algorithm algorithm, std::size_t bytes) {
    collectives[collective][static_cast<std::size_t>(algorithm)].add(one(bytes, 0));
  }

  // Of messages, a collective's among them.
  Tally total() const {
    Tally sum;
    for (const Tally& tally : compressed) sum.add(tally);
    for (const Tally& tally : left_alone) sum.add(tally);
    return sum;
  }

 private:
  static Tally one(std::size_t bytes, std::size_t wire_bytes) {
    return {1, static_cast<std::int64_t>(bytes), static_cast<std::int64_t>(wire_bytes)};
  }
};

}  // namespace compmpi::policy
