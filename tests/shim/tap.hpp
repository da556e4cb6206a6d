// A library between compmpi and the MPI library, which tests use to see and to damage what really travels.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace compmpi::test {

struct Tap {
  std::atomic<std::int64_t> compressed_messages;
  std::atomic<std::int64_t> compressed_bytes;  // before
  std::atomic<std::int64_t> chunk_bytes;       // after, heads left out

  // Changes the next chunk, or the next head, in place or in length.
  void (*damage_chunk)(std::byte* chunk, int& bytes);
  void (*damage_head)(std::byte* head);
};

[[gnu::visibility("default")]] Tap& tap();
[[gnu::visibility("default")]] int head_bytes();

}  // namespace compmpi::test
