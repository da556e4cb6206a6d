#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace compmpi::tools {

// Bytes from rank to rank. In a large job, each row and column stands for several.
struct Matrix {
  int ranks_in_cell = 1;
  int side = 0;
  std::vector<double> bytes;

  double& at(std::int64_t from, std::int64_t to) {
    return bytes[from / ranks_in_cell * side + to / ranks_in_cell];
  }
};

Matrix traffic_in(const std::string& trace_path, int ranks);

}  // namespace compmpi::tools
