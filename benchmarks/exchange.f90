! Two ranks exchange doubles through mpi_f08. Prints "Fortran BYTES MICROSECONDS", the median, for each size.
!
!   exchange FILE.f64 BYTES...
program exchange
  use mpi_f08
  implicit none
  integer, parameter :: most_rounds = 501
  character(4096) :: argument
  double precision, allocatable :: file(:), sent(:), received(:)
  double precision :: seconds(most_rounds), start
  integer :: rank, file_bytes, bytes, n, i, round, rounds, size_number

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call get_command_argument(1, argument)
  inquire(file=argument, size=file_bytes)
  allocate(file(0:file_bytes / 8 - 1))
  open(10, file=argument, access='stream', action='read')
  read(10) file
  do size_number = 2, command_argument_count()
    call get_command_argument(size_number, argument)
    read(argument, *) bytes
    n = bytes / 8
    rounds = max(5, min(most_rounds, 30000000 / bytes))
    allocate(sent(n), received(n))
    do round = 1, rounds
      do i = 1, n
        sent(i) = file(mod(i + 104729 * (2 * round + rank), size(file)))
      end do
      call MPI_Barrier(MPI_COMM_WORLD)
      start = MPI_Wtime()
      call MPI_Sendrecv(sent, n, MPI_DOUBLE_PRECISION, 1 - rank, 0, received, n, MPI_DOUBLE_PRECISION, 1 - rank, 0, &
                        MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      seconds(round) = MPI_Wtime() - start
    end do
    call MPI_Allreduce(MPI_IN_PLACE, seconds, rounds, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
    do round = 1, rounds / 2
      seconds(maxloc(seconds(:rounds))) = 0
    end do
    if (rank == 0) print '(a, 1x, i0, 1x, f0.3)', 'Fortran', bytes, 1d6 * maxval(seconds(:rounds))
    deallocate(sent, received)
  end do
  call MPI_Finalize()
end program
