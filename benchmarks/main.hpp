#pragma once

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace compmpi {

// Calls run(arguments) as an MPI job, at MPI_THREAD_MULTIPLE if BENCHMARK_THREADS is set.
template <class Run>
int run_as_job(int argc, char** argv, Run run) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv,
                  std::getenv("BENCHMARK_THREADS") != nullptr ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  try {
    run(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s: %s\n", argv[0], failure.what());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  return MPI_Finalize();
}

}  // namespace compmpi
