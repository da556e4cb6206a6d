// A profiling tool of the usual kind: it defines MPI_X and calls PMPI_X.
#include <mpi.h>

#include <cstdio>

extern "C" int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  std::printf("profiled %d\n", count);
  return PMPI_Send(buffer, count, type, to, tag, comm);
}
