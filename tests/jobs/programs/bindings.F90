! Three large messages and a large reduction through one of the Fortran bindings, which BINDING selects: 77, 90 or 8.
program bindings
  use, intrinsic :: iso_c_binding
#if BINDING == 8
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  interface
    integer(c_int) function irecv_in_c(buffer, count) bind(c)
      import :: c_int, c_double
      real(c_double) :: buffer(*)
      integer(c_int), value :: count
    end function
  end interface
#if BINDING == 8
#define HANDLE(request) request%MPI_VAL
  type(MPI_Request) :: request
  type(MPI_Status) :: status
#else
#define HANDLE(request) request
  integer :: request, status(MPI_STATUS_SIZE)
#endif
  integer, parameter :: n = 60000
  double precision, volatile :: values(2 * n)
  double precision :: expected(2 * n)
  integer :: rank, error, i, count, wrong(1), sums(n)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  expected = [(dble(i / 5), i = 1, 2 * n)]
  wrong = 0
  if (rank == 0) then
    call MPI_Send(expected(1:2 * n:2), n, MPI_DOUBLE_PRECISION, 1, 1, MPI_COMM_WORLD, error)
    call MPI_Isend(expected, n, MPI_DOUBLE_PRECISION, 1, 2, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Send(expected, 2 * n, MPI_DOUBLE_PRECISION, 1, 3, MPI_COMM_WORLD, error)
  else
    values = -1
    call MPI_Recv(values(1:2 * n:2), n, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    if (any(values(1:2 * n:2) /= expected(1:2 * n:2)) .or. any(values(2:2 * n:2) /= -1)) wrong = wrong + 1

    call MPI_Probe(0, 2, MPI_COMM_WORLD, status, error)
    call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
    call MPI_Irecv(values, count, MPI_DOUBLE_PRECISION, 0, 2, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (count /= n .or. any(values(1:n) /= expected(1:n))) wrong = wrong + 1

    HANDLE(request) = irecv_in_c(values, 2 * n)
    call MPI_Wait(request, status, error)
    call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
    if (count /= 2 * n .or. any(values /= expected)) wrong = wrong + 1
  end if
  sums = [(i / 7 + rank, i = 1, n)]
  call MPI_Allreduce(MPI_IN_PLACE, sums, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (any(sums /= [(i / 7 * 2 + 1, i = 1, n)])) wrong = wrong + 1
  call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0 .and. wrong(1) == 0) print '(a)', 'intact'
  call MPI_Finalize(error)
end program
