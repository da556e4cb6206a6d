#pragma once

#include <string>

#include "shim/mpi/native.hpp"

namespace compmpi::mpi {

// May be asked before MPI_Init.
inline bool version_mentions(std::string_view word) {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  return version.find(word) != std::string::npos;
}

// The standard ABI's header does not tell whose library it is.
inline bool is_open_mpi() {
#if defined(OPEN_MPI)
  return true;
#elif defined(MPICH_VERSION)
  return false;
#else
  static const bool says_so = version_mentions("Open MPI");
  return says_so;
#endif
}

}  // namespace compmpi::mpi
