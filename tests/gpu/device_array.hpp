// Memory on the device of the plug-in that TEST_GPU names: an emulated one, or a real one.
#pragma once

#include <stdexcept>
#include <vector>

#include "gpu/loading.hpp"
#include "tests/gpu/emulator_controls.hpp"

namespace compmpi::test {

inline gpu::Device& device(int number = 0) {
  static gpu::Runtime* const runtime = gpu::load_plugin(std::getenv("TEST_GPU"));
  if (runtime == nullptr) throw std::runtime_error(dlerror());
  gpu::Device* found = runtime->device_numbered(number);
  if (found == nullptr) found = runtime->device_numbered(0);
  if (found == nullptr) throw std::runtime_error("there is no GPU");
  return *found;
}

inline gpu::Queue& queue() {
  static gpu::Queue& the_queue = *device().open_queue();
  return the_queue;
}

inline void finish() {
  if (const gpu::Error error = queue().finish()) throw std::runtime_error(error);
}

// Null on a real device.
inline EmulatorControls* emulator() {
  void* entry = dlsym(dlopen(std::getenv("TEST_GPU"), RTLD_NOW), "compmpi_emulator_controls");
  return entry != nullptr ? reinterpret_cast<ControlsEntry*>(entry)() : nullptr;
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values, int number = 0)
      : device_(device(number)),
        size_(values.size()),
        memory_(device_.allocate(gpu::Memory::device, bytes() + 1)) {
    if (memory_ == nullptr) throw std::bad_alloc();
    assign(values);
  }
  ~DeviceArray() { device_.release(gpu::Memory::device, memory_); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  T* data() const { return reinterpret_cast<T*>(memory_); }
  std::byte* raw() const { return memory_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  void assign(const std::vector<T>& values) {
    queue().copy(memory_, reinterpret_cast<const std::byte*>(values.data()), bytes());
    finish();
  }

  std::vector<T> values() const {
    std::vector<T> values(size_);
    queue().copy(reinterpret_cast<std::byte*>(values.data()), memory_, bytes());
    finish();
    return values;
  }

 private:
  gpu::Device& device_;
  std::size_t size_;
  std::byte* memory_;
};

}  // namespace compmpi::test
