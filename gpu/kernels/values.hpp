// What is done to one value: the same arithmetic as in codecs/block/quantise-inl.hpp.
#pragma once

#include "codecs/block/grid.hpp"
#include "gpu/kernels/team.hpp"

namespace compmpi::gpu::kernels {

using codecs::block::BitsOf;
using codecs::block::FloatOf;

template <class Bits>
constexpr Bits sign_bit = Bits{1} << (8 * sizeof(Bits) - 1);
template <class Bits>
constexpr Bits smallest_normal = Bits{1} << (std::numeric_limits<FloatOf<Bits>>::digits - 1);
template <class Bits>
constexpr Bits infinity = sign_bit<Bits> - smallest_normal<Bits>;

// Zero, or normal and below `limit`.
template <class Bits>
COMPMPI_DEVICE bool is_ordinary(Bits bits, Bits limit) {
  const Bits magnitude = bits & ~sign_bit<Bits>;
  return magnitude == 0 || (magnitude >= smallest_normal<Bits> && magnitude < limit);
}

struct NoLoss {
  static constexpr bool loses = false;
};

template <class Float>
struct Grid {
  using Bits = BitsOf<Float>;
  using Constants = codecs::block::GridConstants<Float>;
  static constexpr bool loses = true;
  static constexpr bool counts_steps = true;

  Constants constants;

  COMPMPI_DEVICE Bits quantise(Bits bits) const {
    constexpr Float rounder = Constants::rounder;
    return bits_as<Bits>(bits_as<Float>(bits) * constants.scale + rounder) - bits_as<Bits>(rounder);
  }
  COMPMPI_DEVICE Bits dequantise(Bits steps) const {
    constexpr Float rounder = Constants::rounder;
    return bits_as<Bits>((bits_as<Float>(steps + bits_as<Bits>(rounder)) - rounder) / constants.scale);
  }
  COMPMPI_DEVICE bool fine(Bits bits, Bits steps) const {
    if (is_ordinary(bits, constants.safe_limit)) return true;
    const Float error = bits_as<Float>(bits) - bits_as<Float>(dequantise(steps));
    return is_ordinary(bits, constants.limit) && error < constants.bound && -error < constants.bound;
  }
};

template <class Float>
struct Precision {
  using Bits = BitsOf<Float>;
  static constexpr bool loses = true;
  static constexpr bool counts_steps = false;

  Bits half;  // of the last bit that is kept

  COMPMPI_DEVICE Bits quantise(Bits bits) const { return (bits + half) & ~(2 * half - 1); }
  COMPMPI_DEVICE Bits dequantise(Bits rounded) const { return rounded; }
  COMPMPI_DEVICE bool fine(Bits bits, Bits rounded) const {
    return is_ordinary(bits, infinity<Bits> - half) || rounded == bits;
  }
};

// Where values end up.
template <class T>
struct Sink {
  T* values;
  Combine how;
  bool floating;

  COMPMPI_DEVICE void put(std::size_t index, T value) const {
    values[index] = how == Combine::replace ? value : combined(values[index], value);
  }

 private:
  COMPMPI_DEVICE T combined(T total, T value) const {
    if constexpr (sizeof(T) >= 4) {
      const auto a = bits_as<FloatOf<T>>(total);
      const auto b = bits_as<FloatOf<T>>(value);
      if (floating && how == Combine::sum) return bits_as<T>(a + b);
      if (floating) return (how == Combine::min ? a < b : a > b) ? total : value;
    }
    return total + value;
  }
};

}  // namespace compmpi::gpu::kernels
