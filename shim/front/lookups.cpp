#include "shim/front/lookups.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <initializer_list>

#include "shim/front/discovery.hpp"

namespace compmpi::front {
namespace {

using Lookup = void* (*)(void*, const char*);

// Another library behind us may define dlsym as well.
[[gnu::noinline]] Lookup next_dlsym() {
  static Lookup next = nullptr;
  if (const Lookup known = __atomic_load_n(&next, __ATOMIC_ACQUIRE)) return known;
  Lookup found = nullptr;
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"}) {
    if (found == nullptr) found = reinterpret_cast<Lookup>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  if (found == nullptr) std::abort();  // every glibc has one of those versions
  found = reinterpret_cast<Lookup>(found(RTLD_NEXT, "dlsym"));
  __atomic_store_n(&next, found, __ATOMIC_RELEASE);
  return found;
}

Dl_info object_at(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

// Null unless the look-up would find the MPI library that we stand in front of.
[[gnu::noinline]] void* our_export(void* handle, const char* name, const void* caller) {
  if (handle == RTLD_NEXT || handle == RTLD_DEFAULT || !is_exported(name)) return nullptr;
  const void* found = plain_dlsym(handle, name);
  void* library = found != nullptr ? find_mpi_library() : nullptr;
  if (library == nullptr) return nullptr;
  const bool bypasses =
      found == plain_dlsym(library, name) && object_at(found).dli_fbase != object_at(caller).dli_fbase;
  void* self = dlopen(object_at(reinterpret_cast<void*>(&plain_dlsym)).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return bypasses ? plain_dlsym(self, name) : nullptr;
}

}  // namespace

void* plain_dlsym(void* handle, const char* name) { return next_dlsym()(handle, name); }

}  // namespace compmpi::front

// It must end in a jump: the real one tells from its return address where RTLD_NEXT and RTLD_DEFAULT start.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using namespace compmpi::front;
  if (void (*notice)() = __atomic_load_n(&after_loading, __ATOMIC_ACQUIRE)) notice();
  if (void* ours = our_export(handle, name, __builtin_return_address(0))) return ours;
  return next_dlsym()(handle, name);
}
