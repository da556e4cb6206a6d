#pragma once

#include <dlfcn.h>

namespace compmpi {

// The MPI library's own function, whatever is preloaded. Two runs differ by more than many answers, so
// benchmarks take turns between these and the ordinary symbols.
template <class Function>
Function* unwrapped(const char* pmpi_name) {
  Dl_info library{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &library);
  const auto plain_dlsym =
      reinterpret_cast<decltype(&dlsym)>(dlsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym"));
  return reinterpret_cast<Function*>(
      plain_dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), pmpi_name));
}

#define COMPMPI_UNWRAPPED(name) compmpi::unwrapped<decltype(MPI_##name)>("PMPI_" #name)

}  // namespace compmpi
