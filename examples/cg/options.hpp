#pragma once

#include <optional>

#include "examples/cg/solve.hpp"

namespace cg {

struct Options {
  std::string matrix;
  std::string grid;
  std::string b;
  std::string output;
  std::string device = "host";
  Goal goal;
};

// Returns an exit status if there is nothing to solve. Only a rank that `speaks` prints help or mistakes.
std::optional<int> parse(int argc, char** argv, bool speaks, Options& options);

}  // namespace cg
