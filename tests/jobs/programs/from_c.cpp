// Lets a Fortran program wait for a request that was made in C.
#include <mpi.h>

extern "C" MPI_Fint irecv_in_c(double* buffer, int count) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(buffer, count, MPI_DOUBLE, 0, 3, MPI_COMM_WORLD, &request);
  return MPI_Request_c2f(request);
}
