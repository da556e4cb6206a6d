// Preloaded, it fails some of the back end's allocations: one in SCARCE_BUFFERS of the aligned ones, which
// hold data, and one in SCARCE_RECORDS of the others.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "policy/hash.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t bytes);
// NOLINTEND(bugprone-reserved-identifier)

namespace {

bool fails(const char* variable, const void* caller) {
  static std::atomic<std::uint64_t> calls{0};
  const char* setting = std::getenv(variable);
  const std::uint64_t one_in = setting != nullptr ? std::strtoul(setting, nullptr, 10) : 0;
  Dl_info object{};
  return one_in > 0 && compmpi::hash_of(calls++, one_in) % one_in == 0 && dladdr(caller, &object) != 0 &&
         std::strstr(object.dli_fname, "/backend-") != nullptr;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t bytes) noexcept {
  return fails("SCARCE_RECORDS", __builtin_return_address(0)) ? nullptr : __libc_malloc(bytes);
}

extern "C" [[gnu::visibility("default")]] void* aligned_alloc(std::size_t alignment,
                                                              std::size_t bytes) noexcept {
  return fails("SCARCE_BUFFERS", __builtin_return_address(0)) ? nullptr : __libc_memalign(alignment, bytes);
}
