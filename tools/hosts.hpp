#pragma once

#include <string>

#include "policy/settings.hpp"

namespace compmpi::tools {

// As a rank of a job. Rank 0 prints what each host has, and what would stop compression. Returns whether this
// is rank 0.
bool survey_hosts(const std::string& wanted_mpi, const policy::Settings& settings);

}  // namespace compmpi::tools
