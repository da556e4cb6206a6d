// compmpi-cg: solves a sparse symmetric positive definite system. docs/solver.md describes it.
#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>

#include "examples/cg/mpi_network.hpp"
#include "examples/cg/options.hpp"

namespace {

using namespace cg;

// Ends the job with this status, once its cause has been printed.
struct Exit {
  int status;
};

// If `work` throws on any rank, the lowest of them says why and all leave.
template <class Work>
void together(Share share, Work work) {
  std::string failure;
  try {
    work();
  } catch (const std::bad_alloc&) {
    failure = "there is not enough memory";
  } catch (const std::exception& cause) {
    failure = cause.what();
  }
  int first = failure.empty() ? share.ranks : share.rank;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (first == share.rank) std::cerr << "compmpi-cg: error: " + failure + '\n';
  if (first < share.ranks) throw Exit{EXIT_FAILURE};
}

Solve* load_solver(const std::string& device) {
  if (device == "host") return solve_on_host;
  const std::filesystem::path beside = std::filesystem::canonical("/proc/self/exe").parent_path();
  const std::filesystem::path path =
      device.ends_with(".so") ? std::filesystem::path(device) : beside / ("cg-" + device + ".so");
  if (!exists(path)) throw std::runtime_error("this build has no solver for " + device);
  void* module = dlopen(path.c_str(), RTLD_NOW);
  void* solve = module != nullptr ? dlsym(module, "compmpi_cg_solver") : nullptr;
  if (solve == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<decltype(&compmpi_cg_solver)>(solve)();
}

int rank_in_node() {
  MPI_Comm node = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_free(&node);
  return rank;
}

std::vector<double> gather(const Block& block, const Solution& solution, int rows, Share share) {
  std::vector<double> own;
  own.reserve(block.place_of.size());
  for (const int place : block.place_of) own.push_back(solution.x[place]);
  std::vector<int> starts;
  std::vector<int> counts;
  for (int rank = 0; rank < share.ranks; ++rank) {
    starts.push_back(share.first_row(rows, rank));
    counts.push_back(share.first_row(rows, rank + 1) - starts.back());
  }
  std::vector<double> all(share.rank == 0 ? rows : 0);
  // As integers, which nothing may round.
  MPI_Gatherv(own.data(), counts[share.rank], MPI_UINT64_T, all.data(), counts.data(), starts.data(),
              MPI_UINT64_T, 0, MPI_COMM_WORLD);
  return all;
}

void check(const Solution& solution) {
  switch (solution.verdict) {
    case Solution::Verdict::converged:
      return;
    case Solution::Verdict::indefinite:
      throw std::runtime_error("the matrix is not positive definite");
    case Solution::Verdict::stalled:
      throw std::runtime_error("no convergence: the residual has stopped falling");
    case Solution::Verdict::out_of_iterations:
      throw std::runtime_error("no convergence in " + std::to_string(solution.iterations) +
                               " iterations (--max-iterations)");
  }
}

void run(const Options& options, Share share) {
  Solve* solve = nullptr;
  std::optional<Block> block;
  int rows = 0;
  const auto check_output = [&](const std::ofstream& file) {
    if (!file) throw std::runtime_error("cannot write " + options.output + ": " + std::strerror(errno));
  };
  together(share, [&] {
    solve = load_solver(options.device);
    Problem problem = options.matrix.empty() ? poisson(options.grid, share)
                                             : read_problem(options.matrix, options.b, share);
    rows = problem.rows;
    block.emplace(std::move(problem), share, solve == solve_on_host ? host_slice_rows : device_slice_rows);
    if (share.rank > 0 || options.output.empty()) return;
    const bool is_new = !std::filesystem::exists(options.output);
    check_output(std::ofstream(options.output, std::ios::app));  // before the time is spent
    if (is_new) std::filesystem::remove(options.output);
  });
  MpiNetwork network(block->ghosts, rows, share);
  const Solution solution = solve(*block, network, options.goal, rank_in_node());
  if (share.rank == 0) {
    std::cout << "iterations: " << solution.iterations << "\nseconds: " << solution.seconds
              << "\nresidual: " << solution.residual << '\n'
              << std::flush;
  }
  together(share, [&] { check(solution); });
  if (options.output.empty()) return;
  const std::vector<double> x = gather(*block, solution, rows, share);
  together(share, [&] {
    if (share.rank > 0) return;
    std::ofstream file(options.output);
    write_vector(file, x);
    file.close();
    check_output(file);
  });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Share share{};
  MPI_Comm_rank(MPI_COMM_WORLD, &share.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &share.ranks);
  int status = EXIT_SUCCESS;
  try {
    Options options;
    if (const std::optional<int> early = parse(argc, argv, share.rank == 0, options)) throw Exit{*early};
    run(options, share);
  } catch (const Exit& exit) {
    status = exit.status;
  } catch (const std::exception& failure) {  // on this rank alone, while the others wait for it
    std::cerr << std::string("compmpi-cg: error: ") + failure.what() + '\n';
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Finalize();
  return status;
}
