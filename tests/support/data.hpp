// Made-up data, and memory that faults just outside its bounds.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "codecs/bytes.hpp"
#include "policy/hash.hpp"

namespace compmpi::test {

using Data = std::vector<std::byte>;

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  return std::as_bytes(std::span(values));
}

inline Data random_bytes(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Data data(count);
  for (std::byte& byte : data) byte = static_cast<std::byte>(random());
  return data;
}

// Runs of 32-bit integers with noise in their low bits. Every codec shrinks them, and none to nothing. No two
// seeds give the same.
inline Data compressible_bytes(std::size_t count, unsigned seed) {
  Data data(round_up(count, 4));
  for (std::size_t i = 0; i < data.size() / 4; ++i)
    store(&data[4 * i], static_cast<std::uint32_t>(0x01010101 + seed * 7919 + hash_of(i / 6, seed) % 512));
  data.resize(count);
  return data;
}

// Waves with a little noise, between about 1 and 5.
template <class Float>
std::vector<Float> smooth_field(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> noise(0, 1e-3);
  std::vector<Float> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto x = static_cast<double>(i + seed);
    values[i] = static_cast<Float>(3 + std::sin(x / 50) + std::cos(x / 373) + noise(random));
  }
  return values;
}

// Particles that lie anywhere and move smoothly: nothing but earlier steps predicts them.
template <class Float>
std::vector<Float> particles(std::size_t count, unsigned seed, int step) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> unit(0, 1);
  std::vector<Float> values(count);
  for (Float& value : values) {
    const double place = 16 + 15 * unit(random);
    value = static_cast<Float>(place + std::sin(6 * unit(random) + step / 100.0) / 2);
  }
  return values;
}

class GuardedBytes {
 public:
  enum class Against : bool { start, end };

  GuardedBytes(Bytes contents, Against side) : mapped_(round_up(contents.size(), page()) + 2 * page()) {
    mapping_ = static_cast<std::byte*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    protect(PROT_READ | PROT_WRITE);
    bytes_ = {side == Against::start ? mapping_ + page() : mapping_ + mapped_ - page() - contents.size(),
              contents.size()};
    std::ranges::copy(contents, bytes_.begin());
  }
  ~GuardedBytes() { munmap(mapping_, mapped_); }
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;

  MutableBytes bytes() const { return bytes_; }
  void protect(int access) { mprotect(mapping_ + page(), mapped_ - 2 * page(), access); }

 private:
  static std::size_t page() { return sysconf(_SC_PAGESIZE); }

  std::size_t mapped_;
  std::byte* mapping_;
  MutableBytes bytes_;
};

}  // namespace compmpi::test
