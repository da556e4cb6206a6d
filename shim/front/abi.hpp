// Tells which ABI a loaded MPI library has. The front uses this, so it needs nothing but libc.
#pragma once

#include <array>
#include <cstring>
#include <initializer_list>

namespace compmpi::front {

inline constexpr std::array abi_names = {"openmpi", "mpich", "abi"};

// Every MPI library has this call, which needs no handle and may come before MPI_Init.
constexpr const char* landmark = "PMPI_Get_library_version";
using GetVersion = int(char*, int*);
using VersionText = std::array<char, 16384>;  // twice any MPI's MPI_MAX_LIBRARY_VERSION_STRING

// Null if it is none that we know. `path` is the file that defines `core_call`.
inline const char* abi_of(const char* path, const char* version, bool has_open_mpi_handles) {
  if (std::strstr(path, "libmpi_abi") != nullptr) return "abi";  // gives its vendor's version string
  if (has_open_mpi_handles && std::strstr(version, "Open MPI") != nullptr) return "openmpi";
  for (const char* relative : {"MPICH", "MVAPICH", "Intel(R) MPI"}) {
    if (std::strstr(version, relative) != nullptr) return "mpich";
  }
  return nullptr;
}

constexpr const char* core_call = "PMPI_Comm_size";
constexpr const char* open_mpi_handle = "ompi_mpi_comm_world";

}  // namespace compmpi::front
