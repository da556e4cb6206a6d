// What the blocks of one launch work out together: where each tile lies, the checksum, and the outcome.
#pragma once

#include "codecs/block/format.hpp"
#include "gpu/kernels/team.hpp"

namespace compmpi::gpu::kernels {

constexpr Word header_words = sizeof(codecs::ChunkHeader) / sizeof(Word);

// In pinned memory, for the host.
struct Report {
  Word chunk_bytes;
  Word failed;
  Wide high_key;  // 0 if there was no finite value
  Wide low_key;
};

// A word's term in its chunk's checksum, which starts at the second word.
COMPMPI_DEVICE Word checksum_term(Word word, Word index) {
  return (word ^ word >> 15) * (2 * index - 1) * codecs::checksum_weight;
}

// In device memory, and all zeros between launches.
class Ledger {
 public:
  // Blocks start in no particular order. With tickets, a block only ever waits for ones that are running.
  COMPMPI_DEVICE Word next_tile(Team& team) {
    return team.share(thread_index() == 0 ? atomic_add(&tickets_, 1) : 0);
  }

  struct Place {
    Word words_before;    // in all earlier tiles
    Word previous_words;  // in the one before; for thread 0 only
  };

  // Publishes this tile's size, and adds up earlier ones until it meets one that has done so already.
  COMPMPI_DEVICE Place place(Team& team, Word tile, Word words) {
    const auto publish = [&](Wide status, Word through) {
      if (thread_index() == 0) atomic_exchange(&tiles_[tile], status | Wide{words} << 32 | through);
    };
    if (tile > 0) publish(sized, 0);
    Place place{0, 0};
    for (Word skipped = 0; skipped < tile; skipped += threads) {
      const Word distance = skipped + thread_index() + 1;
      const Wide state = distance <= tile ? await(tile - distance) : placed;
      const Word own_words = static_cast<Word>(state >> 32) & 0xffff;
      if (skipped == 0) place.previous_words = own_words;
      const Word nearest = team.least((state & placed) != 0 ? thread_index() : threads);
      const Word term = thread_index() < nearest    ? own_words
                        : thread_index() == nearest ? static_cast<Word>(state)
                                                    : 0;
      place.words_before += team.sum(term).total;
      if (nearest < threads) break;
    }
    publish(placed, place.words_before + words);
    return place;
  }

  COMPMPI_DEVICE void fail() { atomic_or(&failed_, 1); }
  COMPMPI_DEVICE void set_chunk_bytes(Word bytes) { atomic_exchange(&chunk_bytes_, bytes); }
  COMPMPI_DEVICE void include(Wide high_key, Wide low_key) {
    atomic_max(&high_key_, high_key);
    atomic_max(&low_key_, low_key);
  }

  // Each thread brings its terms of the checksum. In the last block to get here, one thread calls
  // conclude(checksum, report) and hands the report over.
  template <class Conclude>
  COMPMPI_DEVICE void close(Team& team, Word terms, Word tiles_used, Report* destination, Conclude conclude) {
    fence();
    const Word checksum = team.sum(terms).total;
    Word finished = 0;
    if (thread_index() == 0) {
      atomic_add(&checksum_, checksum);
      fence();
      finished = atomic_add(&finished_, 1) + 1;
    }
    if (team.share(finished) != block_count()) return;
    fence();
    for (Word tile = thread_index(); tile < tiles_used; tile += threads) tiles_[tile] = 0;
    if (thread_index() != 0) return;
    Report report{atomic_exchange(&chunk_bytes_, 0U), atomic_exchange(&failed_, 0U),
                  atomic_exchange(&high_key_, 0ULL), atomic_exchange(&low_key_, 0ULL)};
    conclude(atomic_exchange(&checksum_, 0U), report);
    *destination = report;
    tickets_ = finished_ = 0;
  }

 private:
  static constexpr Wide sized = Wide{1} << 48;
  static constexpr Wide placed = Wide{2} << 48;

  COMPMPI_DEVICE Wide await(Word tile) const {
    const volatile Wide* state = &tiles_[tile];
    Wide found = *state;
    for (; found == 0; found = *state) pause();
    return found;
  }

  Word tickets_;
  Word finished_;
  Word checksum_;
  Word failed_;
  Word chunk_bytes_;
  Wide high_key_;
  Wide low_key_;
  // A status, the tile's words, and those of all tiles through it: one word, so that they are seen together.
  std::array<Wide, max_chunk_raw_bytes / codecs::block::max_tile_values> tiles_;
};

// The words of a chunk that come before its table or stream. The host knows them, but for two that a launch
// fills in.
struct Lead {
  std::array<Word, sizeof(ChunkStart) / sizeof(Word)> words;
  Word count;

  COMPMPI_DEVICE Word chunk_bytes() const { return words[3] + header_words * sizeof(Word); }

  COMPMPI_DEVICE void write(Word* chunk, Word checksum, const Report& report) const {
    COMPMPI_UNROLL for (Word i = 1; i < words.size(); ++i) {
      if (i >= count) continue;
      const Word word = i == 3 ? report.chunk_bytes - header_words * sizeof(Word) : words[i];
      checksum += checksum_term(chunk[i] = word, i);
    }
    chunk[0] = checksum;
  }

  COMPMPI_DEVICE bool matches(Word checksum) const {
    COMPMPI_UNROLL for (Word i = 1; i < words.size(); ++i) checksum +=
        i < count ? checksum_term(words[i], i) : 0;
    return checksum == words[0];
  }
};

}  // namespace compmpi::gpu::kernels
