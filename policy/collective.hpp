// The collectives and their algorithms, by name.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace compmpi::policy {

// Each stands for its v, w, block and nonblocking forms too.
enum class Collective : std::uint8_t {
  bcast,
  allgather,
  alltoall,
  gather,
  scatter,
  neighbor,
  allreduce,
  reduce,
  reduce_scatter,
};
constexpr std::array<std::string_view, 9> collective_names = {"bcast",     "allgather", "alltoall",
                                                              "gather",    "scatter",   "neighbor",
                                                              "allreduce", "reduce",    "reduce_scatter"};

enum class Algorithm : std::uint8_t { native, direct, chain, binary, quad, wide, ring, recursive_doubling };
constexpr std::array<std::string_view, 8> algorithm_names = {
    "native", "direct", "chain", "binary", "quad", "wide", "ring", "recursive_doubling"};

template <class T>
class PerCollective {
 public:
  T& operator[](Collective collective) { return values_[static_cast<std::size_t>(collective)]; }
  const T& operator[](Collective collective) const { return values_[static_cast<std::size_t>(collective)]; }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::array<T, collective_names.size()> values_{};
};

}  // namespace compmpi::policy
