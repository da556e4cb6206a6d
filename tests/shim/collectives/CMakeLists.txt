add_unit_tests(plans plans_test.cpp)
target_link_libraries(plans_tests PRIVATE compmpi_plans)

set(suite collectives)
set(preloaded LD_PRELOAD=$<TARGET_FILE:compmpi>)
set(pipelined "[bcast],[allgather],[reductions]")
set(sliced COMPMPI_MEMORY=1M COMPMPI_TEST_CHUNK=8K)

foreach(mpi IN LISTS COMPMPI_MPIS)
  add_executable(collectives_tests-${mpi}
    choice_test.cpp errors_test.cpp history_test.cpp lossy_test.cpp moving_test.cpp progress_test.cpp reductions_test.cpp)
  target_link_libraries(collectives_tests-${mpi} PRIVATE harness-${mpi})
endforeach()

foreach(mpi IN LISTS COMPMPI_MAIN_MPIS)
  foreach(ranks 1 2 3 5)
    add_mpi_test(${mpi} collectives_${ranks} ${ranks} "[collectives]" ${forced})
  endforeach()
  add_mpi_test(${mpi} collectives_8 8 "[collectives],[nodes]" ${forced} COMPMPI_TEST_NODES=01201101)
  add_mpi_test(${mpi} collectives_tiny 2 "[collectives]" ${forced} ${tiny})
  add_mpi_test(${mpi} collectives_threads 3 "[collective_threads]" ${forced} TEST_THREADS=1)
  add_mpi_test(${mpi} collectives_tuned 3 "[tuned]" ${preloaded} COMPMPI_TEST_NODES=001)
  add_mpi_test(${mpi} collectives_reordered 3 "[reorder]" ${forced} COMPMPI_REORDER=1)
  add_mpi_test(${mpi} collectives_rel 3 "[bounds]" ${forced} COMPMPI_LOSSY=rel:1e-3)
  add_mpi_test(${mpi} collectives_history 3 "[collective_history]" ${strong} COMPMPI_REORDER=1 COMPMPI_BCAST=chain)
endforeach()

# These differ in their plans alone, which know no MPI. Open MPI is the quicker with more ranks than cores.
list(GET COMPMPI_MPIS 0 mpi)
add_mpi_test(${mpi} collectives_7 7 "[collectives]" ${forced} COMPMPI_BCAST=wide COMPMPI_REDUCE=chain)
add_mpi_test(${mpi} collectives_trees 8 "${pipelined},[nodes]" ${forced} ${sliced} COMPMPI_TEST_NODES=00123344
  COMPMPI_BCAST=binary COMPMPI_ALLREDUCE=binary COMPMPI_REDUCE=binary)
add_mpi_test(${mpi} collectives_doubling 5 "${pipelined},[reorder]" ${forced} COMPMPI_TEST_NODES=00121
  COMPMPI_BCAST=chain COMPMPI_ALLREDUCE=recursive_doubling COMPMPI_ALLGATHER=direct COMPMPI_REORDER=1)
add_mpi_test(${mpi} collectives_abs 8 "[bounds]" ${forced} COMPMPI_LOSSY=abs:1e-3)
add_mpi_test(${mpi} collectives_bits 5 "[bounds]" ${forced} COMPMPI_LOSSY=bits:10 COMPMPI_ALLREDUCE=binary)
add_mpi_test(${mpi} collectives_rel_nodes 8 "[bounds]" ${forced} ${sliced} COMPMPI_LOSSY=rel:1e-3
  COMPMPI_TEST_NODES=01201101 COMPMPI_ALLREDUCE=recursive_doubling)
add_mpi_test(${mpi} collectives_lossy_history 4 "[collective_history]" ${strong} COMPMPI_LOSSY=abs:1e-9
  COMPMPI_BCAST=chain)
add_mpi_test(${mpi} collectives_history_nodes 6 "[collective_history]" ${strong} COMPMPI_REORDER=1
  COMPMPI_TEST_NODES=001223 COMPMPI_BCAST=binary)
