// A library between compmpi and the MPI library, which tests use to see and to damage what really travels.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace compmpi::test {

struct Tap {
  std::atomic<std::int64_t> compressed_messages;
  std::atomic<std::int64_t> compressed_bytes;                 // before
  std::atomic<std::int64_t> chunk_bytes;                      // after, heads left out
  std::array<std::atomic<std::int64_t>, 64> pipelined_bytes;  // by world rank, before encoding
  std::atomic<std::int64_t> barriers;
  std::atomic<std::int64_t> side_messages;

  // Changes the next chunk, or the next head, in place or in length.
  void (*damage_chunk)(std::byte* chunk, int& bytes);
  void (*damage_head)(std::byte* head);
};

[[gnu::visibility("default")]] Tap& tap();
[[gnu::visibility("default")]] int head_bytes();

// The MPI library's own.
[[gnu::visibility("default")]] void* plain_function(const char* pmpi_name);

}  // namespace compmpi::test
