#include "shim/mpi/datatypes.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "shim/mpi/lock.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/mpi/type_contents.hpp"

namespace compmpi::mpi {
namespace {

using codecs::Element;

struct Hold {
  unsigned users = 0;
  unsigned postponed_frees = 0;
};

struct Registry {
  std::size_t head_bytes = 0;
  int keyval = MPI_KEYVAL_INVALID;
  std::unordered_map<MPI_Datatype, Layout> predefined;
  std::unordered_map<MPI_Datatype, Hold> holds;
};

Registry* registry = nullptr;  // never destroyed: programs call MPI from exit handlers

Element float_element(std::size_t width) {
  if (width == 4) return Element::f32;
  return width == 8 ? Element::f64 : codecs::integer_element(width);
}

Layout extents_of(MPI_Datatype type) {
  Layout layout;
  MPI_Count lower_bound = 0;
  layout.size = message_bytes(1, type);
  PMPI_Type_get_extent_x(type, &lower_bound, &layout.extent);
  PMPI_Type_get_true_extent_x(type, &layout.first_byte, &layout.span);
  layout.element = codecs::integer_element(layout.size);
  layout.in_order = layout.span == static_cast<MPI_Count>(layout.size);
  layout.takes_a_head = layout.size > 0 && registry->head_bytes % layout.size == 0;
  return layout;
}

// NOLINTBEGIN(misc-no-recursion): datatypes are trees
bool ends_between_elements(MPI_Datatype type, std::size_t bytes) {
  const std::size_t size = message_bytes(1, type);
  if (size == 0 || (bytes %= size) == 0) return true;
  const TypeContents contents(type);
  if (contents.predefined()) return false;
  if (contents.combiner() != MPI_COMBINER_STRUCT) return ends_between_elements(contents.children()[0], bytes);
  for (const TypeContents::Block& block : contents.blocks()) {
    const std::size_t block_bytes = message_bytes(1, block.type) * block.items;
    if (bytes < block_bytes) return ends_between_elements(block.type, bytes);
    bytes -= block_bytes;
  }
  return false;
}

Element common_element(const TypeContents& contents, std::size_t size) {
  std::optional<Element> common;
  for (MPI_Datatype child : contents.children()) {
    const Layout layout = layout_of(child);
    if (layout.size == 0) continue;
    if (common && *common != layout.element) return codecs::integer_element(size);
    common = layout.element;
  }
  return common.value_or(Element::u8);
}

// For a type without gaps.
bool blocks_in_order(const TypeContents& contents) {
  if (contents.combiner() == MPI_COMBINER_SUBARRAY || contents.combiner() == MPI_COMBINER_DARRAY) {
    return layout_of(contents.children()[0]).dense(2);
  }
  std::optional<MPI_Count> end;
  for (const TypeContents::Block& block : contents.blocks()) {
    const Layout item = layout_of(block.type);
    if (block.items == 0 || item.size == 0) continue;
    const MPI_Count start = block.offset + item.first_byte;
    if (!item.dense(block.items > 1 ? 2 : 1) || end.value_or(start) != start) return false;
    end = start + block.items * static_cast<MPI_Count>(item.size);
  }
  return end.has_value();
}

Layout analyse(MPI_Datatype type) {
  Layout layout = extents_of(type);
  const TypeContents contents(type);
  if (contents.predefined()) {
    if (contents.combiner() == MPI_COMBINER_F90_REAL) layout.element = float_element(layout.size);
    if (contents.combiner() == MPI_COMBINER_F90_COMPLEX) layout.element = float_element(layout.size / 2);
    // Unless it is listed, a type this wide may be one, or a pair or complex number with one.
    layout.has_long_double = layout.size >= sizeof(long double);
    layout.takes_a_head = layout.takes_a_head && (layout.dense(2) || !layout.has_long_double);
    return registry->predefined[type] = layout;
  }
  layout.element = common_element(contents, layout.size);
  layout.in_order = layout.in_order && blocks_in_order(contents);
  layout.has_long_double = std::ranges::any_of(
      contents.children(), [](MPI_Datatype child) { return layout_of(child).has_long_double; });
  layout.takes_a_head = !layout.has_long_double && ends_between_elements(type, registry->head_bytes);
  PMPI_Type_set_attr(type, registry->keyval, new Layout(layout));
  return layout;
}

int forget_layout(MPI_Datatype /*type*/, int /*keyval*/, void* layout, void* /*extra*/) {
  delete static_cast<Layout*>(layout);
  return MPI_SUCCESS;
}

// `floats_in_one` is 0 for the types that hold none.
void add_predefined(std::size_t floats_in_one, std::initializer_list<MPI_Datatype> types) {
  for (MPI_Datatype type : types) {
    if (type == MPI_DATATYPE_NULL) continue;  // a Fortran type, in an MPI built without Fortran
    Layout layout = extents_of(type);
    if (floats_in_one > 0) layout.element = float_element(layout.size / floats_in_one);
    registry->predefined[type] = layout;
  }
}

}  // namespace

Layout layout_of(MPI_Datatype type) {
  if (const auto found = registry->predefined.find(type); found != registry->predefined.end())
    return found->second;
  Layout* known = nullptr;
  int found = 0;
  PMPI_Type_get_attr(type, registry->keyval, &known, &found);
  return found != 0 ? *known : analyse(type);
}
// NOLINTEND(misc-no-recursion)

bool is_predefined(MPI_Datatype type) {
  layout_of(type);
  return registry->predefined.contains(type);
}

void start_datatypes(std::size_t head_bytes) {
  registry = new Registry;
  registry->head_bytes = head_bytes;
  PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_layout, &registry->keyval, nullptr);
  add_predefined(1, {MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL});
  add_predefined(
      0, {MPI_BYTE, MPI_CHAR, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INTEGER, MPI_UNSIGNED, MPI_UNSIGNED_CHAR,
          MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T, MPI_UINT32_T,
          MPI_UINT64_T, MPI_SHORT, MPI_PACKED, MPI_CHARACTER, MPI_LOGICAL});
  add_predefined(2, {MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
                     MPI_DOUBLE_COMPLEX, MPI_COMPLEX});
#ifdef MPI_REAL8  // optional types
  add_predefined(1, {MPI_REAL8, MPI_REAL4});
  add_predefined(2, {MPI_COMPLEX16, MPI_COMPLEX8});
  add_predefined(0, {MPI_INTEGER4, MPI_INTEGER8});
#endif
  std::vector<MPI_Datatype> common;
  common.reserve(registry->predefined.size());
  for (const auto& entry : registry->predefined) common.push_back(entry.first);
  predefined_sizes.assign(common);
}

DatatypeHold::DatatypeHold(MPI_Datatype type)
    : type_(registry->predefined.contains(type) ? MPI_DATATYPE_NULL : type) {
  if (type_ != MPI_DATATYPE_NULL) ++registry->holds[type_].users;
}

DatatypeHold::~DatatypeHold() {
  if (type_ == MPI_DATATYPE_NULL) return;
  const auto hold = registry->holds.find(type_);
  if (--hold->second.users > 0) return;
  unsigned frees = hold->second.postponed_frees;
  registry->holds.erase(hold);
  for (; frees > 0; --frees) {
    MPI_Datatype handle = type_;
    native.Type_free(&handle);
  }
}

int free_when_unused(MPI_Datatype* type) {
  if (registry != nullptr && type != nullptr) {
    const Locked locked;
    if (const auto hold = registry->holds.find(*type); hold != registry->holds.end()) {
      ++hold->second.postponed_frees;
      *type = MPI_DATATYPE_NULL;
      return MPI_SUCCESS;
    }
  }
  return native.Type_free(type);
}

}  // namespace compmpi::mpi
