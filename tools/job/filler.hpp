// Made-up contents that compress as well as the recorded ones did.
#pragma once

#include <list>
#include <random>

#include "trace/summary.hpp"

namespace compmpi::tools {

class Filler {
 public:
  Filler(const trace::Summary& summary, int rank) : summary_(summary), random_(rank) {}

  // At least `bytes` for a message of that stream. They stay valid, and are seldom the same twice.
  const std::byte* take(const trace::StreamKey& stream, std::size_t bytes);

 private:
  const trace::Summary& summary_;
  std::mt19937_64 random_;
  std::map<std::pair<codecs::Element, int>, std::list<std::vector<std::byte>>>
      pools_;  // by bits of noise; the longest first
};

}  // namespace compmpi::tools
