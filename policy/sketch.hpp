// A few words from fixed places in a message: enough to tell which earlier messages predict it.
#pragma once

#include "policy/sampler.hpp"

namespace compmpi::policy {

class Sketch {
 public:
  // Of the first `bytes` bytes.
  Sketch(Content& content, std::size_t bytes);

  // The share of its bits that extrapolating from `earlier`, the latest first, would leave. 0 for a repeat.
  float share_left_by(std::span<const Sketch* const> earlier) const;

  // The same for a message that is merely of the same kind as `other`.
  float share_left_by_likeness_to(const Sketch& other) const;

 private:
  static constexpr std::size_t pieces = 8;
  static constexpr std::size_t piece_words = 8;
  // Halves of doubles extrapolate nearly as well as the whole ones.
  using Words = std::array<std::uint32_t, pieces * piece_words>;

  float share_left_by(const Words& predicted) const;

  Words words_{};
};

}  // namespace compmpi::policy
