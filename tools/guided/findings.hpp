// What a report says, whether as text or as a page.
#pragma once

#include "tools/commands.hpp"
#include "trace/file.hpp"

namespace compmpi::tools {

struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;  // the heading first
  std::vector<double> shares;                  // of the largest, for each later row; or none
};

// Bytes from rank to rank. In a large job, each row and column stands for several.
struct Matrix {
  int ranks_in_cell = 1;
  int side = 0;
  std::vector<double> bytes;

  double& at(std::int64_t from, std::int64_t to) {
    return bytes[from / ranks_in_cell * side + to / ranks_in_cell];
  }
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
