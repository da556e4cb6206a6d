// What the commands that read a trace share.
#pragma once

#include "tools/commands.hpp"
#include "trace/summary.hpp"

namespace compmpi::tools {

double rate_for(const TraceOptions& options, const trace::Summary& summary);

// To the output file, or else standard output.
void deliver(const TraceOptions& options, const std::string& text);

// A name from the job, with nothing in it that a terminal or a comment would act on.
std::string printable(std::string name);

std::string format_number(double value, int decimals = 2);
std::string format_seconds(double seconds);
std::string describe(const trace::StreamKey& key);

}  // namespace compmpi::tools
