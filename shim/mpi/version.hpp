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

}  // namespace compmpi::mpi
