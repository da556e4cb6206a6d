// The exact and error-bounded encoders: one launch, a block for each tile. docs/formats.md has the layout.
#pragma once

#include "gpu/kernels/tile.hpp"

namespace compmpi::gpu::kernels {

// Leaves a tile in memory.coded.
template <class T, class Quantiser>
class TileEncoder {
 public:
  COMPMPI_DEVICE TileEncoder(TileMemory& memory, const Tile<T>& tile, const T* values)
      : memory_(memory), team_(memory.team), tile_(tile), values_(values), count_(tile.count) {}

  // Returns how many words it has.
  COMPMPI_DEVICE Word encode(const Quantiser& quantiser) {
    if (!quantise(quantiser)) load([](Value value, Word) { return value; });
    encode_integers();
    if (thread_index() == 0) memory_.coded[0] = flags_ | exceptions_ << 16;
    synchronise();
    return end_ == 1 ? 0 : end_;
  }

 private:
  using Value = typename Tile<T>::Value;
  static constexpr Word streams = Tile<T>::streams;

  template <class Convert>
  COMPMPI_DEVICE void load(Convert convert) {
    std::array<Value, Tile<T>::most_values / threads> loaded;
    COMPMPI_UNROLL for (Word k = 0; k < loaded.size(); ++k) {
      const Word index = k * threads + thread_index();
      loaded[k] = index < tile_.count ? values_[index] : 0;
    }
    COMPMPI_UNROLL for (Word k = 0; k < loaded.size(); ++k) {
      const Word index = k * threads + thread_index();
      tile_.set(index, convert(loaded[k], index));
    }
    synchronise();
  }

  // False if the tile is to be exact.
  COMPMPI_DEVICE bool quantise([[maybe_unused]] const Quantiser& quantiser) {
    if constexpr (Quantiser::loses) {
      memory_.exceptions[thread_index()] = 0;
      synchronise();
      load([&](Value bits, Word index) {
        const Value steps = quantiser.quantise(bits);
        if (!quantiser.fine(bits, steps))
          atomic_or(&memory_.exceptions[index / block_values], 1U << index % block_values);
        return steps;
      });
      const Team::Sum exceptions = team_.sum(count_ones(memory_.exceptions[thread_index()]));
      if (exceptions.total > tile_.count / 4) return false;
      flags_ = Quantiser::counts_steps ? TileHeader::quantised : 0;
      if (exceptions.total > 0) write_exceptions(exceptions);
    }
    return Quantiser::loses;
  }

  COMPMPI_DEVICE void write_exceptions(const Team::Sum& exceptions) {
    exceptions_ = exceptions.total;
    Word* indices = &memory_.coded[1];
    Word* values = indices + words_for(exceptions_, 2);
    for (Word i = thread_index(); i < words_for(exceptions_, 2); i += threads) indices[i] = 0;
    synchronise();
    Word place = exceptions.before;
    for (Word i = 0; i < block_values; ++i) {
      if ((memory_.exceptions[thread_index()] >> i & 1) == 0) continue;
      const Word index = thread_index() * block_values + i;
      const Wide value = values_[index];
      atomic_or(&indices[place / 2], index << 16 * (place % 2));
      for (Word half = 0; half < streams; ++half)
        values[place * streams + half] = static_cast<Word>(value >> 32 * half);
      tile_.set(index, i > 0 ? tile_.get(index - 1) : 0);  // the cheapest filler
      ++place;
    }
    end_ += words_for(exceptions_, 2) + exceptions_ * streams;
    synchronise();
  }

