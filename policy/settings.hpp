// The settings. One table in settings.cpp gives each its name, default, parser and help.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/codec.hpp"
#include "policy/rule.hpp"

namespace compmpi::policy {

// What the user allows, and demands, for one message.
struct Terms {
  codecs::Loss loss;
  std::optional<codecs::CodecId> codec;  // none: the policy chooses
  bool force = false;
  bool guided = false;  // a profile has named the codec, so the message gets it without any weighing
  std::optional<codecs::Layout> layout;
};

// What an MVAPICH-Plus job script asks for: see mvapich.hpp.
struct MvapichSettings {
  bool enable = false;
  double rate = 0;
  std::optional<codecs::Element> element;  // none: float and double
  bool point_to_point = false;
  std::size_t threshold = 0;
  std::size_t buffer_bytes = 0;
  std::size_t buffers = 0;
  std::size_t streams = 0;
  PerCollective<std::optional<Algorithm>> algorithms;
  Terms terms;  // of the traffic that it switches on
};

struct Settings {
  bool enable = false;
  Terms terms;
  bool reorder = false;
  std::optional<std::size_t> min_size;
  std::size_t memory = 0;
  double init_timeout_seconds = 0;
  bool report = false;
  std::string report_path;                             // empty: a table on standard error
  PerCollective<std::optional<Algorithm>> algorithms;  // none: chosen as the job runs
  MvapichSettings mvapich;
  std::string trace_path;  // empty: none is recorded
  std::vector<Rule> rules;

  std::size_t head_bytes = 0;
  std::optional<std::size_t> chunk_bytes;
  double linger_seconds = 0;
  std::optional<double> link_ns_per_byte;  // in place of the first look
  std::string gpu_plugin;                  // in place of CUDA's
  std::string nodes;                       // a digit for each rank, repeated; empty: as the MPI library says

  // The first rule for such messages, or null.
  const Rule* rule_for(const Traffic& traffic) const;

  // All ranks have the same rules. 0 stands for none.
  std::uint16_t number_of(const Rule* rule) const {
    return rule != nullptr ? static_cast<std::uint16_t>(rule - rules.data() + 1) : 0;
  }
  const Rule* rule_numbered(std::uint16_t number) const {
    return number > 0 && number <= rules.size() ? &rules[number - 1] : nullptr;
  }

  // Without `bytes`, where the ranks do not all know them, rules for some sizes do not apply.
  std::optional<Algorithm> algorithm_for(Collective collective, Lineage communicator,
                                         std::optional<std::size_t> bytes) const;

  // Without a collective, these speak of point-to-point messages.
  Terms terms_for(std::optional<Collective> collective, codecs::Element element, std::size_t bytes,
                  const Rule* rule = nullptr) const;
  bool may_force(std::optional<Collective> collective) const;

  bool may_force_anything() const;
  bool may_use_zfp() const;
  bool allows_no_codec() const;

  // Only a message longer than its head can be replaced by one.
  std::size_t smallest_considered() const { return std::max(min_size.value_or(4 * KiB), head_bytes + 1); }
};

struct Setting {
  std::string_view name;
  std::string_view default_value;
  std::string_view allowed;
  std::string_view help;
  bool (*parse)(std::string_view value, Settings& settings);
};

constexpr std::string_view profile_variable = "COMPMPI_PROFILE";

std::span<const Setting> all_settings();
const Setting* setting_named(std::string_view name);  // null if there is none

// The variables of a process that are meant for us, by name.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();
// Adds the text of the profile that it names, so that only one rank need have the file.
void add_profile_text(Environment& environment);
std::string pack(const Environment& environment);
Environment unpack(std::string_view packed);

// Without outer spaces; empty if the variable is not set.
std::string_view value_of(const Environment& environment, std::string_view name);

struct ParsedSettings {
  Settings settings;  // a bad value leaves its default
  std::string error;  // about the first bad value
  std::vector<std::string> warnings;
};

ParsedSettings parse_settings(Environment environment);

}  // namespace compmpi::policy
