// Runs random programs and prints a digest of each, which must not depend on whether compmpi is loaded.
//
//   random FIRST_SEED PROGRAMS THREADS
#include <cstdio>
#include <thread>

#include "tests/random/program.hpp"

int main(int argc, char** argv) {
  using namespace compmpi;
  if (argc != 4) return EXIT_FAILURE;
  const std::uint64_t first = std::stoull(argv[1]);
  std::vector<std::uint64_t> digests(std::stoul(argv[2]));
  const int threads = std::stoi(argv[3]);
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  constexpr int buffer_bytes = 256 << 20;
  const auto for_buffered_sends =
      std::make_unique_for_overwrite<char[]>(buffer_bytes);  // NOLINT(modernize-avoid-c-arrays)
  MPI_Buffer_attach(for_buffered_sends.get(), buffer_bytes);

  const auto run_share = [&](int thread, MPI_Comm comm) {
    for (std::size_t i = thread; i < digests.size(); i += threads) {
      digests[i] = hash_of(rank, test::Program(first + i, comm).run());
      MPI_Barrier(comm);  // the next program uses the same tags
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) {
      MPI_Comm own = MPI_COMM_NULL;
      MPI_Comm_dup(MPI_COMM_WORLD, &own);
      others.emplace_back([=]() mutable { run_share(thread, own), MPI_Comm_free(&own); });
    }
    run_share(0, MPI_COMM_WORLD);
  }
  for (std::size_t i = 0; i < digests.size(); ++i) {
    std::uint64_t all = 0;
    MPI_Reduce(&digests[i], &all, 1, MPI_UINT64_T, MPI_BXOR, 0, MPI_COMM_WORLD);
    if (rank == 0) std::printf("%lu %016lx\n", first + i, all);
  }
  void* buffer = nullptr;
  MPI_Buffer_detach(&buffer, &provided);
  MPI_Finalize();
}
