#pragma once

#include "codecs/strong/format.hpp"

namespace compmpi::codecs::strong {

// A distance between values, on trial.
struct Lag {
  std::uint32_t values;
  float bits;
};

// One thread's working memory. Only as much of it is touched as sections are long.
struct Scratch {
  struct alignas(64) Section {
    // Vector loops run past the end. The odd size keeps these arrays in different sets of the cache.
    std::array<std::byte, section_raw_bytes + 13 * 64> bytes;

    template <class T = std::byte>
    T* as() {
      return reinterpret_cast<T*>(bytes.data());
    }
  };

  Section rounded;  // the values as they will be decoded, if anything is lost
  Section steps;    // the same, quantised
  Section first;    // residuals go back and forth between these two
  Section second;
  Section symbols;
  std::array<std::uint32_t, UINT16_MAX> exceptions;
  std::array<Lag, 4096> lags;
};

}  // namespace compmpi::codecs::strong
