// What a codec may predict from, besides a value's neighbours. Either changes only the ratio.
#pragma once

#include <array>
#include <cstdint>

#include "codecs/bytes.hpp"

namespace compmpi::codecs {

// How values are arranged, whatever their type is said to be. Distances are in values; 0 stands for none.
struct Layout {
  std::uint8_t width = 0;   // in bytes; 0: as the type says
  std::uint8_t stride = 1;  // of a record
  std::uint32_t row = 0;
  std::uint32_t plane = 0;

  bool operator==(const Layout&) const = default;
};

// The same bytes at earlier steps, the latest first. The decoder must be given what the encoder was.
struct Past {
  static constexpr std::size_t most_steps = 4;

  std::array<const std::byte*, most_steps> steps{};
  std::size_t depth = 0;

  Past from(std::size_t offset) const {
    Past later = *this;
    for (std::size_t i = 0; i < depth; ++i) later.steps[i] += offset;
    return later;
  }
};

}  // namespace compmpi::codecs
