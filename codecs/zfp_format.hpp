// What a zfp payload has before zfp's own stream, for any implementation.
#pragma once

#include <cstdint>
#include <limits>

namespace compmpi::codecs::zfp {

enum class Mode : std::uint32_t { reversible, accuracy, rate };

struct Preamble {
  Mode mode;
  std::uint32_t exceptions;  // each a 32-bit index, then the value
  double parameter;
};

// Lossy zfp has no NaN or infinity, garbles blocks of tiny values, and can overflow near the largest.
template <class Float>
constexpr bool can_hold(Float value) {
  constexpr auto smallest = static_cast<Float>(sizeof(Float) == 4 ? 0x1p-97 : 0x1p-961);
  const Float magnitude = value < 0 ? -value : value;
  return value == 0 || (magnitude >= smallest && magnitude <= std::numeric_limits<Float>::max() / 8);
}

}  // namespace compmpi::codecs::zfp
