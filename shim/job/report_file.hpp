// Where COMPMPI_REPORT goes.
#pragma once

#include <string>

#include "shim/transfer/channel.hpp"

namespace compmpi::job {

// Makes the path absolute. Returns why a report cannot be written there, before the job has run; else
// nothing.
std::string settle_report_path(std::string& path);

// Collective.
void write_report(const transfer::Channel& channel);

}  // namespace compmpi::job
