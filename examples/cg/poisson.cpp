#include <array>
#include <climits>
#include <cmath>
#include <sstream>

#include "examples/cg/problem.hpp"

namespace cg {

Problem poisson(const std::string& grid, Share share) {
  std::array<double, 3> sides{};
  std::array<int, 3> size{};
  std::istringstream in(grid);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    char times = 'x';
    if (axis > 0) in >> times;
    if (!(in >> size[axis]) || size[axis] < 1 || std::tolower(times) != 'x' || (axis == 2 && in >> times))
      throw std::runtime_error("--poisson " + grid + " is not three sizes such as 96x96x48");
    sides[axis] = size[axis];
  }
  if (sides[0] * sides[1] * sides[2] > INT_MAX / 2)
    throw std::runtime_error("--poisson " + grid + " has more than 2^30 points");

  const std::array<int, 3> stride = {1, size[0], size[0] * size[1]};
  const std::array<double, 3> centre = {30.3 / 96, 55.7 / 96, 17.2 / 48};
  const std::array<double, 3> scale = {96, 96, 48};
  Problem problem{stride[2] * size[2]};
  problem.entries.reserve(7 * static_cast<std::size_t>(share.end(problem.rows) - share.begin(problem.rows)));
  for (int row = share.begin(problem.rows); row < share.end(problem.rows); ++row) {
    problem.entries.push_back({row, row, 6});
    double distance_squared = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const int place = row / stride[axis] % size[axis];
      if (place > 0) problem.entries.push_back({row, row - stride[axis], -1});
      if (place + 1 < size[axis]) problem.entries.push_back({row, row + stride[axis], -1});
      distance_squared += std::pow((place / sides[axis] - centre[axis]) * scale[axis], 2);
    }
    problem.b.push_back(std::exp(-distance_squared / 200));
  }
  return problem;
}

}  // namespace cg
