#include "codecs/zfp_library.hpp"

#include <dlfcn.h>
#include <sched.h>

#include "codecs/codec.hpp"

namespace compmpi::codecs {
namespace {

void* open_library() {
  // An application's own zfp, perhaps of another version, must not capture this copy's internal calls.
  const int isolation = dlsym(RTLD_DEFAULT, "zfp_stream_open") != nullptr ? RTLD_DEEPBIND : 0;
  // Under OMP_PROC_BIND, loading libgomp pins the calling thread.
  cpu_set_t affinity;
  const bool known = sched_getaffinity(0, sizeof(affinity), &affinity) == 0;
  void* handle = dlopen(COMPMPI_ZFP_SONAME, RTLD_NOW | RTLD_LOCAL | isolation);
  if (known) sched_setaffinity(0, sizeof(affinity), &affinity);
  return handle;
}

ZfpLibrary load_library() {
  ZfpLibrary library;
  void* handle = open_library();
  if (handle == nullptr) {
    library.error = dlerror();
    return library;
  }
#define COMPMPI_RESOLVE(name)                                                    \
  library.name = reinterpret_cast<decltype(library.name)>(dlsym(handle, #name)); \
  if (library.name == nullptr) library.error = COMPMPI_ZFP_SONAME " lacks " #name;
  COMPMPI_ZFP_FUNCTIONS(COMPMPI_RESOLVE)
#undef COMPMPI_RESOLVE
  return library;
}

}  // namespace

const ZfpLibrary& zfp_library() {
  static const auto* const library = new ZfpLibrary(load_library());  // outlives exit handlers
  return *library;
}

std::string_view zfp_load_error() { return zfp_library().error; }

}  // namespace compmpi::codecs
