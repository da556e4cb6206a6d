// The layout of the strong codec's payload. docs/formats.md describes it.
#pragma once

#include <array>
#include <cstdint>

#include "codecs/bytes.hpp"

namespace compmpi::codecs::strong {

// A payload is a preamble and then sections, each of which decodes alone. That bounds the working memory.
constexpr std::size_t section_raw_bytes = 512 * KiB;

struct Preamble {
  double scale = 0;            // of quantised sections
  std::uint32_t depth = 0;     // of the past that the encoder had
  std::uint32_t checksum = 0;  // of the decoded bytes, if it had any
};

// Differences are taken at each of these distances in turn, up to the first 0.
using Lags = std::array<std::uint32_t, 3>;

struct SectionHeader {
  static constexpr std::uint8_t repeat = 1;     // the latest step again; nothing follows
  static constexpr std::uint8_t quantised = 2;  // the numbers count steps of 1 / scale
  static constexpr std::uint8_t floats = 4;     // the past is extrapolated in floating point
  static constexpr std::uint8_t ceiling = 8;    // residuals are distances below the largest number
  static constexpr std::uint8_t sign_low = 16;  // with ceiling: the top bit moves to the bottom first

  std::uint8_t flags = 0;
  std::uint8_t width = 1;    // of a value
  std::uint8_t skip = 0;     // bytes before the first value
  std::uint8_t order = 0;    // how many earlier steps predict this one
  std::uint8_t shift = 0;    // low bits that are zero in every number, and dropped
  std::uint8_t columns = 1;  // symbols are sorted by their index modulo this
  std::uint16_t exceptions = 0;
  Lags lags{};
  std::uint32_t low_bytes = 0;
  std::uint32_t symbol_bytes = 0;  // of the zstd frames

  bool has(std::uint8_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(SectionHeader) == 28);

// A residual is a symbol and some low bits. The symbol says how many, and holds this many bits after the
// leading one.
template <class T>
constexpr unsigned kept_bits = sizeof(T) == 1   ? 7
                               : sizeof(T) == 2 ? 4
                               : sizeof(T) == 4 ? 3
                                                : 2;

}  // namespace compmpi::codecs::strong
