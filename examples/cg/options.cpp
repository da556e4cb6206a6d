#include "examples/cg/options.hpp"

#include <CLI/CLI.hpp>
#include <climits>

namespace cg {

std::optional<int> parse(int argc, char** argv, bool speaks, Options& options) {
  CLI::App app("Solves A x = b for a sparse symmetric positive definite A, by conjugate gradients.",
               "compmpi-cg");
  CLI::Option* matrix = app.add_option("MATRIX", options.matrix, "A Matrix Market file");
  app.add_option("--poisson", options.grid, "Instead, a Poisson problem on a grid such as 96x96x48")
      ->excludes(matrix);
  app.add_option("-b,--rhs", options.b, "A Matrix Market file with b (default: all ones)")->needs(matrix);
  app.add_option("-o,--output", options.output, "Write x there, as a Matrix Market file");
  app.add_flag("-p,--pipelined", options.goal.pipelined, "One reduction an iteration, beside the product");
  app.add_option("-t,--tolerance", options.goal.tolerance, "For |b - A x| / |b|")->capture_default_str();
  app.add_option("-m,--max-iterations", options.goal.most_iterations)
      ->capture_default_str()
      ->check(CLI::Range(0, INT_MAX));
  app.add_option("-d,--device", options.device, "host, cuda or hip")->capture_default_str();
  try {
    app.parse(argc, argv);
    if (options.matrix.empty() && options.grid.empty()) throw CLI::RequiredError("MATRIX or --poisson");
    if (!(options.goal.tolerance > 0)) throw CLI::ValidationError("--tolerance", "must be above 0");
  } catch (const CLI::ParseError& outcome) {
    return speaks ? app.exit(outcome) : outcome.get_exit_code();
  }
  if (!options.device.ends_with(".so")) options.device = CLI::detail::to_lower(options.device);
  return {};
}

}  // namespace cg
