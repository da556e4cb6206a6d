// The vector vocabulary of the block codecs. Included once for each vector unit.

namespace compmpi::codecs::block::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Lanes = hn::CappedTag<T, 32 / sizeof(T)>;

template <class T>
constexpr std::size_t lanes = hn::MaxLanes(Lanes<T>());

template <class V>
HWY_INLINE auto as_signed(V vector) {
  return hn::BitCast(hn::RebindToSigned<hn::DFromV<V>>(), vector);
}

// All ones in the lanes whose top bit is set.
template <class V>
HWY_INLINE V sign_of(V vector) {
  return hn::BitCast(hn::DFromV<V>(), hn::BroadcastSignBit(as_signed(vector)));
}

template <class V>
HWY_INLINE auto or_of_lanes(V vector) {
  using T = hn::TFromV<V>;
  std::array<T, lanes<T>> values;
  hn::StoreU(vector, Lanes<T>(), values.data());
  T any = 0;
  for (const T value : values) any |= value;
  return any;
}

// std::bit_width without its branch on zero.
HWY_INLINE unsigned width_of_bits(std::uint32_t bits) {
  return 63 ^ __builtin_clzll(2 * std::uint64_t{bits} + 1);
}

// Asks for `Length` bytes that lie `ahead` of `at`, and need not exist. Hardware prefetchers stop at each
// page.
template <std::size_t Length>
HWY_INLINE void prefetch(const void* at, std::size_t ahead) {
  COMPMPI_UNROLL for (std::size_t line = 0; line < Length; line += 64) {
    __builtin_prefetch(static_cast<const char*>(at) + ahead + line);
  }
}

// Appends `bytes` bytes, and zeros up to a multiple of four.
HWY_INLINE std::byte* append_padded(std::byte* out, const void* from, std::size_t bytes) {
  store(out + bytes / 4 * 4, std::uint32_t{0});
  std::memcpy(out, from, bytes);
  return out + round_up(bytes, 4);
}

// Zeros after the values, as far as vector loops read.
template <class T>
HWY_INLINE void pad_with_zeros(T* values, std::size_t count) {
  std::fill(values + count, values + round_up(count, padding_values), T{0});
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
