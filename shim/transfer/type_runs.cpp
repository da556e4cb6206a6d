#include "shim/transfer/type_runs.hpp"

#include <utility>

#include "shim/mpi/datatypes.hpp"
#include "shim/mpi/type_contents.hpp"

namespace compmpi::transfer {
namespace {

using Shared = std::shared_ptr<const TypeRuns>;

void append(TypeRuns& to, std::int64_t offset, std::int64_t bytes) {
  if (bytes == 0) return;
  if (to.runs.empty() || to.runs.back().offset + to.length_of(to.runs.size() - 1) != offset)
    to.runs.push_back({to.bytes, offset});
  to.bytes += bytes;
}

// Has the MPI library pack each byte's own offset, a digit at a time.
void append_by_packing(TypeRuns& to, MPI_Datatype type, const mpi::Layout& layout) {
  std::vector<std::int64_t> offsets(layout.size, layout.first_byte);
  std::vector<std::uint8_t> item(layout.first_byte + layout.span);
  std::vector<std::uint8_t> packed(layout.size);
  for (unsigned shift = 0; layout.span >> shift != 0; shift += 8) {
    for (MPI_Count i = 0; i < layout.span; ++i)
      item[layout.first_byte + i] = static_cast<std::uint8_t>(i >> shift);
    int position = 0;
    PMPI_Pack(item.data(), 1, type, packed.data(), static_cast<int>(packed.size()), &position, MPI_COMM_SELF);
    for (std::size_t i = 0; i < packed.size(); ++i) offsets[i] += std::int64_t{packed[i]} << shift;
  }
  for (const std::int64_t offset : offsets) append(to, offset, 1);
}

// NOLINTBEGIN(misc-no-recursion): datatypes are trees
void append_blocks(TypeRuns& to, const std::vector<mpi::TypeContents::Block>& blocks) {
  MPI_Datatype known = MPI_DATATYPE_NULL;
  mpi::Layout layout;
  Shared item;
  for (const mpi::TypeContents::Block& block : blocks) {
    if (std::exchange(known, block.type) != block.type) {
      layout = mpi::layout_of(known);
      item = runs_of(known);
    }
    if (layout.dense(2)) append(to, block.offset + layout.first_byte, block.items * item->bytes);
    for (MPI_Count index = 0; !layout.dense(2) && index < block.items; ++index) {
      for (std::size_t run = 0; run < item->runs.size(); ++run)
        append(to, block.offset + index * layout.extent + item->runs[run].offset, item->length_of(run));
    }
  }
}

TypeRuns flatten(MPI_Datatype type, const mpi::TypeContents& contents) {
  const mpi::Layout layout = mpi::layout_of(type);
  const auto size = static_cast<std::int64_t>(layout.size);
  TypeRuns flat;
  if (layout.in_order || size == 0) {
    append(flat, layout.first_byte, size);
  } else if (contents.predefined()) {  // a pair, which ends in an int
    append(flat, 0, size - std::int64_t{sizeof(int)});
    append(flat, layout.span - std::int64_t{sizeof(int)}, sizeof(int));
  } else if (contents.combiner() == MPI_COMBINER_DARRAY) {
    append_by_packing(flat, type, layout);
  } else {
    append_blocks(flat, contents.all_blocks());
  }
  for (const gpu::Run& run : flat.runs) flat.any_bits |= run.offset | run.packed_offset;
  flat.any_bits |= flat.bytes;
  return flat;
}

int keyval() {
  static const int made = [] {
    const auto forget = [](MPI_Datatype, int, void* runs, void*) -> int {
      delete static_cast<Shared*>(runs);
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &key, nullptr);
    return key;
  }();
  return made;
}

}  // namespace

Shared runs_of(MPI_Datatype type) {
  Shared* known = nullptr;
  int found = 0;
  PMPI_Type_get_attr(type, keyval(), &known, &found);
  if (found != 0) return *known;
  const mpi::TypeContents contents(type);
  auto runs = std::make_shared<const TypeRuns>(flatten(type, contents));
  if (!contents.predefined()) PMPI_Type_set_attr(type, keyval(), new Shared(runs));
  return runs;
}
// NOLINTEND(misc-no-recursion)

}  // namespace compmpi::transfer
