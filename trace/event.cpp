#include "trace/event.hpp"

#include <array>
#include <stdexcept>

#include "policy/rule.hpp"

namespace compmpi::trace {
namespace {

#define COMPMPI_NAME(name) std::string_view(#name),
constexpr std::array call_names = {COMPMPI_TRACE_CALLS(COMPMPI_NAME)};
constexpr std::array key_names = {COMPMPI_TRACE_KEYS(COMPMPI_NAME)};
#undef COMPMPI_NAME

// clang-format off
constexpr auto type_names = std::to_array<std::string_view>({
    "", "BYTE", "CHAR", "INT", "FLOAT", "DOUBLE", "INTEGER", "REAL", "DOUBLE_PRECISION", "COMPLEX", "DOUBLE_COMPLEX",
    "LONG", "LONG_LONG_INT", "UNSIGNED", "UNSIGNED_LONG", "UNSIGNED_LONG_LONG", "PACKED", "SHORT", "UNSIGNED_SHORT",
    "SIGNED_CHAR", "UNSIGNED_CHAR", "WCHAR", "LONG_DOUBLE", "INT8_T", "INT16_T", "INT32_T", "INT64_T", "UINT8_T",
    "UINT16_T", "UINT32_T", "UINT64_T", "C_BOOL", "C_COMPLEX", "C_FLOAT_COMPLEX", "C_DOUBLE_COMPLEX",
    "C_LONG_DOUBLE_COMPLEX", "CXX_BOOL", "CXX_FLOAT_COMPLEX", "CXX_DOUBLE_COMPLEX", "CXX_LONG_DOUBLE_COMPLEX", "AINT",
    "OFFSET", "COUNT", "FLOAT_INT", "DOUBLE_INT", "LONG_INT", "2INT", "SHORT_INT", "LONG_DOUBLE_INT", "CHARACTER",
    "LOGICAL", "INTEGER1", "INTEGER2", "INTEGER4", "INTEGER8", "REAL4", "REAL8", "REAL16", "COMPLEX8", "COMPLEX16",
    "COMPLEX32", "2REAL", "2DOUBLE_PRECISION", "2INTEGER"});
// clang-format on

constexpr std::int64_t element_room = 8;

std::string to_string(const Field& field) {
  const std::int64_t value = field.value;
  if (field.key == Key::type) {
    const auto name = static_cast<std::uint64_t>(value / element_room);
    if (name > 0 && name < type_names.size()) return "MPI_" + std::string(type_names[name]);
    return "derived:" + std::string(policy::element_names[static_cast<std::size_t>(element_in(value))]);
  }
  const bool is_comm = field.key == Key::comm || field.key == Key::made;
  if (is_comm && value >= unknown_comm && value <= self)
    return value == unknown_comm ? "other" : value == world ? "world" : "self";
  return value == any ? "any" : value == none ? "none" : std::to_string(value);
}

}  // namespace

std::optional<std::int64_t> Event::find(Key key) const {
  const auto found = std::ranges::find(fields, key, &Field::key);
  return found != fields.end() ? std::optional(found->value) : std::nullopt;
}

std::vector<std::int64_t> Event::list(Key key, std::size_t most) const {
  std::vector<std::int64_t> values;
  std::uint64_t times = 1;
  for (const Field& field : fields) {
    if (field.key == key && times > most - values.size())
      throw std::runtime_error("a call has more blocks than ranks");
    if (field.key == key) values.insert(values.end(), times, field.value);
    times = field.key == Key::times ? field.value : 1;
  }
  return values;
}

std::vector<Event> Event::parts(std::initializer_list<Key> starts) const {
  std::vector<Event> found;
  for (const Field& field : fields) {
    if (std::find(starts.begin(), starts.end(), field.key) != starts.end()) found.push_back({call});
    if (!found.empty()) found.back().fields.push_back(field);
  }
  return found;
}

std::int64_t type_value(std::string_view name, codecs::Element element) {
  const auto* found = std::ranges::find(type_names, name.starts_with("MPI_") ? name.substr(4) : "");
  return (found != type_names.end() ? found - type_names.begin() : 0) * element_room +
         static_cast<std::int64_t>(element);
}

codecs::Element element_in(std::int64_t type_value) {
  const auto element = static_cast<std::uint64_t>(type_value) % element_room;
  return element < codecs::element_kinds ? static_cast<codecs::Element>(element) : codecs::Element::u8;
}

std::string_view name_of(Call call) { return call_names[static_cast<std::size_t>(call)]; }

std::string to_string(const Event& event) {
  std::string line = "MPI_" + std::string(name_of(event.call));
  for (const Field& field : event.fields)
    line.append(" ")
        .append(key_names[static_cast<std::size_t>(field.key)])
        .append("=")
        .append(to_string(field));
  return line;
}

}  // namespace compmpi::trace
