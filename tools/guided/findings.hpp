// What a report says, whether as text or as a page.
#pragma once

#include "tools/commands.hpp"
#include "tools/guided/traffic.hpp"
#include "trace/file.hpp"

namespace compmpi::tools {

struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;  // the heading first
  std::vector<double> shares;                  // of the largest, for each later row; or none
};

struct Findings {
  explicit Findings(const TraceOptions& options);

  trace::TraceFile file;
  double ns_per_byte;
  std::vector<std::string> recommendation;
  std::vector<std::pair<std::string, std::string>> facts;
  Matrix matrix;
  Table times;
  Table streams;
  Table calls;
};

std::string page_of(const Findings& findings);

}  // namespace compmpi::tools
