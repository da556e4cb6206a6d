#pragma once

#include <mpi.h>

#include <array>

#include "codecs/element.hpp"

namespace compmpi {

inline MPI_Datatype mpi_type_of(codecs::Element element) {
  return std::array{
      MPI_BYTE, MPI_SHORT, MPI_INT, MPI_INT64_T, MPI_FLOAT, MPI_DOUBLE}[static_cast<std::size_t>(element)];
}

}  // namespace compmpi
