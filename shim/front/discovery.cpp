#include "shim/front/discovery.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "shim/front/abi.hpp"
#include "shim/front/lookups.hpp"

namespace compmpi::front {
namespace {

const char* file_holding(void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

// As far as the launcher tells; MPI itself cannot be asked without knowing its ABI.
bool is_first_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(name)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

void warn(const char* problem, const char* detail) {
  if (!is_first_rank()) return;
  std::fprintf(stderr, "compmpi: warning: %s (%.*s); running without compression\n", problem,
               static_cast<int>(std::strcspn(detail, "\n")), detail);
}

}  // namespace

void* find_mpi_library() {
  // RTLD_NEXT would miss a library that a plug-in or Python module brought in with RTLD_LOCAL.
  link_map* object = nullptr;
  if (dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, &object) != 0) return nullptr;
  for (object = object->l_next; object != nullptr; object = object->l_next) {
    void* handle = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    void* found = plain_dlsym(handle, landmark);
    dlclose(handle);
    if (found != nullptr) return dlopen(file_holding(found), RTLD_LAZY | RTLD_NOLOAD);
  }
  return nullptr;
}

Attach* load_back_end(void* mpi_library) {
  const char* mpi_path = file_holding(plain_dlsym(mpi_library, landmark));
  static VersionText version;
  const char* abi = identify(mpi_library, plain_dlsym, version).abi;
  if (abi == nullptr) {
    warn("this MPI library is not one that compmpi knows", version.data());
    return nullptr;
  }
  // A back end names no MPI library. It takes its symbols from the global scope, as the program does.
  dlopen(mpi_path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);

  // The loader's record of our directory survives a chdir; the real path, a link to this file.
  const char* self = file_holding(reinterpret_cast<void*>(&load_back_end));
  std::array<char, PATH_MAX> origin{};
  std::array<char, 2 * PATH_MAX> path{};
  dlinfo(dlopen(self, RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_ORIGIN, origin.data());
  const char* slash = std::strrchr(self, '/');
  std::snprintf(path.data(), path.size(), "%s/%s", origin.data(), slash != nullptr ? slash + 1 : self);
  if (realpath(path.data(), origin.data()) != nullptr) *std::strrchr(origin.data(), '/') = '\0';
  std::snprintf(path.data(), path.size(), "%s/compmpi/backend-%s.so", origin.data(), abi);
  void* back_end = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  void* attach = back_end != nullptr ? plain_dlsym(back_end, "compmpi_attach") : nullptr;
  if (attach == nullptr) warn("the back end for this MPI library did not load", dlerror());
  return reinterpret_cast<Attach*>(attach);
}

}  // namespace compmpi::front