  COMPMPI_DEVICE void encode_integers() {
    Value any = 0;
    Value magnitude = 0;  // without the sign extension of negative values
    Word non_zero = 0;
    if (tile_.has_block()) {
      COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) {
        const Value value = tile_.get(thread_index() * block_values + i);
        any |= value;
        magnitude |= (value & sign_bit<Value>) != 0 ? ~value : value;
        non_zero |= Word{value != 0} << i;
      }
    }
    const Word any_low = team_.any_bits(static_cast<Word>(any));
    const Word any_high = streams == 2 ? team_.any_bits(static_cast<Word>(Wide{any} >> 32)) : 0;
    if ((any_low | any_high) == 0) return;
    if (streams == 2 && team_.any_bits(Wide{magnitude} >> 31 != 0 ? 1 : 0) == 0) flags_ |= TileHeader::narrow;
    drop_zeros(non_zero, Wide{magnitude} >> 32 != 0 ? 48 : width_in_bits(static_cast<Word>(magnitude)) + 1);
    encode_stream(tile_.stream(0), any_low);
    if (streams == 2 && (flags_ & TileHeader::narrow) == 0) encode_stream(tile_.stream(1), any_high);
  }

  // If a map of the zeros costs less than they do.
  COMPMPI_DEVICE void drop_zeros(Word non_zero, Word value_bits) {
    const bool mixed = non_zero != 0 && non_zero != ~0U;
    const Word saved_bits = team_.sum(mixed ? count_ones(~non_zero) * value_bits - 48 : 0).total;
    if (static_cast<std::int32_t>(saved_bits) <= 128) return;
    flags_ |= TileHeader::sparse;
    Word* sets = &memory_.coded[end_];
    if (thread_index() < 4) sets[thread_index()] = 0;
    const Team::Sum maps = team_.sum(mixed ? 1 : 0);
    if (mixed) sets[4 + maps.before] = non_zero;
    if (!mixed && tile_.has_block())
      atomic_or(&sets[(non_zero == 0 ? 0 : 2) + thread_index() / 32], 1U << thread_index() % 32);
    end_ += 4 + maps.total;

    const Team::Sum kept = team_.sum(count_ones(non_zero));
    count_ = kept.total;
    for (Word half = 0; half < streams; ++half) {
      Word* words = tile_.stream(half);
      Block own;
      COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) own[i] =
          (non_zero >> i & 1) != 0 ? words[padded(thread_index() * block_values + i)] : 0;
      synchronise();
      Word place = kept.before;
      COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) {
        if ((non_zero >> i & 1) != 0) words[padded(place++)] = own[i];
      }
      synchronise();
    }
  }

  // Each thread tries one lag and ordering on a few words.
  COMPMPI_DEVICE StreamHeader plan(const Word* words, Word shift) {
    constexpr Word candidates = 2 * codecs::block::max_lag;
    constexpr Word sampled = 8;
    Word best = 0;
    if (count_ >= 2 * block_values) {
      const Word candidate = thread_index() % candidates;
      const Word lag = 1 + candidate / 2;
      const Ordering order{shift, candidate % 2 != 0};
      const Word start =
          sampled + thread_index() / candidates * ((count_ - 2 * sampled) / (threads / candidates));
      Word any = 0;
      COMPMPI_UNROLL for (Word i = 0; i < sampled; ++i) any |=
          zigzag(order.number_of(words[padded(start + i)]) - order.number_of(words[padded(start + i - lag)]));
      if (thread_index() < candidates) memory_.costs[thread_index()] = lag > 1 ? 2 : 0;
      synchronise();
      atomic_add(&memory_.costs[candidate], width_in_bits(any));
      synchronise();
      best = team_.least(memory_.costs[candidate] * candidates + candidate) % candidates;
    }
    return {Predictor::earlier, static_cast<std::uint8_t>(1 + best / 2), static_cast<std::uint8_t>(shift),
            static_cast<std::uint8_t>(best % 2)};
  }

  COMPMPI_DEVICE void encode_stream(const Word* words, Word any_bits) {
    Word* out = &memory_.coded[end_++];
    if (any_bits == 0) {
      if (thread_index() == 0) *out = bits_as<Word>(StreamHeader{Predictor::zero});
      return;
    }
    const StreamHeader header = plan(words, width_in_bits(any_bits & (0 - any_bits)) - 1);
    const Ordering order{header.shift, header.sign_low != 0};
    Block rows;
    Word any = 0;
    COMPMPI_UNROLL for (Word i = 0; i < block_values; ++i) {
      const Word index = thread_index() * block_values + i;
      const bool predicted = index >= header.lag && index < count_;
      any |= rows[row_of(i)] = predicted ? zigzag(order.number_of(words[padded(index)]) -
                                                  order.number_of(words[padded(index - header.lag)]))
                                         : 0;
    }
    const Word width = width_in_bits(any);
    const Team::Sum planes = team_.sum(width);
    const Word width_words = words_for(words_for(count_, block_values), 4);
    const bool verbatim = header.lag + width_words + planes.total >= count_;
    if (thread_index() == 0) *out = bits_as<Word>(verbatim ? StreamHeader{Predictor::verbatim} : header);
    if (verbatim) {
      for (Word i = thread_index(); i < count_; i += threads) out[1 + i] = words[padded(i)];
      end_ += count_;
      return;
    }
    if (thread_index() < header.lag) out[1 + thread_index()] = order.number_of(words[thread_index()]);
    out += 1 + header.lag;
    if (thread_index() < 4 * width_words)
      reinterpret_cast<std::uint8_t*>(out)[thread_index()] = static_cast<std::uint8_t>(width);
    transpose(rows);
    COMPMPI_UNROLL for (Word plane = 0; plane < block_values; ++plane) {
      if (plane < width) out[width_words + planes.before + plane] = rows[plane];
    }
    end_ += header.lag + width_words + planes.total;
  }

  TileMemory& memory_;
  Team& team_;
  const Tile<T>& tile_;
  const T* values_;
  Word count_;  // in the streams
  Word flags_ = 0;
  Word exceptions_ = 0;
  Word end_ = 1;
};

