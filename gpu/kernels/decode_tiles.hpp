// The decoder of the block codecs, which can reduce as it goes: one launch, a block for each tile. It stays
// inside its buffers whatever a chunk holds.
#pragma once

#include "gpu/kernels/tile.hpp"

namespace compmpi::gpu::kernels {

// From memory.coded into the tile. All threads find the same faults, so they stop together.
template <class T>
class TileDecoder {
 public:
  COMPMPI_DEVICE TileDecoder(TileMemory& memory, const Tile<T>& tile, Word words)
      : memory_(memory), team_(memory.team), tile_(tile), end_(words) {}

  COMPMPI_DEVICE bool decode() {
    const Word header = end_ > 0 ? memory_.coded[at_++] : 0;
    flags_ = header & 0xffff;
    const Word exceptions = header >> 16;
    const Word* indices = take(words_for(exceptions, 2) + exceptions * streams);
    if (indices == nullptr || !decode_integers() || at_ != end_) return false;

    memory_.exceptions[thread_index()] = 0;
    synchronise();
    Word stray = 0;
    for (Word i = thread_index(); i < exceptions; i += threads) {
      const Word index = indices[i / 2] >> 16 * (i % 2) & 0xffff;
      stray |= index >= tile_.count ? 1 : 0;
      if (index >= tile_.count) continue;
      for (Word half = 0; half < streams; ++half)
        tile_.stream(half)[padded(index)] = indices[words_for(exceptions, 2) + i * streams + half];
      atomic_or(&memory_.exceptions[index / block_values], 1U << index % block_values);
    }
    return exceptions == 0 || team_.any_bits(stray) == 0;
  }

  COMPMPI_DEVICE bool is_in_steps(Word index) const {
    return (flags_ & TileHeader::quantised) != 0 &&
           (memory_.exceptions[index / block_values] >> index % block_values & 1) == 0;
  }

 private:
  static constexpr Word streams = Tile<T>::streams;

  COMPMPI_DEVICE const Word* take(Word words) {
    if (words > end_ - at_) return nullptr;
    at_ += words;
    return memory_.coded.data() + (at_ - words);
  }

  COMPMPI_DEVICE bool decode_integers() {
    if (at_ == end_) {
      for (Word i = thread_index(); i < tile_.count; i += threads) tile_.set(i, 0);
      return true;
    }
    if ((flags_ & TileHeader::sparse) == 0) return decode_streams(tile_.count);
    const Word* sets = take(4);
    if (sets == nullptr) return false;
    const auto in_set = [&](Word set) {
      return (sets[set + thread_index() / 32] >> thread_index() % 32 & 1) != 0;
    };
    const bool mixed = tile_.has_block() && !in_set(0) && !in_set(2);
    const Team::Sum place = team_.sum(mixed ? 1 : 0);
    const Word* maps = take(place.total);
    if (maps == nullptr) return false;
    const Word non_zero = mixed ? maps[place.before] : tile_.has_block() && in_set(2) ? ~0U : 0;
    const Team::Sum kept = team_.sum(count_ones(non_zero));
    if (!decode_streams(kept.total)) return false;
    for (Word half = 0; half < streams; ++half) put_zeros_back(tile_.stream(half), non_zero, kept.before);
    return true;
  }

