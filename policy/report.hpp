// COMPMPI_REPORT's two forms, from the statistics of all ranks added up.
#pragma once

#include <string>

#include "policy/statistics.hpp"

namespace compmpi::policy {

std::string report_table(const Statistics& job, int ranks);
std::string report_json(const Statistics& job, int ranks);

}  // namespace compmpi::policy
