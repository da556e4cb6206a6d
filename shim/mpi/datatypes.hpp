// What we need to know of a datatype, and keeping one alive.
#pragma once

#include <cstddef>

#include "codecs/element.hpp"
#include "shim/mpi/native.hpp"

namespace compmpi::mpi {

struct Layout {
  std::size_t size = 0;
  MPI_Count extent = 0;
  MPI_Count first_byte = 0;                       // from the buffer's address
  MPI_Count span = 0;                             // from there to the end of the last byte
  codecs::Element element = codecs::Element::u8;  // floating point only if every basic element is
  bool in_order = false;  // one item's bytes lie side by side, in the order in which they travel
  bool has_long_double = false;
  // Whether a head survives being received as this type. MPICH fails on one that ends inside a basic element,
  // and copies only 10 of a long double's 16 bytes.
  bool takes_a_head = false;

  bool dense(int count) const { return in_order && (count <= 1 || extent == static_cast<MPI_Count>(size)); }
};

struct UserBuffer {
  void* address;
  int count;
  MPI_Datatype type;
  Layout layout;

  std::size_t bytes() const { return layout.size * static_cast<std::size_t>(count); }
};

// Through integers, as the address may be MPI_BOTTOM.
inline std::byte* offset_by(const void* address, MPI_Count bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

void start_datatypes(std::size_t head_bytes);

// Analysed once, then kept in an attribute: handles are reused.
Layout layout_of(MPI_Datatype type);
bool is_predefined(MPI_Datatype type);

// Postpones the program's MPI_Type_free, which may come before the operation that uses the type has finished.
// A copy of the type would cost as much as committing it again.
class DatatypeHold {
 public:
  explicit DatatypeHold(MPI_Datatype type);
  ~DatatypeHold();
  DatatypeHold(const DatatypeHold&) = delete;
  DatatypeHold& operator=(const DatatypeHold&) = delete;

 private:
  MPI_Datatype type_;
};

// MPI_Type_free, honouring any hold.
int free_when_unused(MPI_Datatype* type);

}  // namespace compmpi::mpi
