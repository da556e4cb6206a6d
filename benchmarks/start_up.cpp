// Times the start and the end of a job that does one barrier. Prints "Init_Finalize 0 MICROSECONDS".
#include <mpi.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  if (rank == 0) std::printf("Init_Finalize 0 %.0f\n", taken.count());
}
