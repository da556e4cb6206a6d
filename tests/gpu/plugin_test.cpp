#include "gpu/loading.hpp"
#include "tests/support/catch.hpp"

namespace compmpi::test {

TEST_CASE("a vendor's plug-in loads, and finds no device behind host memory") {
  gpu::Runtime* runtime = gpu::load_plugin(std::getenv("TEST_GPU"));
  REQUIRE(runtime != nullptr);
  const std::vector<int> values(1000);
  CHECK(runtime->device_of(values.data()) == nullptr);
}

}  // namespace compmpi::test
