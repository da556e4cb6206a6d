// Reads a profile: job-wide settings, and rules.
#pragma once

#include "policy/settings.hpp"

namespace compmpi::policy {

constexpr int profile_format = 1;

struct Profile {
  Environment settings;  // as variables
  std::vector<Rule> rules;
};

// Throws std::runtime_error, which names the file, the line and the cause.
Profile parse_profile(const std::string& path, std::string_view text);

// As a rule gives it.
std::string to_string(const codecs::Layout& layout);

}  // namespace compmpi::policy
