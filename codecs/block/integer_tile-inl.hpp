// A tile of 1-, 2-, 4- or 8-byte integers as streams of words. Tiles are followed by zeros (when read) or by
// room (when written) up to a multiple of padding_values. Included once for each vector unit, by
// block_codec.cpp.

namespace compmpi::codecs::block::HWY_NAMESPACE {

template <class T>
struct Survey {
  T any_bits;
  T any_magnitude_bits;  // without the sign extension of negative values; from a sample unless T has 8 bytes
  std::size_t zeros;     // estimated
};

template <class T>
Survey<T> survey(const T* values, std::size_t count) {
  const Lanes<T> d;
  constexpr std::size_t sampled = 32 / sizeof(T);  // of each block; the same values on every vector unit
  auto any = hn::Zero(d);
  auto magnitude = any;
  auto zeros = any;
  for (std::size_t block = 0; block < count; block += block_values) {
    COMPMPI_UNROLL for (std::size_t i = 0; i < block_values; i += lanes<T>) {
      const auto value = hn::LoadU(d, values + block + i);
      any = hn::Or(any, value);
      if (sizeof(T) == 8 || i < sampled) magnitude = hn::Or(magnitude, hn::Xor(value, sign_of(value)));
      if (i < sampled) zeros = hn::Sub(zeros, hn::VecFromMask(d, hn::Eq(value, hn::Zero(d))));
    }
  }
  return {or_of_lanes(any), or_of_lanes(magnitude),
          hn::GetLane(hn::SumOfLanes(d, zeros)) * (block_values / sampled)};
}

class IntegerEncoder {
 public:
  explicit IntegerEncoder(Scratch& scratch) : scratch_(scratch) {}

  // Adds to `flags`. Writes nothing if every value is zero.
  template <class T>
  std::byte* encode(const T* values, std::size_t count, std::uint16_t& flags, std::byte* out) {
    if constexpr (sizeof(T) < 4) {
      auto* words = scratch_.words.as<std::uint32_t>();
      const hn::Rebind<T, Words> narrow;
      for (std::size_t i = 0; i < round_up(count, padding_values); i += lanes<std::uint32_t>) {
        hn::Store(hn::PromoteTo(Words(), hn::LoadU(narrow, values + i)), Words(), words + i);
      }
      return encode(words, count, flags, out);
    } else {
      const Survey<T> found = survey(values, count);
      if (found.any_bits == 0) return out;
      const int top_bit = static_cast<int>(std::bit_width(found.any_magnitude_bits));
      const unsigned value_bits = std::max(top_bit + 1 - std::countr_zero(found.any_bits), 1);
      const std::size_t blocks = divide_up(count, block_values);
      ZeroMap map;
      if (2 * found.zeros * value_bits > count && map_zeros(values, blocks, value_bits, map)) {
        flags |= TileHeader::sparse;
        out = write_map(map, blocks, out);
        count = gather_non_zeros(values, blocks, scratch_.non_zeros.as<T>());
        values = scratch_.non_zeros.as<T>();
      }
      if (sizeof(T) == 8 && top_bit < 32) flags |= TileHeader::narrow;
      return encode_streams(values, count, found.any_bits, flags, out);
    }
  }

 private:
  std::byte* encode_streams(const std::uint32_t* values, std::size_t count, std::uint32_t any_bits,
                            std::uint16_t /*flags*/, std::byte* out) {
    return encode_words({values, count, any_bits}, planners_[0], scratch_, out);
  }

  std::byte* encode_streams(const std::uint64_t* values, std::size_t count, std::uint64_t any_bits,
                            std::uint16_t flags, std::byte* out) {
    const Words d;
    auto* low = scratch_.words.as<std::uint32_t>();
    auto* high = low + tile_values<std::uint64_t>;
    for (std::size_t i = 0; i < round_up(count, padding_values); i += lanes<std::uint32_t>) {
      const auto first = hn::LoadU(d, reinterpret_cast<const std::uint32_t*>(values + i));
      const auto second =
          hn::LoadU(d, reinterpret_cast<const std::uint32_t*>(values + i + lanes<std::uint64_t>));
      hn::Store(hn::ConcatEven(d, second, first), d, low + i);
      hn::Store(hn::ConcatOdd(d, second, first), d, high + i);
    }
    out = encode_words({low, count, static_cast<std::uint32_t>(any_bits)}, planners_[0], scratch_, out);
    if ((flags & TileHeader::narrow) != 0) return out;
    return encode_words({high, count, static_cast<std::uint32_t>(any_bits >> 32)}, planners_[1], scratch_,
                        out);
  }

  Scratch& scratch_;
  std::array<Planner, 2> planners_;
};

class IntegerDecoder {
 public:
  IntegerDecoder(Scratch& scratch, const std::byte* readable_end, double scale)
      : scratch_(scratch), readable_end_(readable_end), floats_(scale), doubles_(scale) {}

  // `in` ends where the tile does. A quantised tile comes out as floats.
  template <class T>
  bool decode(ByteReader& in, std::uint16_t flags, std::size_t count, T* values) {
    if (in.rest().empty()) {
      std::memset(values, 0, count * sizeof(T));
      return true;
    }
    if constexpr (sizeof(T) < 4) {
      auto* words = scratch_.words.as<std::uint32_t>();
      if (!decode(in, flags, count, words)) return false;
      const hn::Rebind<T, Words> narrow;
      for (std::size_t i = 0; i < count; i += lanes<std::uint32_t>) {
        hn::StoreU(hn::TruncateTo(narrow, hn::Load(Words(), words + i)), narrow, values + i);
      }
      return true;
    } else {
      if ((flags & TileHeader::sparse) == 0)
        return decode_streams(in, flags, count, values) && in.rest().empty();
      ZeroMap map;
      const auto non_zeros = read_map(in, count, map);
      if (!non_zeros || !decode_streams(in, flags, *non_zeros, scratch_.non_zeros.as<T>())) return false;
      scatter_non_zeros(scratch_.non_zeros.as<T>(), map, divide_up(count, block_values), values);
      return in.rest().empty();
    }
  }

 private:
  bool decode_streams(ByteReader& in, std::uint16_t flags, std::size_t count, std::uint32_t* values) {
    return decode_words(in, readable_end_, count, scratch_,
                        (flags & TileHeader::quantised) != 0 ? &floats_ : nullptr, values);
  }

  bool decode_streams(ByteReader& in, std::uint16_t flags, std::size_t count, std::uint64_t* values) {
    const Words d;
    auto* low = scratch_.words.as<std::uint32_t>();
    auto* high = low + tile_values<std::uint64_t>;
    const bool narrow = (flags & TileHeader::narrow) != 0;
    if (!decode_streams(in, 0, count, low) || !(narrow || decode_streams(in, 0, count, high))) return false;
    for (std::size_t i = 0; i < count; i += lanes<std::uint32_t>) {
      const auto lows = hn::Load(d, low + i);
      hn::StoreInterleaved2(lows, narrow ? sign_of(lows) : hn::Load(d, high + i), d,
                            reinterpret_cast<std::uint32_t*>(values + i));
    }
    if ((flags & TileHeader::quantised) != 0) doubles_.dequantise(values, count);
    return true;
  }

  Scratch& scratch_;
  const std::byte* readable_end_;
  Grid<float> floats_;
  Grid<double> doubles_;
};

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
