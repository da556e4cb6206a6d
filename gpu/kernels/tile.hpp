// A tile of the block codecs in shared memory. Thread t has block t of each stream.
#pragma once

#include "gpu/kernels/ledger.hpp"
#include "gpu/kernels/values.hpp"

namespace compmpi::gpu::kernels {

using codecs::block::Predictor;
using codecs::block::StreamHeader;
using codecs::block::TileHeader;

constexpr Word block_values = codecs::block::block_values;
static_assert(threads == codecs::block::max_tile_blocks);

using Block = std::array<Word, block_values>;

// A word of padding after each block keeps the threads in different banks.
COMPMPI_DEVICE Word padded(Word index) { return index + index / block_values; }

struct TileMemory {
  static constexpr Word most_coded_words = 2944;  // with a quarter of the values as exceptions, and no gain

  Team team;
  std::array<Word, threads*(block_values + 1)> words;
  std::array<Word, most_coded_words> coded;
  std::array<Word, threads> exceptions;  // a bit for each value
  std::array<Word, 2 * codecs::block::max_lag> costs;
};

template <class T>
class Tile {
 public:
  static constexpr Word streams = sizeof(T) == 8 ? 2 : 1;
  static constexpr Word most_values = codecs::block::tile_values<T>;
  using Value = std::conditional_t<sizeof(T) == 8, T, Word>;

  COMPMPI_DEVICE Tile(TileMemory& memory, Word number, Word all_values)
      : first(number * most_values), count(lesser(all_values - first, Word{most_values})), memory_(memory) {}

  COMPMPI_DEVICE Word blocks() const { return words_for(count, block_values); }
  COMPMPI_DEVICE bool has_block() const { return thread_index() < blocks(); }
  COMPMPI_DEVICE Word* stream(Word index) const { return memory_.words.data() + index * padded(most_values); }

  COMPMPI_DEVICE Value get(Word index) const {
    if constexpr (streams == 2) return stream(0)[padded(index)] | Value{stream(1)[padded(index)]} << 32;
    return stream(0)[padded(index)];
  }
  COMPMPI_DEVICE void set(Word index, Value value) const {
    stream(0)[padded(index)] = static_cast<Word>(value);
    if constexpr (streams == 2) stream(1)[padded(index)] = static_cast<Word>(value >> 32);
  }

  const Word first;
  const Word count;

 private:
  TileMemory& memory_;
};

// Maps words to numbers that are close together when the values are, and back.
struct Ordering {
  Word shift;
  bool sign_low;

  COMPMPI_DEVICE Word number_of(Word word) const {
    return sign_low ? word << 1 >> shift | word >> 31
                    : static_cast<Word>(static_cast<std::int32_t>(word) >> shift);
  }
  COMPMPI_DEVICE Word word_of(Word number) const {
    return sign_low ? number >> 1 << shift | number << 31 : number << shift;
  }
};

COMPMPI_DEVICE Word sign_of(Word word) { return static_cast<Word>(static_cast<std::int32_t>(word) >> 31); }
COMPMPI_DEVICE Word zigzag(Word step) { return step << 1 ^ sign_of(step); }
COMPMPI_DEVICE Word unzigzag(Word residual) { return residual >> 1 ^ (0 - (residual & 1)); }

// The bit of a plane that belongs to this residual.
COMPMPI_DEVICE Word row_of(Word residual) { return 8 * (residual % 4) + residual / 4; }

// Rows to bit planes, or back, by swapping ever smaller squares.
COMPMPI_DEVICE void transpose(Block& rows) {
  COMPMPI_UNROLL for (Word level = 0; level < 5; ++level) {
    const Word side = 16 >> level;
    const Word mask = ~Word{0} / ((1U << side) + 1);
    COMPMPI_UNROLL for (Word row = 0; row < block_values; ++row) {
      if ((row & side) != 0) continue;
      const Word differing = (rows[row] >> side ^ rows[row | side]) & mask;
      rows[row] ^= differing << side;
      rows[row | side] ^= differing;
    }
  }
}

// The bytes after a chunk's last whole value lie at its end as they are. Returns their terms of the checksum.
COMPMPI_DEVICE Word copy_rest(const std::byte* from, std::byte* to, Word bytes, Word word_index) {
  Wide rest = 0;
  for (Word i = 0; i < bytes; ++i) rest |= Wide{static_cast<std::uint8_t>(to[i] = from[i])} << 8 * i;
  return checksum_term(static_cast<Word>(rest), word_index) +
         checksum_term(static_cast<Word>(rest >> 32), word_index + 1);
}

}  // namespace compmpi::gpu::kernels
