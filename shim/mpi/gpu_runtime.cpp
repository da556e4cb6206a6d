#include "shim/mpi/gpu_runtime.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "policy/values.hpp"

namespace compmpi::mpi {
namespace {

// The loader calls this under a lock of its own.
int visit(dl_phdr_info* object, std::size_t /*size*/, void* first) {
  static unsigned long long objects_ever_loaded = 0;
  if (std::exchange(*static_cast<bool*>(first), false) &&
      std::exchange(objects_ever_loaded, object->dlpi_adds) == object->dlpi_adds) {
    return 1;
  }
  for (const auto& [library, vendor] : {std::pair{"/libcuda.so", Vendor::cuda},
                                        {"/libamdhip64.so", Vendor::hip},
                                        {"/libhsa-runtime64.so", Vendor::hsa},
                                        {"/libze_loader.so", Vendor::level_zero}}) {
    if (std::strstr(object->dlpi_name, library) != nullptr) gpu_runtimes |= bit_of(vendor);
  }
  return 0;
}

bool library_says(const char* query) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return function != nullptr && function() != 0;
}

}  // namespace

unsigned look_for_gpu_runtimes() {
  bool first = true;
  const unsigned before = gpu_runtimes;
  dl_iterate_phdr(visit, &first);
  // The plug-in keeps pointers into the driver, so whoever loaded it must not unload it.
  if (((gpu_runtimes ^ before) & bit_of(Vendor::cuda)) != 0 &&
      dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr)
    dlerror();
  return gpu_runtimes;
}

bool is_gpu_aware(Vendor vendor) {
  const char* cray_switch = std::getenv("MPICH_GPU_SUPPORT_ENABLED");
  if (cray_switch != nullptr && policy::parse_switch(cray_switch) == true) return true;
  if (vendor == Vendor::cuda) return library_says("MPIX_Query_cuda_support");
  return library_says("MPIX_Query_hip_support") || library_says("MPIX_Query_rocm_support");
}

}  // namespace compmpi::mpi
