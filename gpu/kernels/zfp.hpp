// zfp in one dimension at a fixed rate, bit for bit as libzfp has it. A thread takes a cell of four values at
// a time.
#pragma once

#include "gpu/kernels/ledger.hpp"
#include "gpu/kernels/values.hpp"

namespace compmpi::gpu::kernels {

constexpr Word zfp_rounds = 8;  // of a cell for each thread
constexpr Word zfp_cells_in_block = zfp_rounds * threads;
constexpr Word zfp_most_cell_bits = 256;

// How one bit plane of a cell is coded. `known` coefficients have had a 1 in an earlier plane, and their bits
// are sent as they are. The others' come as runs, each after a bit that says that there is one.
struct PlaneCode {
  static constexpr Word longest = 7;

  std::uint8_t bits;  // the code, or the plane
  std::uint8_t length : 4;
  std::uint8_t known : 4;  // afterwards

  static COMPMPI_DEVICE PlaneCode make(Word bits, Word length, Word known) {
    PlaneCode code{static_cast<std::uint8_t>(bits), 0, 0};
    code.length = length;
    code.known = known;
    return code;
  }

  static COMPMPI_DEVICE PlaneCode encode(Word known, Word plane) {
    Word code = plane & ((1U << known) - 1);
    Word length = known;
    for (; known < 4; ++known) {
      if (plane >> known == 0) return make(code, length + 1, known);
      code |= 1U << length++;
      for (; (plane >> known & 1) == 0; ++known) ++length;
      if (known < 3) code |= 1U << length++;
    }
    return make(code, length, known);
  }

  // If the bits run out within a run, it ends there.
  static COMPMPI_DEVICE PlaneCode decode(Word known, Word code, Word available) {
    Word length = lesser(known, available);
    Word plane = code & ((1U << length) - 1);
    const auto next_is = [&](Word bit) { return length < available && (code >> length++ & 1) == bit; };
    for (; known < 4 && next_is(1); plane |= 1U << known++) {
      while (known < 3 && next_is(0)) ++known;
    }
    return make(plane, length, known);
  }
};

struct ZfpMemory {
  Team team;
  std::array<PlaneCode, 5 << PlaneCode::longest> codes;
  std::array<Word, threads * zfp_most_cell_bits / 32 + 1> stream;  // of one round
};

template <class Float>
struct ZfpCell {
  using Bits = BitsOf<Float>;
  using Signed = std::make_signed_t<Bits>;
  static constexpr int precision = 8 * sizeof(Float);
  static constexpr int fraction_bits = std::numeric_limits<Float>::digits - 1;
  static constexpr Word exponent_bits = precision - 1 - fraction_bits;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr auto alternating = static_cast<Bits>(0xaaaa'aaaa'aaaa'aaaa);

  std::array<Bits, 4> c;

  static COMPMPI_DEVICE Bits half(Bits value) { return static_cast<Bits>(static_cast<Signed>(value) >> 1); }
  static COMPMPI_DEVICE Float power_of_two(int exponent) {
    return bits_as<Float>(static_cast<Bits>(exponent + bias > 0 ? exponent + bias : 0) << fraction_bits);
  }
  static COMPMPI_DEVICE void lift(Bits& a, Bits& b) { b -= a = half(a + b); }
  static COMPMPI_DEVICE void unlift(Bits& a, Bits& b) { a = 2 * a - (b += a); }

  COMPMPI_DEVICE void decorrelate() {
    lift(c[0], c[3]), lift(c[2], c[1]), lift(c[0], c[2]), lift(c[3], c[1]);
    c[3] += half(c[1]);
    c[1] -= half(c[3]);
    COMPMPI_UNROLL for (Bits& value : c) value = (value + alternating) ^ alternating;  // to base -2
  }

  COMPMPI_DEVICE void correlate() {
    COMPMPI_UNROLL for (Bits& value : c) value = (value ^ alternating) - alternating;
    c[1] += half(c[3]);
    c[3] -= half(c[1]);
    unlift(c[3], c[1]), unlift(c[0], c[2]), unlift(c[2], c[1]), unlift(c[0], c[3]);
  }
};

struct ZfpLayout {
  Word values;
  Word cell_bits;
  Word stream_words;
  Lead lead;

  // Calls visit(first cell, first word of the chunk, words) for each of this block's rounds.
  template <class Visit>
  COMPMPI_DEVICE void for_each_round(Visit visit) const {
    const Word round_words = threads * cell_bits / 32;
    for (Word round = block_index() * zfp_rounds; round < (block_index() + 1) * zfp_rounds; ++round) {
      if (round * threads * 4 >= values) return;
      visit(round * threads, lead.count + round * round_words,
            lesser(round_words, stream_words - round * round_words));
    }
  }
};

template <class Float>
struct EncodeZfp {
  using Shared = ZfpMemory;
  using Cell = ZfpCell<Float>;
  using Bits = typename Cell::Bits;

  const Float* values;
  ZfpLayout layout;
  Word* chunk;
  Ledger* ledger;
  Report* report;

  COMPMPI_DEVICE void operator()(Shared& memory) const {
    for (Word i = thread_index(); i < 5 * 16; i += threads)
      memory.codes[i] = PlaneCode::encode(i / 16, i % 16);
    Word terms = 0;
    layout.for_each_round([&](Word first_cell, Word start, Word words) {
      for (Word i = thread_index(); i < words; i += threads) memory.stream[i] = 0;
      synchronise();
      if (4 * (first_cell + thread_index()) < layout.values)
        encode(memory, 4 * (first_cell + thread_index()));
      synchronise();
      for (Word i = thread_index(); i < words; i += threads)
        terms += checksum_term(chunk[start + i] = memory.stream[i], start + i);
    });
    ledger->close(memory.team, terms, 0, report, [&](Word checksum, Report& outcome) {
      outcome.chunk_bytes = (layout.lead.count + layout.stream_words) * sizeof(Word);
      layout.lead.write(chunk, checksum, outcome);
    });
  }

