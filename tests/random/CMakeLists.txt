foreach(mpi IN LISTS COMPMPI_MPIS)
  add_executable(random-${mpi} collectives.cpp main.cpp point_to_point.cpp program.cpp)
  target_link_libraries(random-${mpi} PRIVATE ${mpi}::library Threads::Threads)
endforeach()

foreach(mpi IN LISTS COMPMPI_MAIN_MPIS)
  add_random_test(${mpi} random 0 4 300 2)
endforeach()

# Only Open MPI yields its core while it waits.
if(openmpi IN_LIST COMPMPI_MPIS)
  add_random_test(openmpi random_ranks 4 6 200)
  add_random_test(openmpi random_64_ranks 10 1 12 64)
endif()
