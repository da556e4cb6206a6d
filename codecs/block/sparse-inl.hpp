// The path for zeros: a bitmap says where they are, and only the other values are coded.
// Included once for each vector unit, by block_codec.cpp.

namespace compmpi::codecs::block::HWY_NAMESPACE {

struct ZeroMap {
  SparseHeader header;
  std::array<std::uint32_t, max_tile_blocks> non_zero;  // a word for each block
};

constexpr bool has_bit(std::uint64_t set, std::size_t index) { return (set >> index & 1) != 0; }

// False if the map would cost more than the zeros do. Blocks of nothing but zeros are cheap either way.
template <class T>
bool map_zeros(const T* values, std::size_t blocks, unsigned value_bits, ZeroMap& map) {
  const Lanes<T> d;
  std::ptrdiff_t saved_bits = -8 * static_cast<std::ptrdiff_t>(sizeof(SparseHeader));
  for (std::size_t block = 0; block < blocks; ++block) {
    std::uint32_t zeros = 0;
    COMPMPI_UNROLL for (std::size_t i = 0; i < block_values; i += lanes<T>) {
      std::array<std::uint8_t, 8> bits{};
      hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, values + block * block_values + i), hn::Zero(d)), bits.data());
      zeros |= std::uint32_t{bits[0]} << i;
    }
    map.non_zero[block] = ~zeros;
    map.header.all_zero |= std::uint64_t{zeros == ~0U} << block;
    map.header.no_zero |= std::uint64_t{zeros == 0} << block;
    if (zeros != 0 && zeros != ~0U) saved_bits += std::popcount(zeros) * static_cast<int>(value_bits) - 48;
  }
  return saved_bits > 0;
}

inline std::byte* write_map(const ZeroMap& map, std::size_t blocks, std::byte* out) {
  out = store(out, map.header);
  for (std::size_t block = 0; block < blocks; ++block) {
    if (!has_bit(map.header.all_zero | map.header.no_zero, block)) out = store(out, map.non_zero[block]);
  }
  return out;
}

// Returns how many of the `count` values are not zero.
inline std::optional<std::size_t> read_map(ByteReader& in, std::size_t count, ZeroMap& map) {
  if (!in.read(map.header)) return {};
  std::size_t non_zeros = 0;
  for (std::size_t block = 0; block * block_values < count; ++block) {
    map.non_zero[block] = has_bit(map.header.no_zero, block) ? ~0U : 0;
    if (!has_bit(map.header.all_zero | map.header.no_zero, block) && !in.read(map.non_zero[block])) return {};
    non_zeros += std::popcount(map.non_zero[block]);
  }
  return non_zeros;
}

template <class T>
std::size_t gather_non_zeros(const T* HWY_RESTRICT values, std::size_t blocks, T* HWY_RESTRICT non_zeros) {
  std::size_t count = 0;
  COMPMPI_UNROLL for (std::size_t i = 0; i < blocks * block_values; ++i) {
    const T value = load<T>(values + i);
    non_zeros[count] = value;
    count += value != 0 ? 1 : 0;
  }
  pad_with_zeros(non_zeros, count);
  return count;
}

template <class T>
void scatter_non_zeros(const T* HWY_RESTRICT non_zeros, const ZeroMap& map, std::size_t blocks,
                       T* HWY_RESTRICT values) {
  std::memset(values, 0, blocks * block_values * sizeof(T));
  for (std::size_t block = 0; block < blocks; ++block, values += block_values) {
    for (std::uint32_t left = map.non_zero[block]; left != 0; left &= left - 1) {
      std::memcpy(values + std::countr_zero(left), non_zeros++, sizeof(T));
    }
  }
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
