// What tests can see and change of the emulated devices.
#pragma once

#include <cstdint>
#include <span>

namespace compmpi::test {

constexpr int emulated_devices = 2;
constexpr int device_tag_shift = 52;  // below the byte that some processors ignore

// The same bytes, as an emulated device's.
template <class T>
T* on_device(T* address, int device = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(address) | std::uintptr_t(device + 1)
                                                                              << device_tag_shift);
}

struct EmulatorControls {
  std::int64_t launches;
  std::int64_t bytes_copied_down;  // from a device to the host
  std::int64_t bytes_copied_up;
  int most_busy_streams;
  std::span<const int> managed;  // the first device's, although the host may touch it
  bool out_of_memory;
  const char* error;             // that every wait returns, with the stream's work undone
  unsigned resident_blocks = 3;  // that run at the same time
};

// The plug-in exports this as "compmpi_emulator_controls".
using ControlsEntry = EmulatorControls*();

}  // namespace compmpi::test