template <class T, class Quantiser>
struct EncodeTiles {
  using Shared = TileMemory;

  const T* values;
  Word raw_bytes;
  Quantiser quantiser;
  Lead lead;
  Word* chunk;
  Ledger* ledger;
  Report* report;

  COMPMPI_DEVICE void operator()(Shared& memory) const {
    const Word number = ledger->next_tile(memory.team);
    const Word count = raw_bytes / sizeof(T);
    const Tile<T> tile(memory, number, count);
    const Word words = TileEncoder<T, Quantiser>(memory, tile, values + tile.first).encode(quantiser);

    const Ledger::Place place = ledger->place(memory.team, number, words);
    const Word start = lead.count + words_for(block_count(), 2) + place.words_before;
    const bool last = number + 1 == block_count();
    const Word rest_bytes = last ? raw_bytes % sizeof(T) : 0;
    const Word end_bytes = (start + words) * sizeof(Word) + rest_bytes;
    Word terms = 0;
    if (end_bytes >= raw_bytes + header_words * sizeof(Word)) {
      if (thread_index() == 0) ledger->fail();
    } else {
      for (Word i = thread_index(); i < words; i += threads)
        terms += checksum_term(chunk[start + i] = memory.coded[i], start + i);
      if (thread_index() == 0 && (last || number % 2 == 1)) {
        const Word sizes = number % 2 == 1 ? place.previous_words | words << 16 : words;
        terms +=
            checksum_term(chunk[lead.count + number / 2] = sizes * sizeof(Word), lead.count + number / 2);
      }
      if (thread_index() == 0 && last) {
        terms += copy_rest(reinterpret_cast<const std::byte*>(values + count),
                           reinterpret_cast<std::byte*>(chunk + start + words), rest_bytes, start + words);
        ledger->set_chunk_bytes(end_bytes);
      }
    }
    ledger->close(memory.team, terms, block_count(), report,
                  [&](Word checksum, const Report& outcome) { lead.write(chunk, checksum, outcome); });
  }
};

}  // namespace compmpi::gpu::kernels
