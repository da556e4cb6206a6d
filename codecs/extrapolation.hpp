#pragma once

#include <cstddef>
#include <type_traits>

namespace compmpi::codecs {

// The next value of the polynomial through the last `Order` steps, which step(0), step(1) and so on give, the
// latest first. Hosts must agree on floats to the last bit, so the order of these operations is part of the
// format.
template <std::size_t Order, class Step>
[[gnu::always_inline]] inline auto extrapolated(Step step) {
  using Number = decltype(step(0));
  if constexpr (Order == 1) {
    return step(0);
  } else if constexpr (Order == 2) {
    return static_cast<Number>(step(0) + (step(0) - step(1)));
  } else if constexpr (Order == 3) {
    const Number change = step(0) - step(1);
    return static_cast<Number>(step(2) + (change + change + change));
  } else {
    const Number bend = (step(0) - step(1)) - (step(1) - step(2));
    return static_cast<Number>((step(1) + (step(1) - step(3))) + ((bend + bend) + (bend + bend)));
  }
}

// Calls visit() with `order`, which is 1 to 4, as a constant.
template <class Visit>
[[gnu::always_inline]] inline void with_order(std::size_t order, Visit visit) {
  if (order == 1) return visit(std::integral_constant<std::size_t, 1>());
  if (order == 2) return visit(std::integral_constant<std::size_t, 2>());
  if (order == 3) return visit(std::integral_constant<std::size_t, 3>());
  visit(std::integral_constant<std::size_t, 4>());
}

}  // namespace compmpi::codecs
