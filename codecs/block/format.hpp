// The layout of our block codecs, for any implementation of them. docs/formats.md describes it.
//
// A payload is a table of tile sizes and then the tiles, each of which decodes alone. A tile holds one or two
// streams of 32-bit words. A stream is its blocks' widths and then their bit planes. Every part is a multiple
// of four bytes long.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace compmpi::codecs::block {

constexpr std::size_t block_values = 32;
constexpr std::size_t max_tile_values = 2048;
constexpr std::size_t max_tile_blocks = max_tile_values / block_values;
constexpr std::size_t max_tile_raw_bytes = 8192;
constexpr std::size_t max_lag = 8;

template <class T>
constexpr std::size_t tile_values = std::min(max_tile_values, max_tile_raw_bytes / sizeof(T));

// A tile of size 0 is all zeros and has no header.
struct TileHeader {
  static constexpr std::uint16_t sparse = 1;     // zeros are in a bitmap, and the streams hold the rest
  static constexpr std::uint16_t narrow = 2;     // 64-bit values that fit 32 bits: one stream
  static constexpr std::uint16_t quantised = 4;  // the integers count steps of 1 / scale

  std::uint16_t flags = 0;
  std::uint16_t exceptions = 0;  // values kept exactly: their 16-bit indices, then the values
};

// Bit b speaks of block b. The blocks in neither set follow, as a word each with a bit for each non-zero.
struct SparseHeader {
  std::uint64_t all_zero = 0;
  std::uint64_t no_zero = 0;
};

enum class Predictor : std::uint8_t {
  zero,      // every word is zero; nothing follows
  verbatim,  // the words follow as they are
  ceiling,   // the largest word follows; residuals are distances below it
  earlier,   // the first `lag` words follow; residuals are zigzagged differences from `lag` words back
};

struct StreamHeader {
  Predictor predictor = Predictor::earlier;
  std::uint8_t lag = 1;
  std::uint8_t shift = 0;     // low bits that are zero in every word, and dropped
  std::uint8_t sign_low = 0;  // 1: the top bit moves to the bottom, so that floats of either sign lie close

  constexpr bool is_valid() const {
    return predictor <= Predictor::earlier && lag > 0 && lag <= max_lag && shift < 32;
  }
  bool operator==(const StreamHeader&) const = default;
};

}  // namespace compmpi::codecs::block
