#include "policy/settings.hpp"

#include <unistd.h>

#include <numeric>

#include "codecs/float_scope.hpp"
#include "policy/values.hpp"

namespace compmpi::policy {
namespace {

constexpr std::string_view prefix = "COMPMPI_";

template <class To, class From>
bool assign(To& to, const std::optional<From>& from) {
  if (from) to = *from;
  return from.has_value();
}

// `word` leaves the choice to us.
template <class T>
bool assign_unless(std::string_view word, std::string_view value, std::optional<T>& to,
                   const std::optional<T>& from) {
  if (lower_case(value) != word) return assign(to, from);
  to.reset();
  return true;
}

template <class T>
std::optional<T> between(std::optional<T> value, T low, T high) {
  return value && *value >= low && *value <= high ? value : std::nullopt;
}

std::optional<std::size_t> whole_units(std::optional<std::size_t> size, std::size_t unit, std::size_t most) {
  return size && *size % unit == 0 ? between(size, unit, most) : std::nullopt;
}

bool parse_report(std::string_view value, Settings& settings) {
  const std::optional<bool> on = parse_switch(value);
  settings.report = on.value_or(true);
  settings.report_path = on ? "" : value;
  return true;
}

constexpr Setting collective(std::string_view name) {
  return {name, "auto", "auto or native", "This collective's algorithm. Both values mean the MPI library's.",
          [](std::string_view value, Settings&) {
            return lower_case(value) == "auto" || lower_case(value) == "native";
          }};
}

// Ignoring these could lose what a profile wants kept exact, or a run that was meant to be recorded.
constexpr Setting guided_mode(std::string_view name) {
  return {name, "off", "off (this version has no guided mode)", "Reserved.",
          [](std::string_view value, Settings&) { return parse_switch(value) == false; }};
}

constexpr std::array table = {
    Setting{"COMPMPI_ENABLE", "1", "0 or 1", "0: forward every call.",
            [](std::string_view value, Settings& s) { return assign(s.enable, parse_switch(value)); }},
    Setting{"COMPMPI_LOSSY", "off",
            "off, abs:BOUND (above 0), rel:BOUND (between 0 and 1), bits:N (1 to 52) or rate:N (1 to 64)",
            "The error allowed in large floating-point messages.",
            [](std::string_view value, Settings& s) { return assign(s.loss, parse_loss(value)); }},
    Setting{"COMPMPI_CODEC", "auto", "auto, none, exact, bounded, lz4, zstd or zfp",
            "The one codec to consider. Never turns loss on.",
            [](std::string_view value, Settings& s) {
              return assign_unless("auto", value, s.codec, parse_codec(value));
            }},
    Setting{"COMPMPI_FORCE", "0", "0 or 1",
            "1: compress every eligible message, on one node too, whether or not it pays.",
            [](std::string_view value, Settings& s) { return assign(s.force, parse_switch(value)); }},
    Setting{"COMPMPI_MIN_SIZE", "measured", "measured, or a size such as 4096, 64K or 1MiB",
            "The smallest message to consider. measured: from 4 KiB, wherever it pays.",
            [](std::string_view value, Settings& s) {
              return assign_unless("measured", value, s.min_size, parse_size(value));
            }},
    Setting{"COMPMPI_MEMORY", "64M", "a size such as 512K, 64M or 1GiB",
            "What a rank may hold in buffers, beyond one message in flight per thread.",
            [](std::string_view value, Settings& s) { return assign(s.memory, parse_size(value)); }},
    Setting{"COMPMPI_REPORT", "off", "0, 1 or a path",
            "1: a table on rank 0's standard error at the end. A path: the same as JSON.", parse_report},
    Setting{"COMPMPI_INIT_TIMEOUT", "120", "a number of seconds above 0",
            "How long MPI_Init waits for ranks that may lack the library. Each rank reads its own.",
            [](std::string_view value, Settings& s) {
              return assign(s.init_timeout_seconds, between(parse_number(value), 1e-9, 1e9));
            }},
    Setting{"COMPMPI_REORDER", "0", "0 or 1",
            "1: allow another order in floating-point reductions. This version never reorders.",
            [](std::string_view value, Settings& s) { return assign(s.reorder, parse_switch(value)); }},
    collective("COMPMPI_BCAST"),
    collective("COMPMPI_ALLGATHER"),
    collective("COMPMPI_ALLTOALL"),
    collective("COMPMPI_GATHER"),
    collective("COMPMPI_SCATTER"),
    collective("COMPMPI_ALLREDUCE"),
    collective("COMPMPI_REDUCE"),
    collective("COMPMPI_REDUCE_SCATTER"),
    guided_mode("COMPMPI_TRACE"),
    guided_mode("COMPMPI_PROFILE"),
    Setting{"COMPMPI_TEST_HEAD", "1184", "a multiple of 32 from 64 to 8K", "For tests: the length of a head.",
            [](std::string_view value, Settings& s) {
              return assign(s.head_bytes,
                            between<std::size_t>(whole_units(parse_size(value), 32, 8 * KiB), 64, 8 * KiB));
            }},
    Setting{"COMPMPI_TEST_CHUNK", "auto", "auto, or a multiple of 64 up to 64M",
            "For tests: the bytes of a message that go into one chunk.",
            [](std::string_view value, Settings& s) {
              return assign_unless("auto", value, s.chunk_bytes,
                                   whole_units(parse_size(value), 64, 64 * MiB));
            }},
    Setting{"COMPMPI_TEST_LINGER", "0.02", "a number of seconds",
            "For tests: how long a send waits for a receiver that has stalled.",
            [](std::string_view value, Settings& s) {
              return assign(s.linger_seconds, between(parse_number(value), 0.0, 1e6));
            }},
};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string_view nearest_name(std::string_view name) {
  const auto distance = [&](const Setting& setting) {
    return edit_distance(lower_case(name), lower_case(setting.name));
  };
  return std::ranges::min_element(table, {}, distance)->name;
}

void add_variable(Environment& environment, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  if (entry.starts_with(prefix) && equals != std::string_view::npos) {
    environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
}

}  // namespace

std::span<const Setting> all_settings() { return table; }

Environment process_environment() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    add_variable(environment, *entry);
  return environment;
}

std::string pack(const Environment& environment) {
  std::string packed;
  for (const auto& [name, value] : environment) packed.append(name).append("=").append(value).push_back('\0');
  return packed;
}

Environment unpack(std::string_view packed) {
  Environment environment;
  for (std::size_t end = 0; (end = packed.find('\0')) != std::string_view::npos;
       packed.remove_prefix(end + 1)) {
    add_variable(environment, packed.substr(0, end));
  }
  return environment;
}

ParsedSettings parse_settings(const Environment& environment) {
  const FloatScope scope;
  ParsedSettings parsed;
  for (const Setting& setting : table) setting.parse(setting.default_value, parsed.settings);
  for (const auto& [name, text] : environment) {
    const std::string_view value = trimmed(text);
    if (value.empty()) continue;
    const auto* setting = std::find_if(table.begin(), table.end(),
                                       [&key = name](const Setting& row) { return row.name == key; });
    if (setting == table.end()) {
      parsed.warnings.push_back(name + " is not a setting; did you mean " + std::string(nearest_name(name)) +
                                "?");
    } else if (!setting->parse(value, parsed.settings) && parsed.error.empty()) {
      parsed.error =
          name + "=" + std::string(value) + " is not valid; allowed: " + std::string(setting->allowed);
    }
  }
  return parsed;
}

}  // namespace compmpi::policy
