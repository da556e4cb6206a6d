#include <cstdint>
#include <memory>
#include <utility>

#define COMPMPI_DEVICE [[gnu::always_inline]]
#define COMPMPI_UNROLL _Pragma("GCC unroll 8")

namespace cg {

template <class T>
struct Array {
  T* data;

  T& operator[](std::int64_t index) const { return data[index]; }
};

}  // namespace cg

#include "examples/cg/solver.hpp"

namespace cg {
namespace {

template <class Kernel>
Sums run_items(std::int64_t begin, std::int64_t end, const Kernel kernel, Sums sums) {
  double first = sums.first;
  double second = sums.second;
  double third = sums.third;
#pragma omp simd reduction(+ : first, second, third)
  for (std::int64_t item = begin; item < end; ++item) {
    Sums terms{-0.0, -0.0, -0.0};  // adding to these costs nothing
    kernel(item, terms);
    first += terms.first;
    second += terms.second;
    third += terms.third;
  }
  return {first, second, third};
}

class Host {
 public:
  static constexpr int slice_rows = host_slice_rows;
  static constexpr int rows_together = slice_rows;

  template <class T>
  Array<T> array(std::vector<T> values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    arrays_.push_back(kept);
    return {kept->data()};
  }

  static std::vector<double> read(Vector vector, std::int64_t size) {
    return {vector.data, vector.data + size};
  }

  template <class Kernel>
  void run(std::int64_t items, const Kernel& kernel, bool summed, Network* meanwhile = nullptr) {
    constexpr std::int64_t items_between_polls = 2048;
    Sums sums = sums_;
    for (std::int64_t begin = 0, end = 0; begin < items; begin = end) {
      end = meanwhile != nullptr ? std::min(items, begin + items_between_polls) : items;
      sums = run_items(begin, end, kernel, sums);
      if (end < items && !meanwhile->poll()) meanwhile = nullptr;
    }
    if (summed) sums_ = sums;
  }

  void wait() {}
  Sums take_sums() { return std::exchange(sums_, {}); }

 private:
  std::vector<std::shared_ptr<void>> arrays_;
  Sums sums_;
};

}  // namespace

Solution solve_on_host(const Block& block, Network& network, const Goal& goal, int /*rank_in_node*/) {
  Host host;
  return Solver(host, block, network, goal).solve();
}

}  // namespace cg
