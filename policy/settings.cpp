#include "policy/settings.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>
#include <numeric>

#include "codecs/float_scope.hpp"
#include "policy/mvapich.hpp"
#include "policy/profile.hpp"
#include "policy/values.hpp"

namespace compmpi::policy {
namespace {

constexpr std::string_view prefix = "COMPMPI_";
// No shell can set these.
const char* const profile_text = "COMPMPI_PROFILE text";
const char* const profile_failure = "COMPMPI_PROFILE failure";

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
  return std::ranges::min_element(all_settings(), {}, distance)->name;
}

void add_variable(Environment& environment, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  const std::string_view name = entry.substr(0, equals);
  if (equals != std::string_view::npos && (name.starts_with(prefix) || setting_named(name) != nullptr))
    environment.emplace(name, entry.substr(equals + 1));
}

bool script_covers(const MvapichSettings& script, std::optional<Collective> collective) {
  return collective ? script.algorithms[*collective].has_value() : script.point_to_point;
}

bool script_covers_anything(const MvapichSettings& script) {
  return script.point_to_point ||
         std::ranges::any_of(script.algorithms, [](const auto& algorithm) { return algorithm.has_value(); });
}

// The environment wins over a profile's settings.
std::string take_in_profile(Environment& environment, Settings& settings) {
  if (const auto failure = environment.extract(profile_failure)) return failure.mapped();
  const auto text = environment.extract(profile_text);
  if (!text) return {};
  try {
    Profile profile = parse_profile(std::string(value_of(environment, profile_variable)), text.mapped());
    for (const auto& [name, value] : profile.settings) {
      if (value_of(environment, name).empty()) environment[name] = value;
    }
    settings.rules = std::move(profile.rules);
  } catch (const std::runtime_error& mistake) {
    return mistake.what();
  }
  return {};
}

Terms under(const Rule& rule, Terms terms) {
  terms.loss = rule.loss.value_or(terms.loss);
  terms.codec = rule.codec.value_or(terms.codec);
  terms.guided = rule.codec && terms.codec;
  terms.layout = rule.layout;
  return terms;
}

bool uses_zfp(const Terms& terms) {
  return terms.codec == codecs::CodecId::zfp || terms.loss.mode == codecs::Loss::Mode::rate;
}

}  // namespace

const Rule* Settings::rule_for(const Traffic& traffic) const {
  const auto found = std::ranges::find_if(
      rules, [&](const Rule& rule) { return rule.speaks_of_messages && rule.matches(traffic); });
  return found != rules.end() ? &*found : nullptr;
}

std::optional<Algorithm> Settings::algorithm_for(Collective collective, Lineage communicator,
                                                 std::optional<std::size_t> bytes) const {
  const auto found = std::ranges::find_if(rules, [&](const Rule& rule) {
    return rule.algorithm && (bytes || !rule.has_sizes()) &&
           rule.matches({collective, {}, bytes.value_or(0), communicator});
  });
  return found != rules.end() ? found->algorithm : algorithms[collective];
}

Terms Settings::terms_for(std::optional<Collective> collective, codecs::Element element, std::size_t bytes,
                          const Rule* rule) const {
  const bool scripted = script_covers(mvapich, collective) && is_float(element) &&
                        mvapich.element.value_or(element) == element &&
                        (collective || bytes >= mvapich.threshold);
  const Terms& general = scripted ? mvapich.terms : terms;
  return rule != nullptr ? under(*rule, general) : general;
}

bool Settings::may_force(std::optional<Collective> collective) const {
  return terms.force || (mvapich.terms.force && script_covers(mvapich, collective));
}

bool Settings::may_force_anything() const {
  return terms.force || (mvapich.terms.force && script_covers_anything(mvapich));
}

bool Settings::may_use_zfp() const {
  return uses_zfp(terms) || (uses_zfp(mvapich.terms) && script_covers_anything(mvapich)) ||
         std::ranges::any_of(rules, [this](const Rule& rule) { return uses_zfp(under(rule, terms)); });
}

bool Settings::allows_no_codec() const {
  const auto is_none = [](const Terms& some) { return some.codec == codecs::CodecId::none; };
  return is_none(terms) &&
         std::ranges::all_of(rules, [&](const Rule& rule) { return is_none(under(rule, terms)); });
}

void add_profile_text(Environment& environment) {
  const std::string path(value_of(environment, profile_variable));
  if (path.empty() || parse_switch(path)) return;
  std::string text(MiB + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), std::ssize(text));
  const std::string cause = file.bad() || !file.is_open() ? std::strerror(errno) : "";
  text.resize(file.gcount());
  const std::string problem = !cause.empty()                         ? cause
                              : text.size() > MiB                    ? "it is larger than 1 MiB"
                              : text.find('\0') != std::string::npos ? "it is not UTF-8 text"
                                                                     : "";
  if (problem.empty()) {
    environment[profile_text] = text;
  } else {
    environment[profile_failure] = "COMPMPI_PROFILE=" + path + " cannot be read: " + problem;
  }
}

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

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found != environment.end() ? trimmed(found->second) : "";
}

ParsedSettings parse_settings(Environment environment) {
  const FloatScope scope;
  ParsedSettings parsed;
  for (const Setting& setting : all_settings()) setting.parse(setting.default_value, parsed.settings);
  parsed.error = take_in_profile(environment, parsed.settings);
  const bool scripted = parse_switch(value_of(environment, mvapich::main_switch)) == true;
  for (const auto& [name, text] : environment) {
    const std::string_view value = trimmed(text);
    if (value.empty() || (name.starts_with(mvapich::prefix) && name != mvapich::main_switch && !scripted))
      continue;
    const Setting* setting = setting_named(name);
    if (setting == nullptr) {
      parsed.warnings.push_back(name + " is not a setting; did you mean " + std::string(nearest_name(name)) +
                                "?");
    } else if (!setting->parse(value, parsed.settings) && parsed.error.empty()) {
      parsed.error =
          name + "=" + std::string(value) + " is not valid; allowed: " + std::string(setting->allowed);
    }
  }
  if (parsed.error.empty()) parsed.error = mvapich::apply(environment, parsed.settings);
  return parsed;
}

}  // namespace compmpi::policy
