// One rank's rows, laid out for fast products.
#pragma once

#include "examples/cg/problem.hpp"

namespace cg {

// Vectors are in the block's own order, and padded with zeros to whole slices.
struct Block {
  // Throws if the diagonal is not positive.
  Block(Problem problem, Share share, int slice_rows);

  std::vector<int> place_of;  // by row, from this rank's first
  std::vector<double> inverse_diagonal;
  std::vector<double> b;

  // The entries whose columns are this rank's too. A slice holds the first entry of each of its rows, then
  // the second, and so on, so that rows are summed side by side.
  std::vector<std::int64_t> slice_starts = {0};
  std::vector<int> distances;  // from the place of the slice's first row to that of the column
  std::vector<double> values;

  // The others, by row. Their columns index `ghosts`.
  std::vector<int> ghosts;  // ascending rows of other ranks
  std::vector<int> border_places;
  std::vector<std::int64_t> border_starts = {0};
  std::vector<int> border_columns;
  std::vector<double> border_values;
};

}  // namespace cg
