// Tells which ABI a loaded MPI library has. The front uses this, so it needs nothing but libc.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstring>

namespace compmpi::front {

inline constexpr std::array abi_names = {"openmpi", "mpich", "abi"};

// Every MPI library has this call, which needs no handle and may come before MPI_Init.
constexpr const char* landmark = "PMPI_Get_library_version";
using GetVersion = int(char*, int*);
using VersionText = std::array<char, 16384>;  // twice any MPI's MPI_MAX_LIBRARY_VERSION_STRING

struct Identification {
  const char* abi;   // null if it is none that we know
  const char* path;  // of the file that has the MPI calls
};

// `library` must have the landmark. `look_up` is dlsym, or stands in for it.
inline Identification identify(void* library, void* (*look_up)(void*, const char*), VersionText& version) {
  int length = 0;
  reinterpret_cast<GetVersion*>(look_up(library, landmark))(version.data(), &length);
  Dl_info holder{};
  const char* path = dladdr(look_up(library, "PMPI_Comm_size"), &holder) != 0 ? holder.dli_fname : "";
  const auto says = [&](const char* text) { return std::strstr(version.data(), text) != nullptr; };
  if (std::strstr(path, "libmpi_abi") != nullptr) return {"abi", path};  // gives its vendor's version string
  if (says("Open MPI") && look_up(library, "ompi_mpi_comm_world") != nullptr) return {"openmpi", path};
  return {says("MPICH") || says("MVAPICH") || says("Intel(R) MPI") ? "mpich" : nullptr, path};
}

}  // namespace compmpi::front
