#include "shim/transfer/buffer_pool.hpp"

#include <cstdlib>

namespace compmpi::transfer {

BufferPool::BufferPool()
    : BufferPool({[](std::size_t bytes) { return static_cast<std::byte*>(std::aligned_alloc(64, bytes)); },
                  [](std::byte* memory) { std::free(memory); }}) {}

Buffer BufferPool::try_take(std::size_t bytes) {
  const std::size_t capacity = round_up(bytes, bytes < 32 * KiB ? 4 * KiB : 32 * KiB);
  for (std::size_t i = idle_.size(); i-- > 0;) {
    const Idle found = idle_[i];
    if (found.capacity < capacity || found.capacity > 2 * capacity) continue;
    idle_.erase(idle_.begin() + static_cast<std::ptrdiff_t>(i));
    idle_bytes_ -= found.capacity;
    return {found.memory, {this, found.capacity}};
  }
  return {supplier_.allocate(capacity), {this, capacity}};
}

Buffer BufferPool::take(std::size_t bytes) {
  Buffer buffer = try_take(bytes);
  if (!buffer) throw std::bad_alloc();
  return buffer;
}

void BufferPool::keep_at_most(std::size_t idle_bytes) {
  idle_limit_ = idle_bytes;
  auto kept = idle_.begin();
  for (; idle_bytes_ > idle_limit_ || static_cast<std::size_t>(idle_.end() - kept) >= most_idle_buffers;
       ++kept) {
    idle_bytes_ -= kept->capacity;
    supplier_.release(kept->memory);
  }
  idle_.erase(idle_.begin(), kept);
}

void BufferPool::give_back(std::byte* memory, std::size_t capacity) {
  if (capacity > idle_limit_) return supplier_.release(memory);
  idle_.push_back({memory, capacity});  // within the reserved size
  idle_bytes_ += capacity;
  keep_at_most(idle_limit_);
}

}  // namespace compmpi::transfer
