// One rank's rows of a system A x = b, and where they come from.
#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string>
#include <vector>

namespace cg {

// Consecutive rows for each rank, as evenly as possible.
struct Share {
  int rank;
  int ranks;

  int first_row(int rows, int of_rank) const {
    return of_rank * (rows / ranks) + std::min(of_rank, rows % ranks);
  }
  int begin(int rows) const { return first_row(rows, rank); }
  int end(int rows) const { return first_row(rows, rank + 1); }
};

struct Entry {
  int row;
  int column;
  double value;
};

struct Problem {
  int rows;                    // of the whole matrix
  std::vector<Entry> entries;  // in any order; those in the same place add up
  std::vector<double> b;
};

// `grid` is like 96x96x48. The seven-point Laplacian, with a Gaussian source.
Problem poisson(const std::string& grid, Share share);

// b is all ones if it has no path.
Problem read_problem(const std::string& matrix_path, const std::string& b_path, Share share);

void write_vector(std::ostream& out, std::span<const double> values);

}  // namespace cg
