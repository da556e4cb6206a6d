#include "policy/profile.hpp"

#include <toml++/toml.h>

#include <bit>
#include <cmath>
#include <sstream>

#include "policy/values.hpp"

namespace compmpi::policy {
namespace {

class Mistake : public std::runtime_error {
 public:
  Mistake(const toml::source_region& where, const std::string& cause)
      : std::runtime_error(cause), line(where.begin.line) {}
  unsigned line;
};

// Numbers and switches may be written with quotes or without.
std::string text_of(const toml::node& value) {
  if (const auto* text = value.as_string()) return std::string(trimmed(text->get()));
  std::ostringstream out;
  out << toml::node_view(value);
  return out.str();
}

template <class T>
T require(std::optional<T> parsed, std::string_view key, const toml::node& value, std::string_view allowed) {
  if (parsed) return *parsed;
  throw Mistake(value.source(), std::string(key) + " = " + text_of(value) +
                                    " is not valid; allowed: " + std::string(allowed));
}

template <class Enum, std::size_t Count>
std::optional<Enum> named(const std::array<std::string_view, Count>& names, std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  return found != names.end() ? std::optional(static_cast<Enum>(found - names.begin())) : std::nullopt;
}

std::string word_of(const toml::node& value) {
  const std::string word = lower_case(text_of(value));
  return word.starts_with("mpi_") ? word.substr(4) : word;
}

std::optional<std::uint32_t> parse_whole(std::string_view text, double most) {
  const std::optional<double> number = parse_number(text);
  if (!number || *number > most || *number != std::floor(*number)) return {};
  return static_cast<std::uint32_t>(*number);
}

std::optional<std::optional<Collective>> parse_call(const std::string& word) {
  if (word == "send") return std::optional<Collective>();
  if (const auto collective = named<Collective>(collective_names, word)) return collective;
  return {};
}

std::optional<codecs::Element> parse_element(const std::string& word) {
  if (word == "byte" || word == "char") return codecs::Element::u8;
  return word == "int" ? codecs::Element::u32 : named<codecs::Element>(element_names, word);
}

std::optional<Lineage> parse_lineage(const std::string& word) {
  std::istringstream parts(word);
  std::string part;
  if (!std::getline(parts, part, '.') || (part != "world" && part != "comm_world")) return {};
  Lineage lineage = world_lineage;
  while (lineage != 0 && std::getline(parts, part, '.')) {
    const auto child = parse_whole(part, UINT32_MAX);
    lineage = child ? lineage_of(lineage, *child) : 0;
  }
  return lineage != 0 ? std::optional(lineage) : std::nullopt;
}

std::optional<codecs::Layout> parse_layout(const toml::node& value) {
  if (!value.is_table()) return {};
  codecs::Layout layout;
  for (const auto& [key, part] : *value.as_table()) {
    const std::string name = lower_case(key.str());
    const auto number = parse_whole(text_of(part), name == "row" || name == "plane" ? UINT32_MAX : 64);
    if (!number) return {};
    if (name == "width" && *number <= 8 && std::has_single_bit(*number)) {
      layout.width = static_cast<std::uint8_t>(*number);
    } else if (name == "record" && *number > 0) {
      layout.stride = static_cast<std::uint8_t>(*number);
    } else if (name == "row" || name == "plane") {
      (name == "row" ? layout.row : layout.plane) = *number;
    } else {
      return {};
    }
  }
  return layout;
}

std::string variable_for(std::string_view key) {
  std::string name = "COMPMPI_" + std::string(key);
  for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return name;
}

// A value that a variable could have too.
Settings parse_as_setting(std::string_view key, const Setting& setting, const toml::node& value) {
  Settings settings;
  const bool valid = setting.parse(text_of(value), settings);
  return require(valid ? std::optional(settings) : std::nullopt, key, value, setting.allowed);
}

bool read_condition(const std::string& key, const toml::node& value, Rule& rule) {
  constexpr std::string_view sizes = R"(a size such as 4096, "64K" or "1MiB")";
  const auto add_call = [&](const toml::node& call) {
    rule.calls.push_back(require(
        parse_call(word_of(call)), key, call,
        "send, bcast, allgather, alltoall, gather, scatter, neighbor, allreduce, reduce or reduce_scatter"));
  };
  if (key == "call" && value.is_array() && !value.as_array()->empty()) {
    for (const toml::node& call : *value.as_array()) add_call(call);
  } else if (key == "call") {
    add_call(value);
  } else if (key == "datatype") {
    rule.element =
        require(parse_element(word_of(value)), key, value, "bytes, int16, int32, int64, float or double");
  } else if (key == "min_size" || key == "max_size") {
    (key == "min_size" ? rule.min_bytes : rule.max_bytes) =
        require(parse_size(text_of(value)), key, value, sizes);
  } else if (key == "tag") {
    rule.tag = static_cast<int>(
        require(parse_whole(text_of(value), INT32_MAX), key, value, "a whole number from 0"));
  } else if (key == "communicator") {
    rule.communicator =
        require(parse_lineage(word_of(value)), key, value, "world, or a descendant such as world.0.2");
  } else {
    return false;
  }
  return true;
}

bool read_treatment(const std::string& key, const toml::node& value, Rule& rule) {
  if (key == "codec") {
    rule.codec.emplace(parse_as_setting(key, *setting_named("COMPMPI_CODEC"), value).terms.codec);
  } else if (key == "lossy") {
    rule.loss = parse_as_setting(key, *setting_named("COMPMPI_LOSSY"), value).terms.loss;
  } else if (key == "layout") {
    rule.layout = require(parse_layout(value), key, value,
                          "{ width = 1, 2, 4 or 8, record = 1 to 64, row = N, plane = N }, or some of these");
  } else if (key == "holds") {
    const auto element = parse_element(word_of(value));
    rule.holds =
        require(element && is_float(*element) ? element : std::nullopt, key, value, "float or double");
  } else {
    return false;
  }
  return rule.speaks_of_messages = true;
}

// All ranks must choose the same algorithm, so it may depend only on what they all know.
void read_algorithm(const toml::node& value, Rule& rule) {
  if (rule.calls.empty() || rule.element || rule.tag ||
      std::ranges::count(rule.calls, std::optional<Collective>()) > 0)
    throw Mistake(value.source(),
                  "a rule with an algorithm must name a collective call, and no datatype or tag");
  for (const std::optional<Collective>& call : rule.calls) {
    const Setting& setting = *setting_named(variable_for(collective_names[static_cast<std::size_t>(*call)]));
    rule.algorithm = parse_as_setting("algorithm", setting, value).algorithms[*call];
  }
}

Rule read_rule(const toml::table& table) {
  Rule rule;
  const toml::node* algorithm = nullptr;
  for (const auto& [written, value] : table) {
    const std::string key = lower_case(written.str());
    if (key == "algorithm") {
      algorithm = &value;
    } else if (!read_condition(key, value, rule) && !read_treatment(key, value, rule)) {
      throw Mistake(written.source(),
                    "a rule has no key " + key +
                        "; it has call, datatype, min_size, max_size, tag, communicator, codec, "
                        "layout, lossy, holds and algorithm");
    }
  }
  if (algorithm != nullptr) read_algorithm(*algorithm, rule);
  if (rule.min_bytes > rule.max_bytes)
    throw Mistake(table.source(), "this rule's min_size is above its max_size");
  if (algorithm == nullptr && !rule.speaks_of_messages)
    throw Mistake(table.source(), "this rule gives no codec, layout, lossy, holds or algorithm");
  return rule;
}

Environment read_settings(const toml::table& table) {
  Environment settings;
  for (const auto& [key, value] : table) {
    const std::string name = variable_for(key.str());
    const Setting* setting = setting_named(name);
    if (setting == nullptr || name == "COMPMPI_PROFILE" || name == "COMPMPI_INIT_TIMEOUT")
      throw Mistake(key.source(), std::string(key.str()) + " is not a setting that a profile can give");
    parse_as_setting(key.str(), *setting, value);
    settings[name] = text_of(value);
  }
  return settings;
}

Profile read_profile(const toml::table& file) {
  constexpr std::size_t most_rules = 1000;
  const toml::node* format = file.get("format");
  if (format == nullptr) throw Mistake({{1, 1}}, "a profile must start with format = 1");
  if (parse_number(text_of(*format)) != profile_format)
    throw Mistake(format->source(), "this version of compmpi reads format = 1, not " + text_of(*format));
  Profile profile;
  for (const auto& [key, value] : file) {
    if (key == "settings" && value.is_table()) {
      profile.settings = read_settings(*value.as_table());
    } else if (key == "rule" && value.is_array_of_tables()) {
      if (value.as_array()->size() > most_rules)
        throw Mistake(key.source(), "a profile may have at most 1000 rules");
      for (const toml::node& rule : *value.as_array()) profile.rules.push_back(read_rule(*rule.as_table()));
    } else if (key != "format") {
      throw Mistake(key.source(), "expected format, [settings] or [[rule]], not " + std::string(key.str()));
    }
  }
  return profile;
}

}  // namespace

Profile parse_profile(const std::string& path, std::string_view text) {
  const auto at = [&](unsigned line, std::string_view cause) {
    return std::runtime_error(path + ", line " + std::to_string(line) + ": " + std::string(cause));
  };
  try {
    return read_profile(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw at(error.source().begin.line, error.description());
  } catch (const Mistake& mistake) {
    throw at(mistake.line, mistake.what());
  }
}

std::string to_string(const codecs::Layout& layout) {
  std::ostringstream out;
  out << "{ width = " << unsigned{layout.width} << ", record = " << unsigned{layout.stride};
  if (layout.row != 0) out << ", row = " << layout.row;
  if (layout.plane != 0) out << ", plane = " << layout.plane;
  return out.str() + " }";
}

}  // namespace compmpi::policy
