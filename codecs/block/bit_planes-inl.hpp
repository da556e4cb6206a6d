// Blocks of 32 words to bit planes and back, without a branch: all 32 planes are written, and the next
// block overwrites those that are empty. Included once for each vector unit, by block_codec.cpp.

namespace compmpi::codecs::block::HWY_NAMESPACE {

using Words = Lanes<std::uint32_t>;
using WordVector = hn::Vec<Words>;
using Quad = hn::FixedTag<std::uint32_t, 4>;

// Each 128-bit part of the eight vectors holds one block.
constexpr std::size_t blocks_at_once = lanes<std::uint32_t> / 4;
using BlockVectors = WordVector[8];  // NOLINT(modernize-avoid-c-arrays): std::array drops vector attributes
using BlockAddresses = std::array<const std::uint32_t*, blocks_at_once>;

template <class D>
HWY_INLINE hn::Vec<D> load_parts(D d, const BlockAddresses& blocks, std::size_t offset) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, blocks[0] + offset);
  } else {
    return hn::Combine(d, hn::LoadU(Quad(), blocks.back() + offset), hn::LoadU(Quad(), blocks[0] + offset));
  }
}

template <class V>
HWY_INLINE hn::Vec<Quad> part(V vector, std::size_t index) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == 4) {
    return vector;
  } else {
    return index == 0 ? hn::LowerHalf(vector) : hn::UpperHalf(Quad(), vector);
  }
}

// Moves each part up by one, with the last of `before` in the first place.
template <class D>
HWY_INLINE hn::Vec<D> previous_parts(D d, hn::Vec<D> vector, hn::Vec<D> before) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return before;
  } else {
    return hn::ConcatLowerUpper(d, vector, before);
  }
}

struct Unchanged {
  HWY_INLINE void operator()(BlockVectors& /*v*/) const {}
};

// Transposes the 8 x 8 bits that one byte position holds across the vectors, in three calls.
template <int Distance>
HWY_INLINE void exchange_bits(BlockVectors& v, std::uint32_t low_bits) {
  COMPMPI_UNROLL for (int j = 0; j < 8; ++j) {
    if ((j & Distance) != 0) continue;
    const auto differ =
        hn::And(hn::Xor(hn::ShiftRight<Distance>(v[j]), v[j + Distance]), hn::Set(Words(), low_bits));
    v[j + Distance] = hn::Xor(v[j + Distance], differ);
    v[j] = hn::Xor(v[j], Distance == 1 ? hn::Add(differ, differ) : hn::ShiftLeft<Distance>(differ));
  }
}

HWY_INLINE void transpose_bits(BlockVectors& v) {
  exchange_bits<4>(v, 0x0f0f0f0f);
  exchange_bits<2>(v, 0x33333333);
  exchange_bits<1>(v, 0x55555555);
}

HWY_INLINE void transpose_bytes(BlockVectors& v) {
  alignas(16) static constexpr std::array<std::uint32_t, 4> order = {0x0c080400, 0x0d090501, 0x0e0a0602,
                                                                     0x0f0b0703};
  COMPMPI_UNROLL for (auto& vector : v) vector =
      hn::TableLookupBytes(vector, hn::LoadDup128(Words(), order.data()));
}

HWY_INLINE void transpose_words(WordVector* v) {
  const Words d;
  const Lanes<std::uint64_t> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, v[0], v[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, v[2], v[3]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, v[0], v[1]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, v[2], v[3]));
  v[0] = hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23));
  v[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23));
  v[2] = hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23));
  v[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23));
}

// The first of the four planes that vector j holds after the transpositions.
constexpr std::size_t first_plane(std::size_t j) { return j % 4 * 8 + j / 4 * 4; }

// Writes each block's width and that many planes. Returns the end of the planes, and scribbles 128 bytes on.
// `start` may change the words once they are in registers. Memory is idle meanwhile, so `upcoming` is
// fetched.
template <class Start>
HWY_NOINLINE std::uint32_t* pack_blocks(const std::uint32_t* HWY_RESTRICT words, std::size_t blocks,
                                        std::uint8_t* HWY_RESTRICT widths, std::uint32_t* HWY_RESTRICT planes,
                                        const std::byte* upcoming, Start start) {
  for (std::size_t block = 0; block < blocks; block += blocks_at_once) {
    BlockAddresses from;
    for (std::size_t i = 0; i < blocks_at_once; ++i) from[i] = words + (block + i) * block_values;
    prefetch<sizeof(BlockVectors)>(upcoming, block * block_values * 4);
    BlockVectors v;
    COMPMPI_UNROLL for (std::size_t j = 0; j < 8; ++j) v[j] = load_parts(Words(), from, 4 * j);
    start(v);
    auto any = hn::Zero(Words());
    COMPMPI_UNROLL for (const auto& vector : v) any = hn::Or(any, vector);
    any = hn::Or(any, hn::Shuffle1032(any));
    any = hn::Or(any, hn::Shuffle2301(any));
    transpose_bits(v);
    transpose_bytes(v);
    transpose_words(v);
    transpose_words(v + 4);
    COMPMPI_UNROLL for (std::size_t i = 0; i < blocks_at_once; ++i) {
      COMPMPI_UNROLL for (std::size_t j = 0; j < 8; ++j)
          hn::StoreU(part(v[j], i), Quad(), planes + first_plane(j));
      const unsigned width = width_of_bits(hn::GetLane(part(any, i)));
      widths[block + i] = static_cast<std::uint8_t>(width);
      planes += width;
    }
  }
  return planes;
}

// Reads up to 128 bytes past the last plane. `finish` may change the words while they are still in registers.
template <class Finish>
HWY_NOINLINE void unpack_blocks(const std::uint8_t* HWY_RESTRICT widths,
                                const std::uint32_t* HWY_RESTRICT planes, std::size_t blocks,
                                std::uint32_t* HWY_RESTRICT words, Finish finish) {
  static constexpr auto masks = [] {
    std::array<std::array<std::uint32_t, 4>, 33> table{};
    for (unsigned width = 0; width <= 32; ++width)
      table[width].fill(static_cast<std::uint32_t>((1ULL << width) - 1));
    return table;
  }();
  for (std::size_t block = 0; block < blocks; block += blocks_at_once) {
    BlockAddresses from;
    BlockAddresses mask_of;
    prefetch<sizeof(BlockVectors)>(words + block * block_values, 2 * KiB);
    for (std::size_t i = 0; i < blocks_at_once; ++i) {
      from[i] = planes;
      mask_of[i] = masks[widths[block + i]].data();
      planes += widths[block + i];
    }
    BlockVectors v;
    COMPMPI_UNROLL for (std::size_t j = 0; j < 8; ++j) v[j] = load_parts(Words(), from, first_plane(j));
    transpose_words(v);
    transpose_words(v + 4);
    transpose_bytes(v);
    transpose_bits(v);
    const auto mask = load_parts(Words(), mask_of, 0);
    COMPMPI_UNROLL for (auto& vector : v) vector = hn::And(vector, mask);
    finish(v);
    COMPMPI_UNROLL for (std::size_t j = 0; j < 8; ++j) {
      COMPMPI_UNROLL for (std::size_t i = 0; i < blocks_at_once; ++i) {
        hn::StoreU(part(v[j], i), Quad(), words + (block + i) * block_values + 4 * j);
      }
    }
  }
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
