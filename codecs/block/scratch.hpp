#pragma once

#include <array>

#include "codecs/block/format.hpp"

namespace compmpi::codecs::block {

// Vector loops run over whole pairs of blocks, so every tile buffer reaches a multiple of this.
constexpr std::size_t padding_values = 2 * block_values;

// One thread's working memory: a tile at each stage between the user's values and its bit planes.
struct Scratch {
  struct alignas(64) Tile {
    std::array<std::byte, max_tile_raw_bytes + padding_values * sizeof(std::uint64_t)> bytes;

    template <class T>
    T* as() {
      return reinterpret_cast<T*>(bytes.data());
    }
  };

  static constexpr std::size_t history_words = 4 * max_lag;

  Tile padded;                          // a last tile that is not full
  Tile integers;                        // quantised values
  Tile non_zeros;                       // a sparse tile's values
  Tile words;                           // values widened to, or split into, 32-bit words
  Tile planes;                          // bit planes too near the end of a chunk to be read in place
  const std::byte* upcoming = nullptr;  // the next tile to be encoded
  std::array<std::uint16_t, max_tile_values> exceptions;
  // Zeros, then the residuals: the first sums look back into the zeros.
  alignas(64) std::array<std::uint32_t, history_words + max_tile_values> history_and_residuals{};

  std::uint32_t* residuals() { return history_and_residuals.data() + history_words; }
};

}  // namespace compmpi::codecs::block
