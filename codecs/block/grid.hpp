// The constants of rounding to multiples of 1 / scale. Every implementation must use the same, to round the
// same.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace compmpi::codecs::block {

template <class Float>
using BitsOf = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;

template <class Bits>
using FloatOf = std::conditional_t<sizeof(Bits) == 8, double, float>;

// What rounding to that many significant bits adds to a float's bits.
template <class Float>
constexpr BitsOf<Float> half_of_last_bit(int significant_bits) {
  return BitsOf<Float>{1} << (std::numeric_limits<Float>::digits - significant_bits - 1);
}

template <class Float>
struct GridConstants {
  using Bits = BitsOf<Float>;
  using Limits = std::numeric_limits<Float>;

  // Adding `rounder` to a number below `max_steps` leaves its nearest integer in the low bits.
  static constexpr auto max_steps = static_cast<Float>(Bits{1} << (Limits::digits - 2));
  static constexpr Float rounder = 3 * max_steps;

  // For decoding.
  explicit GridConstants(double steps_in_one) : scale(static_cast<Float>(steps_in_one)) {}

  GridConstants(double steps_in_one, double largest_error)
      : scale(static_cast<Float>(steps_in_one)), bound(static_cast<Float>(largest_error)) {
    // The product and the quotient each err by half an epsilon of the steps, on top of half a step.
    const double safe_steps = 0.9 * (steps_in_one * largest_error - 0.5) / Limits::epsilon() - 1;
    limit = limit_for(max_steps);
    safe_limit = limit_for(static_cast<Float>(std::min<double>(safe_steps, max_steps)));
  }

  Float scale;
  Float bound = 0;
  Bits limit = 0;       // the bits of the smallest magnitude that is too large
  Bits safe_limit = 0;  // below it, a value is within the bound with no need to check

 private:
  // Stays clear of the largest floats, which could be rounded up to infinity.
  Bits limit_for(Float steps) const {
    return std::bit_cast<Bits>(std::clamp(steps / scale, Limits::min(), Limits::max() / 2));
  }
};

}  // namespace compmpi::codecs::block
