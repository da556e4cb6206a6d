// Messages that only history can shorten much.
#pragma once

#include "tests/shim/harness.hpp"

namespace compmpi::test {

constexpr int step_values = 12'000;

// Without history these keep more than 0.8 of their bytes, and with a full past less than 0.45.
constexpr double share_with_history = 0.65;

inline std::vector<double> step_of(unsigned field, int step, int count = step_values) {
  return particles<double>(count, field, step);
}

inline bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(bytes_of(a), bytes_of(b));
}

}  // namespace compmpi::test
