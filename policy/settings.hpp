// The COMPMPI_* settings. One table in settings.cpp gives each its name, default, parser and help.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/codec.hpp"

namespace compmpi::policy {

struct Settings {
  bool enable = false;
  codecs::Loss loss;
  bool reorder = false;
  std::optional<codecs::CodecId> codec;  // none: the policy chooses
  bool force = false;
  std::optional<std::size_t> min_size;
  std::size_t memory = 0;
  double init_timeout_seconds = 0;
  bool report = false;
  std::string report_path;  // empty: a table on standard error

  std::size_t head_bytes = 0;
  std::optional<std::size_t> chunk_bytes;
  double linger_seconds = 0;

  // Only a message longer than its head can be replaced by one.
  std::size_t smallest_considered() const { return std::max(min_size.value_or(4 * KiB), head_bytes + 1); }
  bool may_use_zfp() const { return codec == codecs::CodecId::zfp || loss.mode == codecs::Loss::Mode::rate; }
};

struct Setting {
  std::string_view name;
  std::string_view default_value;
  std::string_view allowed;
  std::string_view help;
  bool (*parse)(std::string_view value, Settings& settings);
};

std::span<const Setting> all_settings();

// The COMPMPI_* variables of a process, by name.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();
std::string pack(const Environment& environment);
Environment unpack(std::string_view packed);

struct ParsedSettings {
  Settings settings;  // a bad value leaves its default
  std::string error;  // about the first bad value
  std::vector<std::string> warnings;
};

ParsedSettings parse_settings(const Environment& environment);

}  // namespace compmpi::policy
