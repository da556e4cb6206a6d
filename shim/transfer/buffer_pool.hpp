#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "codecs/bytes.hpp"

namespace compmpi::transfer {

// Reuses buffers: touching fresh memory costs more than compressing into it.
class BufferPool {
 public:
  struct GiveBack {
    BufferPool* pool;
    std::size_t capacity;
    void operator()(std::byte* memory) const { pool->give_back(memory, capacity); }
  };
  using Buffer = std::unique_ptr<std::byte, GiveBack>;

  struct Supplier {
    std::function<std::byte*(std::size_t)> allocate;
    std::function<void(std::byte*)> release;
  };

  BufferPool();  // of the host's ordinary memory
  explicit BufferPool(Supplier supplier) : supplier_(std::move(supplier)) {
    idle_.reserve(most_idle_buffers);
  }
  ~BufferPool() { keep_at_most(0); }
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;

  Buffer try_take(std::size_t bytes);  // null if memory has run out
  Buffer take(std::size_t bytes);      // throws std::bad_alloc
  void keep_at_most(std::size_t idle_bytes);

 private:
  struct Idle {
    std::byte* memory;
    std::size_t capacity;
  };
  static constexpr std::size_t most_idle_buffers = 256;

  void give_back(std::byte* memory, std::size_t capacity);

  Supplier supplier_;
  std::vector<Idle> idle_;  // the most recently used, and so the likeliest to be in cache, last
  std::size_t idle_bytes_ = 0;
  std::size_t idle_limit_ = 0;
};

using Buffer = BufferPool::Buffer;

inline std::size_t capacity_of(const Buffer& buffer) { return buffer ? buffer.get_deleter().capacity : 0; }

}  // namespace compmpi::transfer