  COMPMPI_DEVICE void encode(Shared& memory, Word first) const {
    const Word present = lesser(layout.values - first, 4U);
    std::array<Float, 4> cell;
    Bits largest = 0;
    COMPMPI_UNROLL for (Word i = 0; i < 4; ++i) {
      cell[i] = values[first + (i < present ? i : i == 2 && present == 2 ? 1 : 0)];
      if (!codecs::zfp::can_hold(cell[i])) return ledger->fail();
      const Bits magnitude = bits_as<Bits>(cell[i]) & ~sign_bit<Bits>;
      largest = magnitude > largest ? magnitude : largest;
    }
    if (largest == 0) return;
    const int exponent = static_cast<int>(largest >> Cell::fraction_bits) - Cell::bias + 1;
    Cell integers;
    COMPMPI_UNROLL for (Word i = 0; i < 4; ++i) integers.c[i] =
        static_cast<typename Cell::Signed>(cell[i] * Cell::power_of_two(Cell::precision - 2 - exponent));
    integers.decorrelate();

    Word at = thread_index() * layout.cell_bits;  // of the lowest bit in `pending`
    const Word end = at + layout.cell_bits;
    Wide pending = 1 | static_cast<Word>(exponent + Cell::bias) << 1;
    Word filled = 1 + Cell::exponent_bits;
    const auto flush = [&](Word count) {
      const Wide placed = (pending & ((Wide{1} << count) - 1)) << at % 32;
      atomic_or(&memory.stream[at / 32], static_cast<Word>(placed));
      if (placed >> 32 != 0) atomic_or(&memory.stream[at / 32 + 1], static_cast<Word>(placed >> 32));
      at += count, pending >>= count, filled -= count;
    };
    Word known = 0;
    for (int plane = Cell::precision - 1; plane >= 0 && at + filled < end; --plane) {
      if (filled >= 32) flush(32);
      Word bits = 0;
      COMPMPI_UNROLL for (Word i = 0; i < 4; ++i) bits |= static_cast<Word>(integers.c[i] >> plane & 1) << i;
      const PlaneCode code = memory.codes[known * 16 + bits];
      pending |= Wide{code.bits} << filled;
      filled += code.length;
      known = code.known;
    }
    // NOLINTNEXTLINE(bugprone-infinite-loop): flush() moves both
    while (filled > 0 && at < end) flush(lesser(lesser(filled, end - at), 32U));
  }
};

template <class Float>
struct DecodeZfp {
  using Shared = ZfpMemory;
  using Cell = ZfpCell<Float>;
  using Bits = typename Cell::Bits;

  const Word* chunk;  // the host has checked its length
  ZfpLayout layout;
  Sink<Bits> sink;
  Ledger* ledger;
  Report* report;

  COMPMPI_DEVICE void operator()(Shared& memory) const {
    for (Word i = thread_index(); i < memory.codes.size(); i += threads)
      memory.codes[i] = PlaneCode::decode(i >> PlaneCode::longest, i, Word{PlaneCode::longest});
    Word terms = 0;
    layout.for_each_round([&](Word first_cell, Word start, Word words) {
      synchronise();
      for (Word i = thread_index(); i < words; i += threads)
        terms += checksum_term(memory.stream[i] = chunk[start + i], start + i);
      if (thread_index() == 0) memory.stream[words] = 0;
      synchronise();
      if (4 * (first_cell + thread_index()) < layout.values)
        decode(memory, 4 * (first_cell + thread_index()));
    });
    ledger->close(memory.team, terms, 0, report, [&](Word checksum, Report& outcome) {
      outcome.failed |= layout.lead.matches(checksum) ? 0 : 1;
    });
  }

  COMPMPI_DEVICE void decode(Shared& memory, Word first) const {
    Word at = thread_index() * layout.cell_bits;
    const Word end = at + layout.cell_bits;
    const auto peek = [&](Word count) {
      return static_cast<Word>((memory.stream[at / 32] | Wide{memory.stream[at / 32 + 1]} << 32) >> at % 32) &
             ((1U << count) - 1);
    };
    const Word header = peek(1 + Cell::exponent_bits);
    at += 1 + Cell::exponent_bits;
    Cell integers{};
    Word known = 0;
    for (int plane = Cell::precision - 1; (header & 1) != 0 && plane >= 0 && at < end; --plane) {
      const Word next = peek(Word{PlaneCode::longest});
      const PlaneCode code = end - at >= PlaneCode::longest ? memory.codes[known << PlaneCode::longest | next]
                                                            : PlaneCode::decode(known, next, end - at);
      COMPMPI_UNROLL for (Word i = 0; i < 4; ++i) integers.c[i] |= static_cast<Bits>(code.bits >> i & 1)
                                                                   << plane;
      at += code.length;
      known = code.known;
    }
    integers.correlate();
    const Float unit = Cell::power_of_two(static_cast<int>(header >> 1) - Cell::bias - (Cell::precision - 2));
    COMPMPI_UNROLL for (Word i = 0; i < 4; ++i) {
      if (first + i < layout.values)
        sink.put(first + i,
                 bits_as<Bits>(unit * static_cast<Float>(static_cast<typename Cell::Signed>(integers.c[i]))));
    }
  }
};

}  // namespace compmpi::gpu::kernels
