// COMPMPI_REPORT's two forms, from the statistics of all ranks added up.
#pragma once

#include <optional>
#include <string>

#include "policy/statistics.hpp"

namespace compmpi::policy {

// What MPI_Init settled.
struct Setup {
  int ranks;
  std::optional<double> link_ns_per_byte;  // at the first look
  std::size_t smallest_bytes;              // that is considered
};

std::string report_table(const Statistics& job, const Setup& setup);
std::string report_json(const Statistics& job, const Setup& setup);

}  // namespace compmpi::policy
