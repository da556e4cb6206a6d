#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <string>

#include "gpu/device.hpp"

namespace compmpi::gpu {

inline bool has_hip_driver() { return access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; }

// Null, with dlerror() saying why, if it does not load.
inline Runtime* load_plugin(const std::string& path) {
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = plugin != nullptr ? dlsym(plugin, "compmpi_gpu_runtime") : nullptr;
  return entry != nullptr ? reinterpret_cast<Entry*>(entry)() : nullptr;
}

}  // namespace compmpi::gpu
