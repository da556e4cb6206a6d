// Floats to integers within a bound. A value that would break it is an exception and travels whole.
// Included once for each vector unit.

namespace compmpi::codecs::block::HWY_NAMESPACE {

template <class Float>
struct FloatBits {
  using Bits = hwy::MakeUnsigned<Float>;
  using Vector = hn::Vec<Lanes<Bits>>;
  using Mask = hn::Mask<Lanes<Bits>>;
  using Limits = std::numeric_limits<Float>;

  // The lanes that are zero, or normal and smaller than the float with the bits `limit`.
  static HWY_INLINE Mask ordinary(Vector bits, Bits limit) {
    const Lanes<Bits> d;
    constexpr Bits top = Bits{1} << (8 * sizeof(Bits) - 1);
    constexpr Bits offset = top - std::bit_cast<Bits>(Limits::min());  // two comparisons in one signed one
    const auto magnitude = hn::And(bits, hn::Set(d, ~top));
    const auto in_range =
        hn::Lt(as_signed(hn::Add(magnitude, hn::Set(d, offset))), as_signed(hn::Set(d, limit + offset)));
    return hn::Or(hn::RebindMask(d, in_range), hn::Eq(magnitude, hn::Zero(d)));
  }
};

// Rounds to multiples of 1 / scale. Dividing by a whole scale gives whole numbers back exactly.
template <class Float>
class Grid : FloatBits<Float> {
  using Base = FloatBits<Float>;
  using typename Base::Bits, typename Base::Mask, typename Base::Vector;

 public:
  static constexpr std::uint16_t tile_flags = TileHeader::quantised;

  explicit Grid(double scale) : grid_(scale) {}
  Grid(double scale, double bound) : grid_(scale, bound) {}

  HWY_INLINE Vector quantise(Vector bits) const {
    const Lanes<Float> d;
    const auto shifted = hn::Add(hn::Mul(hn::BitCast(d, bits), hn::Set(d, grid_.scale)), hn::Set(d, rounder));
    return hn::Sub(hn::BitCast(Lanes<Bits>(), shifted), hn::Set(Lanes<Bits>(), std::bit_cast<Bits>(rounder)));
  }

  HWY_INLINE Vector dequantise(Vector steps) const {
    const Lanes<Float> d;
    const auto shifted = hn::BitCast(d, hn::Add(steps, hn::Set(Lanes<Bits>(), std::bit_cast<Bits>(rounder))));
    return hn::BitCast(Lanes<Bits>(),
                       hn::Div(hn::Sub(shifted, hn::Set(d, rounder)), hn::Set(d, grid_.scale)));
  }

  void dequantise(Bits* values, std::size_t count) const {
    const Lanes<Bits> d;
    const Grid grid = *this;  // in registers, whatever `values` aliases
    COMPMPI_UNROLL for (std::size_t i = 0; i < count; i += lanes<Bits>) {
      hn::StoreU(grid.dequantise(hn::LoadU(d, values + i)), d, values + i);
    }
  }

  HWY_INLINE Mask surely_fine(Vector bits) const { return Base::ordinary(bits, grid_.safe_limit); }

  HWY_INLINE Mask fine(Vector bits, Vector steps) const {
    const Lanes<Float> d;
    const auto error = hn::Abs(hn::Sub(hn::BitCast(d, bits), hn::BitCast(d, dequantise(steps))));
    return hn::And(hn::RebindMask(Lanes<Bits>(), hn::Lt(error, hn::Set(d, grid_.bound))),
                   Base::ordinary(bits, grid_.limit));
  }

 private:
  static constexpr Float rounder = GridConstants<Float>::rounder;

  GridConstants<Float> grid_;
};

// Rounds to a number of significant bits. The results are floats, whose zero low bits the streams drop.
template <class Float>
class Precision : FloatBits<Float> {
  using Base = FloatBits<Float>;
  using typename Base::Bits, typename Base::Limits, typename Base::Mask, typename Base::Vector;

 public:
  static constexpr std::uint16_t tile_flags = 0;

  explicit Precision(int significant_bits) : half_(half_of_last_bit<Float>(significant_bits)) {}

  HWY_INLINE Vector quantise(Vector bits) const {
    const Lanes<Bits> d;
    return hn::AndNot(hn::Set(d, 2 * half_ - 1), hn::Add(bits, hn::Set(d, half_)));
  }

  HWY_INLINE Vector dequantise(Vector rounded) const { return rounded; }

  HWY_INLINE Mask surely_fine(Vector bits) const {
    return Base::ordinary(bits, std::bit_cast<Bits>(Limits::infinity()) - half_);
  }
  HWY_INLINE Mask fine(Vector bits, Vector rounded) const {
    return hn::Or(surely_fine(bits), hn::Eq(rounded, bits));
  }