  COMPMPI_DEVICE void put_zeros_back(Word* words, Word non_zero, Word place) {
    Block own;
    COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) own[i] =
        (non_zero >> i & 1) != 0 ? words[padded(place++)] : 0;
    synchronise();
    if (!tile_.has_block()) return;
    COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) words[padded(thread_index() * block_values + i)] =
        own[i];
  }

  COMPMPI_DEVICE bool decode_streams(Word count) {
    const bool narrow = (flags_ & TileHeader::narrow) != 0;
    for (Word half = 0; half < (narrow ? 1 : streams); ++half) {
      if (!decode_stream(tile_.stream(half), count)) return false;
      synchronise();
    }
    if constexpr (streams == 2) {
      for (Word i = thread_index(); narrow && i < count; i += threads)
        tile_.stream(1)[padded(i)] = sign_of(tile_.stream(0)[padded(i)]);
      synchronise();
    }
    return true;
  }

  COMPMPI_DEVICE bool decode_stream(Word* words, Word count) {
    const Word* first = take(1);
    if (first == nullptr) return false;
    const auto header = bits_as<StreamHeader>(*first);
    if (!header.is_valid()) return false;
    if (header.predictor >= Predictor::ceiling) return unpack(header, words, count);
    const bool zero = header.predictor == Predictor::zero;
    const Word* from = take(zero ? 0 : count);
    if (from == nullptr) return false;
    for (Word i = thread_index(); i < count; i += threads) words[padded(i)] = zero ? 0 : from[i];
    return true;
  }

  COMPMPI_DEVICE bool unpack(const StreamHeader& header, Word* words, Word count) {
    const bool differences = header.predictor == Predictor::earlier;
    const Word blocks = words_for(count, block_values);
    const Word* anchors = take(differences ? header.lag : 1);
    const Word* widths = take(words_for(blocks, 4));
    if (anchors == nullptr || widths == nullptr) return false;
    const Word width = thread_index() < 4 * words_for(blocks, 4)
                           ? widths[thread_index() / 4] >> 8 * (thread_index() % 4) & 0xff
                           : 0;
    const Team::Sum place = team_.sum(width > block_values ? Word{TileMemory::most_coded_words} : width);
    const Word* planes = take(place.total);
    if (planes == nullptr) return false;

    Block rows;
    COMPMPI_UNROLL for (Word plane = 0; plane < block_values; ++plane) rows[plane] =
        plane < width ? planes[place.before + plane] : 0;
    transpose(rows);
    Block numbers;
    COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) numbers[i] =
        differences ? unzigzag(rows[row_of(i)]) : anchors[0] - rows[row_of(i)];
    if (differences) add_up(header.lag, anchors, numbers);
    if (thread_index() >= blocks) return true;
    const Ordering order{header.shift, header.sign_low != 0};
    COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) words[padded(thread_index() * block_values + i)] =
        order.word_of(numbers[i]);
    return true;
  }

  // Each of the `lag` interleaved series is a running sum of its own. Masks stand in for indexing by the lag,
  // which would move the numbers out of registers.
  COMPMPI_DEVICE void add_up(Word lag, const Word* anchors, Block& numbers) {
    Word every_lag = 0;
    for (Word i = 0; i < block_values; i += lag) every_lag |= 1U << i;
    for (Word series = 0; series < lag; ++series) {
      const Word members = every_lag << (series + lag - thread_index() * block_values % lag) % lag;
      Word sum = 0;
      COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) {
        if ((members >> i & 1) != 0) numbers[i] = sum += numbers[i];
      }
      const Word before = anchors[series] + team_.sum(sum).before;
      COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) numbers[i] +=
          (members >> i & 1) != 0 ? before : 0;
    }
  }

  TileMemory& memory_;
  Team& team_;
  const Tile<T>& tile_;
  Word end_;
  Word at_ = 0;
  Word flags_ = 0;
};

template <class T>
struct DecodeTiles {
  using Shared = TileMemory;

  const Word* chunk;  // the host has checked that its table is inside it
  Lead lead;
  Grid<FloatOf<T>> grid;
  Sink<T> sink;
  Word raw_bytes;
  Ledger* ledger;
  Report* report;

  COMPMPI_DEVICE void operator()(Shared& memory) const {
    const Word number = ledger->next_tile(memory.team);
    const Word count = raw_bytes / sizeof(T);
    const Word sizes = chunk[lead.count + number / 2];
    const Word tile_bytes = sizes >> 16 * (number % 2) & 0xffff;
    const Word words = lesser<Word>(tile_bytes / sizeof(Word), Word{TileMemory::most_coded_words});
    const Word start =
        lead.count + words_for(block_count(), 2) + ledger->place(memory.team, number, words).words_before;
    const bool last = number + 1 == block_count();
    const Word rest_bytes = last ? raw_bytes % sizeof(T) : 0;
    const Wide end_bytes = Wide{start + words} * sizeof(Word) + rest_bytes;
    bool intact = words * sizeof(Word) == tile_bytes &&
                  (last ? end_bytes == lead.chunk_bytes() : end_bytes <= lead.chunk_bytes());

    Word terms = thread_index() == 0 && number % 2 == 0 ? checksum_term(sizes, lead.count + number / 2) : 0;
    if (intact) {
      for (Word i = thread_index(); i < words; i += threads)
        terms += checksum_term(memory.coded[i] = chunk[start + i], start + i);
      if (thread_index() == 0) {
        terms += copy_rest(reinterpret_cast<const std::byte*>(chunk + start + words),
                           reinterpret_cast<std::byte*>(sink.values + count), rest_bytes, start + words);
      }
      synchronise();
      intact = decode(memory, Tile<T>(memory, number, count), words);
    }
    if (!intact && thread_index() == 0) ledger->fail();
    ledger->close(memory.team, terms, block_count(), report,
                  [&](Word checksum, Report& outcome) { outcome.failed |= lead.matches(checksum) ? 0 : 1; });
  }

  COMPMPI_DEVICE bool decode(Shared& memory, const Tile<T>& tile, Word words) const {
    TileDecoder<T> decoder(memory, tile, words);
    if (!decoder.decode()) return false;
    COMPMPI_UNROLL for (Word k = 0; k < Tile<T>::most_values / threads; ++k) {
      const Word index = k * threads + thread_index();
      if (index >= tile.count) continue;
      const auto value = tile.get(index);
      sink.put(tile.first + index,
               static_cast<T>(decoder.is_in_steps(index) ? grid.dequantise(value) : value));
    }
    return true;
  }
};

}  // namespace compmpi::gpu::kernels
