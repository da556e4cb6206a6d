// The solver on a GPU: compiled once by nvcc and once by hipcc.
#include <stdexcept>
#include <utility>

#include COMPMPI_VENDOR_HEADER

namespace cg {

namespace vendor = compmpi::gpu::vendor;

template <class T>
struct Array {
  T* data;

  COMPMPI_DEVICE T& operator[](std::int64_t index) const { return vendor::reach(data)[index]; }
};

}  // namespace cg

#include "examples/cg/solver.hpp"

namespace cg {

// Each block leaves its sums in host memory, to be added up in a fixed order.
template <class Kernel>
struct Grid {
  struct Shared {
    double sums[3][vendor::threads];  // NOLINT(modernize-avoid-c-arrays)
  };

  Kernel kernel;
  std::int64_t items;
  Array<Sums> of_blocks;  // null if they are not wanted

  COMPMPI_DEVICE void operator()(Shared& shared) const {
    const unsigned thread = vendor::thread_index();
    const std::int64_t stride = std::int64_t{vendor::block_count()} * vendor::threads;
    Sums own;
    for (std::int64_t item = vendor::block_index() * vendor::threads + thread; item < items; item += stride)
      kernel(item, own);
    if (of_blocks.data == nullptr) return;
    auto& sums = shared.sums;
    sums[0][thread] = own.first;
    sums[1][thread] = own.second;
    sums[2][thread] = own.third;
    for (unsigned half = vendor::threads / 2; half > 0; half /= 2) {
      vendor::synchronise();
      for (int i = 0; i < 3 && thread < half; ++i) sums[i][thread] += sums[i][thread + half];
    }
    if (thread == 0) of_blocks[vendor::block_index()] = {sums[0][0], sums[1][0], sums[2][0]};
  }
};

class Device {
 public:
  static constexpr int slice_rows = device_slice_rows;
  static constexpr int rows_together = 1;

  Device() {
    check(stream_.open());
    partial_sums_ = allocate<Sums>(Memory::pinned, 2 * most_blocks);  // a product is two kernels
  }
  ~Device() {
    stream_.wait();
    for (const auto& [memory, address] : allocations_) vendor::release(memory, address);
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  template <class T>
  Array<T> array(const std::vector<T>& values) {
    T* copy = allocate<T>(Memory::device, values.size());
    copy_and_wait(copy, values.data(), values.size());
    return {copy};
  }

  std::vector<double> read(Vector vector, std::int64_t size) {
    std::vector<double> values(size);
    copy_and_wait(values.data(), vector.data, values.size());
    return values;
  }

  // The host is free meanwhile, and goes on to wait in the network.
  template <class Kernel>
  void run(std::int64_t items, const Kernel& kernel, bool summed, Network* /*meanwhile*/ = nullptr) {
    const auto blocks =
        static_cast<unsigned>(std::min(most_blocks, (items + vendor::threads - 1) / vendor::threads));
    if (blocks == 0) return;
    check(stream_.launch(blocks,
                         Grid<Kernel>{kernel, items, {summed ? partial_sums_ + pending_sums_ : nullptr}}));
    if (summed) pending_sums_ += blocks;
  }

  void wait() { check(stream_.wait()); }

  Sums take_sums() {
    wait();
    Sums all;
    for (const Sums& some : std::span(partial_sums_, std::exchange(pending_sums_, 0)))
      all = {all.first + some.first, all.second + some.second, all.third + some.third};
    return all;
  }

 private:
  using Memory = compmpi::gpu::Memory;
  static constexpr std::int64_t most_blocks = 2048;

  static void check(const char* error) {
    if (error != nullptr) throw std::runtime_error(std::string("the GPU runtime failed: ") + error);
  }

  template <class T>
  T* allocate(Memory memory, std::size_t count) {
    void* address = nullptr;
    check(vendor::allocate(memory, &address, (count + 1) * sizeof(T)));
    allocations_.emplace_back(memory, address);
    return static_cast<T*>(address);
  }

  template <class T>
  void copy_and_wait(T* to, const T* from, std::size_t count) {
    if (count > 0) check(stream_.copy(to, from, count * sizeof(T)));
    wait();
  }

  vendor::Stream stream_;
  std::vector<std::pair<Memory, void*>> allocations_;
  Sums* partial_sums_ = nullptr;
  std::size_t pending_sums_ = 0;
};

Solution solve_on_device(const Block& block, Network& network, const Goal& goal, int rank_in_node) {
  const int devices = vendor::device_count();  // the ranks of a node take them in turn
  const auto context = devices > 0 ? vendor::context_numbered(rank_in_node % devices) : std::nullopt;
  if (!context) throw std::runtime_error("this host has no usable GPU of that kind");
  const vendor::Current current(*context);
  Device device;
  return Solver(device, block, network, goal).solve();
}

}  // namespace cg

cg::Solve* compmpi_cg_solver() { return cg::solve_on_device; }
