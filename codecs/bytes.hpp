// Byte ranges, and reading and writing plain values at any alignment.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

namespace compmpi {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

constexpr std::size_t KiB = 1024;
constexpr std::size_t MiB = 1024 * KiB;
constexpr std::size_t GiB = 1024 * MiB;

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

// Returns the address after the value.
template <class T>
std::byte* store(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
  return to + sizeof(T);
}

// Reads untrusted input front to back.
class ByteReader {
 public:
  explicit ByteReader(Bytes input) : rest_(input) {}

  // The next `bytes` bytes, or null if the input is shorter.
  const std::byte* take(std::size_t bytes) {
    if (bytes > rest_.size()) return nullptr;
    const std::byte* start = rest_.data();
    rest_ = rest_.subspan(bytes);
    return start;
  }

  template <class T>
  bool read(T& value) {
    const std::byte* from = take(sizeof(T));
    if (from != nullptr) value = load<T>(from);
    return from != nullptr;
  }

  Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
};

}  // namespace compmpi
