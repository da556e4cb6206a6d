#include "shim/mpi/sizes.hpp"

#include <algorithm>
#include <climits>

#include "policy/hash.hpp"
#include "shim/mpi/datatypes.hpp"

namespace compmpi::mpi {

// Handles may be addresses, which change from run to run, so the hash is picked to give each its own slot.
void PredefinedSizes::assign(const std::vector<MPI_Datatype>& types) {
  const auto place = [this](MPI_Datatype type) {
    Entry& entry = entries_[slot_of(type)];
    if (entry.bytes == 0) entry = {type, message_bytes(1, type)};
    return entry.type == type;
  };
  do {
    multiplier_ = hash_of(multiplier_) | 1;
    entries_ = {};
  } while (!std::ranges::all_of(types, place));
}

std::size_t message_bytes(MPI_Count count, MPI_Datatype type) {
  MPI_Count bytes = 0;
  if (count <= 0 || type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) return 0;
  if (PMPI_Type_size_x(type, &bytes) != MPI_SUCCESS || bytes < 0 ||
      __builtin_mul_overflow(bytes, count, &bytes))
    return 0;
  return static_cast<std::size_t>(bytes);
}

std::size_t received_bytes(const MPI_Status& status) {
  MPI_Count bytes = 0;
  PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  return bytes > 0 ? static_cast<std::size_t>(bytes) : 0;
}

IntCount::IntCount(MPI_Count items, MPI_Datatype item_type) : type_(item_type) {
  constexpr MPI_Count group = MPI_Count{1} << 30;
  if (items >= 0 && items <= INT_MAX) count_ = static_cast<int>(items);
  if (items <= INT_MAX || items / group > INT_MAX || item_type == MPI_DATATYPE_NULL) return;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  PMPI_Type_get_extent(item_type, &lower_bound, &extent);
  std::array<MPI_Datatype, 2> types = {MPI_DATATYPE_NULL, item_type};
  PMPI_Type_contiguous(group, item_type, types.data());
  const std::array<int, 2> lengths = {static_cast<int>(items / group), static_cast<int>(items % group)};
  const std::array<MPI_Aint, 2> offsets = {0, static_cast<MPI_Aint>(items / group * group) * extent};
  PMPI_Type_create_struct(2, lengths.data(), offsets.data(), types.data(), &type_);
  PMPI_Type_commit(&type_);
  native.Type_free(types.data());
  count_ = 1;
  made_ = true;
}

IntCount::~IntCount() {
  if (made_) free_when_unused(&type_);
}

}  // namespace compmpi::mpi
