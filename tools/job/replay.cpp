#include <malloc.h>

#include <cstdio>

#include "tools/job/entries.hpp"
#include "tools/job/player.hpp"

namespace {

using namespace compmpi;

void replay(const std::string& path, int rank) {
  const trace::Calls calls(path, rank);
  const trace::Summary& summary = calls.summary();
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != summary.ranks)
    throw std::runtime_error(path + " needs " + std::to_string(summary.ranks) + " ranks, not " +
                             std::to_string(ranks));
  if (summary.threads)
    throw std::runtime_error("in " + path +
                             ", threads made calls at the same time, which in one order could hang");

  static tools::Player player(calls, rank);  // MPI_Finalize may still use its buffers
  calls.for_each([](const trace::Event& event, const trace::Pattern&) { player.rehearse(event); });
  MPI_Barrier(MPI_COMM_WORLD);
  const std::int64_t start_ns = policy::steady_ns();
  std::int64_t returned_ns = start_ns;
  calls.for_each([&](const trace::Event& event, const trace::Pattern& pattern) {
    // The program computed meanwhile, and so kept its core busy.
    while (static_cast<float>(policy::steady_ns() - returned_ns) < pattern.before_ns) {
    }
    player.play(event);
    returned_ns = policy::steady_ns();
  });
  player.finish();
  if (rank == 0) {
    std::printf("seconds: %.6f\nrecorded seconds: %.6f\n",
                1e-9 * static_cast<double>(policy::steady_ns() - start_ns), summary.seconds / ranks);
  }
}

}  // namespace

void compmpi_replay(const char* trace_path) {
  // Programs reuse their buffers, and fresh pages would take longer than the messages.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    replay(trace_path, rank);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "compmpi: error: %s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Finalize();
}
