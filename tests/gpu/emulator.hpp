// A vendor that needs no GPU, so that the real plug-in and kernels run in tests.
//
// Device memory is host memory with a high bit set in its address, on which any access by the host faults.
// Streams run only when they are waited for. Threads are fibers that switch wherever they would wait for one
// another. This shows nothing about races.
#pragma once

#include <bit>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/device.hpp"

#define COMPMPI_DEVICE inline
#define COMPMPI_UNROLL

namespace compmpi::gpu::vendor {

constexpr unsigned threads = 64;
constexpr unsigned wave_width = COMPMPI_WAVE_WIDTH;

unsigned thread_index();
unsigned block_index();
unsigned block_count();
void synchronise();
void pause();
unsigned shuffle_up(unsigned value, unsigned lanes);

inline void fence() {}
inline unsigned count_ones(unsigned bits) { return std::popcount(bits); }
inline unsigned width_in_bits(unsigned bits) { return std::bit_width(bits); }
inline unsigned atomic_add(unsigned* at, unsigned value) { return std::exchange(*at, *at + value); }
inline void atomic_or(unsigned* at, unsigned value) { *at |= value; }
inline void atomic_max(unsigned long long* at, unsigned long long value) { *at = std::max(*at, value); }
template <class Word>
Word atomic_exchange(Word* at, Word value) {
  return std::exchange(*at, value);
}

// Ends the process unless a device could reach that address.
void* reach_address(const void* address);

template <class T>
T* reach(T* address) {
  return static_cast<T*>(reach_address(address));
}

using Context = int;
int device_count();
std::optional<Context> context_of(const void* address);
std::optional<Context> context_numbered(int number);

class Current {
 public:
  explicit Current(Context context);
  ~Current();
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  Context before_;
};

Error allocate(Memory memory, void** address, std::size_t bytes);
Error release(Memory memory, void* address);

class Stream {
 public:
  static Error open() { return nullptr; }
  Error wait();
  Error zero(void* address, std::size_t bytes);
  Error copy(void* to, const void* from, std::size_t bytes);

  template <class Kernel>
  Error launch(unsigned blocks, const Kernel& kernel) {
    using Shared = typename Kernel::Shared;
    return launch(blocks, sizeof(Shared), [kernel](void* shared) { kernel(*static_cast<Shared*>(shared)); });
  }

 private:
  Error launch(unsigned blocks, std::size_t shared_bytes, const std::function<void(void*)>& body);

  std::vector<std::function<void()>> work_;
};

}  // namespace compmpi::gpu::vendor
