#include "shim/collectives/operators.hpp"

#include <algorithm>

#include "shim/mpi/sizes.hpp"

namespace compmpi::collectives {
namespace {

template <class Handle>
bool among(Handle handle, std::initializer_list<Handle> handles) {
  return std::ranges::count(handles, handle) > 0;
}

template <class Float>
void add(Bytes operand, std::byte* __restrict total) {
  for (std::size_t i = 0; i < operand.size() / sizeof(Float); ++i) {
    std::byte* sum = total + i * sizeof(Float);
    store(sum, load<Float>(sum) + load<Float>(&operand[i * sizeof(Float)]));
  }
}

}  // namespace

// The groups are those of the standard's section on predefined reduction operations.
Arithmetic arithmetic_of(MPI_Op op, MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL) return Arithmetic::unknown;
  const bool extreme = among<MPI_Op>(op, {MPI_MIN, MPI_MAX});
  const bool numeric = among<MPI_Op>(op, {MPI_SUM, MPI_PROD});
  const bool logical = among<MPI_Op>(op, {MPI_LAND, MPI_LOR, MPI_LXOR});
  const bool bitwise = among<MPI_Op>(op, {MPI_BAND, MPI_BOR, MPI_BXOR});
  const auto is = [&](std::initializer_list<MPI_Datatype> types) { return among(type, types); };

  bool real = is({MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION});
  bool complex = is({MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
                     MPI_COMPLEX, MPI_DOUBLE_COMPLEX});
  bool other_integer = is({MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT});
#ifdef MPI_REAL8  // optional types
  real = real || is({MPI_REAL4, MPI_REAL8});
  complex = complex || is({MPI_COMPLEX8, MPI_COMPLEX16});
  other_integer = other_integer || is({MPI_INTEGER4, MPI_INTEGER8});
#endif
  if ((real && (extreme || numeric)) || (complex && numeric)) return Arithmetic::floating;

  const bool c_integer = is({MPI_INT, MPI_UNSIGNED, MPI_LONG, MPI_UNSIGNED_LONG, MPI_LONG_LONG,
                             MPI_UNSIGNED_LONG_LONG, MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T});
  // Open MPI's vector code saturates the sums of these, and its scalar code wraps: the result depends on the
  // cuts.
  const bool short_integer = is({MPI_SHORT, MPI_UNSIGNED_SHORT, MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR,
                                 MPI_INT8_T, MPI_UINT8_T, MPI_INT16_T, MPI_UINT16_T});
  const bool exact =
      ((c_integer || other_integer) && (extreme || numeric || bitwise)) ||
      (short_integer && (extreme || bitwise)) || (type == MPI_BYTE && bitwise) ||
      (logical && (c_integer || short_integer || is({MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL}))) ||
      (among<MPI_Op>(op, {MPI_MINLOC, MPI_MAXLOC}) && is({MPI_2INT, MPI_2INTEGER}));
  return exact ? Arithmetic::exact : Arithmetic::unknown;
}

void apply(MPI_Op op, MPI_Datatype type, codecs::Element element, Bytes operand, std::byte* total) {
  // The commonest case, which MPICH does not vectorise.
  if (op == MPI_SUM && is_float(element))
    return (element == codecs::Element::f32 ? add<float> : add<double>)(operand, total);
  PMPI_Reduce_local(operand.data(), total, static_cast<int>(operand.size() / mpi::message_bytes(1, type)),
                    type, op);
}

}  // namespace compmpi::collectives
