#include "policy/tuner.hpp"

#include <map>
#include <random>

#include "tests/support/catch.hpp"

namespace compmpi::policy {
namespace {

using enum Algorithm;
using Speeds = std::map<Algorithm, double>;  // nanoseconds a byte

constexpr std::array ours = {chain, binary, quad};

struct Calls {
  std::map<Algorithm, int> by_algorithm;
  int timed = 0;
  double mean_ns_per_byte = 0;
};

Calls call(Tuner& tuner, int count, const Speeds& speeds, std::int64_t bytes = 4'000'000) {
  std::mt19937 random(count);
  Calls calls;
  for (int i = 0; i < count; ++i) {
    const auto [algorithm, timed] = tuner.next();
    const double noise = std::uniform_real_distribution(1.0, 1.1)(random);
    const auto ns = static_cast<std::int64_t>(noise * speeds.at(algorithm) * static_cast<double>(bytes));
    if (timed) tuner.record({ns, 0, bytes, 0, bytes});
    ++calls.by_algorithm[algorithm];
    calls.timed += timed ? 1 : 0;
    calls.mean_ns_per_byte += speeds.at(algorithm) / count;
  }
  return calls;
}

const Speeds slow_link = {{native, 56}, {chain, 11}, {binary, 8.5}, {quad, 14}};
const Speeds fast_link = {{native, 0.1}, {chain, 0.3}, {binary, 0.2}, {quad, 0.2}};

}  // namespace

TEST_CASE("on a fast network the MPI library soon has nearly every call") {
  Tuner tuner(ours);
  CHECK(call(tuner, 12, fast_link).by_algorithm[native] >= 5);
  const Calls later = call(tuner, 5000, fast_link);
  CHECK(later.mean_ns_per_byte < 0.101);
  CHECK(later.timed < 50);
}

TEST_CASE("a favoured MPI library takes the first calls untimed, and still loses if it is slower") {
  Tuner tuner(ours, true);
  const Calls first = call(tuner, 30, slow_link);
  CHECK((first.by_algorithm.at(native) == 30 && first.timed == 0));
  CHECK(call(tuner, 200, slow_link).by_algorithm[binary] > 170);
}

TEST_CASE("on a slow network long calls start with ours, and the best degree wins in time") {
  Tuner tuner(ours);
  CHECK(call(tuner, 30, slow_link).by_algorithm[chain] == 30);
  call(tuner, 50, slow_link);
  CHECK(call(tuner, 2000, slow_link).mean_ns_per_byte < 8.5 * 1.02);
}

TEST_CASE("short calls are tuned at once, however slow the network") {
  Tuner tuner(ours);
  call(tuner, 16, slow_link, 20'000);
  CHECK(call(tuner, 50, slow_link, 20'000).by_algorithm[binary] == 50);
}

TEST_CASE("a tie goes to the MPI library") {
  Tuner tuner(ours);
  const Speeds tie = {{native, 0.5}, {chain, 0.48}, {binary, 0.5}, {quad, 0.52}};
  call(tuner, 25, tie);
  CHECK(call(tuner, 50, tie).by_algorithm[native] == 50);
}

TEST_CASE("a change in the network is noticed") {
  Tuner tuner(ours);
  call(tuner, 100, fast_link);
  call(tuner, 1000, slow_link);
  CHECK(call(tuner, 100, slow_link).by_algorithm[binary] > 90);
}

}  // namespace compmpi::policy
