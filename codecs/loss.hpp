// What the user allows to be lost, and what that means for one message.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "codecs/bytes.hpp"
#include "codecs/element.hpp"

namespace compmpi::codecs {

struct Loss {
  enum class Mode : std::uint8_t { none, absolute, relative, bits, rate };
  Mode mode = Mode::none;
  double amount = 0;

  bool allowed() const { return mode != Mode::none; }
};

// The extremes of an array's finite values; `low` is above `high` if it has none.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(const Range& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

struct Tolerance {
  enum class Kind : std::uint8_t { exact, absolute, bits, rate };
  Kind kind = Kind::exact;
  double amount = 0;  // the largest error, the significant bits, or the bits a value
  double scale = 0;   // absolute only: values are rounded to multiples of 1 / scale
};

Range finite_range(Element element, Bytes values);

// The whole width may overflow. 0 for an empty range.
double half_width_of(const Range& range);

// `range` matters to Mode::relative alone. Exact for integers and for bounds that are too fine to use.
Tolerance tolerance_for(const Loss& loss, Element element, const Range& range);

// The same, for a message that is wholly in memory.
Tolerance tolerance_for(const Loss& loss, Element element, Bytes values);

// The bound for each of the `roundings` that a reduction makes, so that its result holds `loss`. `half_range`
// is half of the largest range among the contributions, and matters to Mode::relative alone.
Loss share_of(const Loss& loss, double half_range, int roundings);

// Changes values as the bounded codec would. After that, no codec but zfp changes them under this tolerance.
// `rounded` may be `values`.
void round_to(const Tolerance& tolerance, Element element, Bytes values, std::byte* rounded);

}  // namespace compmpi::codecs
