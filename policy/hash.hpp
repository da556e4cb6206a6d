#pragma once

#include <cstdint>

namespace compmpi {

// A well-mixed 64-bit hash of some integers, the same on every rank.
template <class... Integers>
constexpr std::uint64_t hash_of(Integers... integers) {
  std::uint64_t hash = 0;
  for (const std::uint64_t integer : {static_cast<std::uint64_t>(integers)...}) {
    hash = (hash + integer + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace compmpi
