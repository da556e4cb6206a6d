#include "tools/job/filler.hpp"

#include <cmath>

namespace compmpi::tools {

const std::byte* Filler::take(const trace::StreamKey& stream, std::size_t bytes) {
  const std::size_t width = std::max<std::size_t>(width_of(stream.element), 4);
  double ratio = 1;
  if (const auto recorded = summary_.streams.find(stream); recorded != summary_.streams.end()) {
    for (std::size_t trial = 0; trace::trials[trial].bound == 0; ++trial)
      ratio = std::max(ratio, recorded->second.performance(trial).ratio);
  }
  // Floats keep the top of their exponents, so that they and their sums stay ordinary numbers.
  const int all = 8 * static_cast<int>(width);
  const int noise =
      std::min(static_cast<int>(std::lround(all / ratio)), is_float(stream.element) ? all - 3 : all);
  const std::uint64_t base = noise < all - 2 ? std::uint64_t{1} << (all - (noise < all - 3 ? 2 : 3)) : 0;

  auto& pools = pools_[{stream.element, noise}];
  constexpr std::size_t leeway = MiB;
  if (pools.empty() || pools.front().size() < bytes + leeway) {
    std::vector<std::byte>& pool = pools.emplace_front(round_up(bytes + bytes / 2 + leeway, width));
    for (std::size_t at = 0; at < pool.size(); at += width) {
      const std::uint64_t value = base | (noise > 0 ? random_() >> (64 - noise) : 0);
      std::memcpy(&pool[at], &value, width);
    }
  }
  return pools.front().data() + random_() % (pools.front().size() - bytes) / width * width;
}

}  // namespace compmpi::tools
