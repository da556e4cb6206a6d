#include "shim/mpi/gpu_runtime.hpp"

#include <link.h>

#include <cstring>
#include <initializer_list>

namespace compmpi::mpi {
namespace {

struct Search {
  unsigned long long objects_ever_loaded = 0;
  bool unchanged = true;
  bool found = false;
};

int visit(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  if (search.unchanged && object->dlpi_adds == search.objects_ever_loaded) return 1;
  search.unchanged = false;
  search.objects_ever_loaded = object->dlpi_adds;
  for (const char* driver : {"/libcuda.so", "/libamdhip64.so", "/libhsa-runtime64.so", "/libze_loader.so"}) {
    if (std::strstr(object->dlpi_name, driver) != nullptr) search.found = true;
  }
  return 0;
}

}  // namespace

bool gpu_runtime_loaded() {
  static Search
      search;  // Python loads its GPU runtime long after MPI_Init, so look again whenever anything loads
  search.unchanged = true;
  if (!search.found) dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace compmpi::mpi
