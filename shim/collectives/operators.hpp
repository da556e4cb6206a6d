#pragma once

#include "codecs/bytes.hpp"
#include "codecs/element.hpp"
#include "shim/mpi/native.hpp"

namespace compmpi::collectives {

// What a reduction's result depends on besides its operands.
enum class Arithmetic : unsigned char {
  unknown,   // user operators, and pairs of operator and type that are unusual or wrong
  exact,     // nothing
  floating,  // the order
};

Arithmetic arithmetic_of(MPI_Op op, MPI_Datatype type);

// Combines `operand` into as many bytes at `total`. `element` is that of `type`.
void apply(MPI_Op op, MPI_Datatype type, codecs::Element element, Bytes operand, std::byte* total);

}  // namespace compmpi::collectives