 private:
  Bits half_;
};

// Adds the vector's failed values, from index `first`, to the `listed` exceptions. Returns their new number.
template <class Bits, class List>
HWY_INLINE std::size_t set_aside(hn::Mask<Lanes<Bits>> failed, std::size_t first, Bits* integers,
                                 List& exceptions, std::size_t listed) {
  std::array<std::uint8_t, 8> mask{};
  hn::StoreMaskBits(Lanes<Bits>(), failed, mask.data());
  for (unsigned left = mask[0]; left != 0; left &= left - 1) {
    const std::size_t index = first + std::countr_zero(left);
    integers[index] = index > 0 ? integers[index - 1] : 0;  // the cheapest filler
    exceptions[listed++] = static_cast<typename List::value_type>(index);
  }
  return listed;
}

// Fills scratch.integers and scratch.exceptions. Returns the number of exceptions, or nothing if there are so
// many that exact coding is smaller.
template <class Quantiser, class Bits>
std::optional<std::size_t> quantise_tile(const Quantiser quantiser, const Bits* HWY_RESTRICT values,
                                         std::size_t count, Scratch& scratch) {
  const Lanes<Bits> d;
  Bits* HWY_RESTRICT integers = scratch.integers.as<Bits>();
  const std::size_t padded = round_up(count, padding_values);
  auto all_fine = hn::Eq(hn::Zero(d), hn::Zero(d));
  COMPMPI_UNROLL for (std::size_t i = 0; i < padded; i += lanes<Bits>) {
    const auto bits = hn::LoadU(d, values + i);
    hn::Store(quantiser.quantise(bits), d, integers + i);
    all_fine = hn::And(all_fine, quantiser.surely_fine(bits));
  }
  if (hn::AllTrue(d, all_fine)) return 0;

  std::size_t exceptions = 0;
  for (std::size_t i = 0; i < padded; i += lanes<Bits>) {
    const auto fine = quantiser.fine(hn::LoadU(d, values + i), hn::Load(d, integers + i));
    if (HWY_LIKELY(hn::AllTrue(d, fine))) continue;
    exceptions = set_aside(hn::Not(fine), i, integers, scratch.exceptions, exceptions);
    if (exceptions > count / 4) return {};
  }
  return exceptions;
}

// What quantise_tile() and decoding make of each value.
template <class Bits, class Quantiser>
void round_values(const Quantiser quantiser, Bytes values, std::byte* rounded) {
  const Lanes<Bits> d;
  constexpr std::size_t step = sizeof(Bits) * lanes<Bits>;
  const auto round = [&](const std::byte* from, std::byte* to) HWY_ATTR {
    const auto bits = hn::LoadU(d, reinterpret_cast<const Bits*>(from));
    const auto steps = quantiser.quantise(bits);
    auto result = quantiser.dequantise(steps);
    if (HWY_UNLIKELY(!hn::AllTrue(d, quantiser.surely_fine(bits))))
      result = hn::IfThenElse(quantiser.fine(bits, steps), result, bits);
    hn::StoreU(result, d, reinterpret_cast<Bits*>(to));
  };
  const std::size_t whole = values.size() / step * step;
  COMPMPI_UNROLL for (std::size_t i = 0; i < whole; i += step) round(values.data() + i, rounded + i);
  std::array<std::byte, step> tail{};
  const std::size_t left = values.size() % step;
  const std::size_t floats =
      left / sizeof(Bits) * sizeof(Bits);  // the bytes of a partial one stay as they are
  std::copy_n(values.data() + whole, floats, tail.data());
  round(tail.data(), tail.data());
  std::copy_n(tail.data(), floats, rounded + whole);
  std::memmove(rounded + whole + floats, values.data() + whole + floats, left - floats);
}

template <class Float>
Range finite_range_of(Bytes bytes) {
  const Lanes<Float> d;
  constexpr std::size_t step = 4 * lanes<Float>;
  const auto infinity = hn::Set(d, std::numeric_limits<Float>::infinity());
  auto low = infinity;
  auto high = hn::Neg(infinity);
  std::array<Float, step> tail;
  tail.fill(std::numeric_limits<Float>::infinity());
  const std::size_t count = bytes.size() / sizeof(Float);
  // The second step starts at a cache line, and sees a few values again.
  const std::size_t past_line = reinterpret_cast<std::uintptr_t>(bytes.data()) % 64 / sizeof(Float);
  for (std::size_t i = 0; i < count; i += i == 0 ? step - past_line : step) {
    const Float* values = reinterpret_cast<const Float*>(bytes.data()) + i;
    if (HWY_UNLIKELY(count - i < step)) {
      values = static_cast<Float*>(std::memcpy(tail.data(), values, (count - i) * sizeof(Float)));
    }
    prefetch<sizeof(Float) * step>(values, 4 * KiB);
    const auto a = hn::LoadU(d, values);
    const auto b = hn::LoadU(d, values + lanes<Float>);
    const auto c = hn::LoadU(d, values + 2 * lanes<Float>);
    const auto e = hn::LoadU(d, values + 3 * lanes<Float>);
    // A finite sum vouches for all four.
    if (HWY_LIKELY(hn::AllTrue(d, hn::Lt(hn::Abs(hn::Add(hn::Add(a, b), hn::Add(c, e))), infinity)))) {
      low = hn::Min(low, hn::Min(hn::Min(a, b), hn::Min(c, e)));
      high = hn::Max(high, hn::Max(hn::Max(a, b), hn::Max(c, e)));
      continue;
    }
    for (std::size_t j = 0; j < step; j += lanes<Float>) {
      const auto value = hn::LoadU(d, values + j);
      const auto finite = hn::Lt(hn::Abs(value), infinity);
      low = hn::Min(low, hn::IfThenElse(finite, value, low));
      high = hn::Max(high, hn::IfThenElse(finite, value, high));
    }
  }
  return {hn::GetLane(hn::MinOfLanes(d, low)), hn::GetLane(hn::MaxOfLanes(d, high))};
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
