set(suite shim)
set(strong ${forced} COMPMPI_CODEC=strong)  # a choice by timing would make tests of its ratio unsteady
set(openmpi_own_faults "~[truncation]")  # with threads, Open MPI 4.1 can hang on a truncated message

foreach(mpi IN LISTS COMPMPI_MPIS)
  add_library(tap-${mpi} SHARED tap.cpp)
  target_link_libraries(tap-${mpi} PRIVATE ${mpi}::library ${CMAKE_DL_LIBS})
  target_link_options(tap-${mpi} PRIVATE LINKER:--no-as-needed)
  set_target_properties(tap-${mpi} PROPERTIES CXX_VISIBILITY_PRESET default)

  add_library(harness-${mpi} OBJECT harness.cpp)
  target_link_libraries(harness-${mpi} PUBLIC test_runner tap-${mpi} ${mpi}::library Threads::Threads ${CMAKE_DL_LIBS})

  add_executable(shim_tests-${mpi} communicators_test.cpp datatypes_test.cpp errors_test.cpp history_test.cpp
    limits_test.cpp lossy_test.cpp matching_test.cpp progress_test.cpp requests_test.cpp send_modes_test.cpp threads_test.cpp)
  target_link_libraries(shim_tests-${mpi} PRIVATE harness-${mpi})
endforeach()

foreach(mpi IN LISTS COMPMPI_MAIN_MPIS)
  add_mpi_test(${mpi} plain 2 "~[ours]~[lossy]${${mpi}_own_faults}" TEST_THREADS=1)
  add_mpi_test(${mpi} forced 2 "${usual}" ${forced})
  add_mpi_test(${mpi} three_ranks 3 "${usual}~[many]" ${forced} COMPMPI_CODEC=exact)
  add_mpi_test(${mpi} tiny 2 "${usual}~[linger]" ${forced} ${tiny})
  add_mpi_test(${mpi} threads 2 "~[alone]~[lossy]~[history]${${mpi}_own_faults}" ${forced} TEST_THREADS=1)
  add_mpi_test(${mpi} tiny_threads 2 "[threads]~[history]" ${forced} ${tiny} TEST_THREADS=1)
  add_mpi_test(${mpi} history 2 "[history]~[threads]" ${strong})
  add_mpi_test(${mpi} history_threads 2 "[history]~[truncation]" ${strong} ${tiny} TEST_THREADS=1)
  add_mpi_test(${mpi} lossy 2 "[lossy]" ${forced} COMPMPI_LOSSY=rel:1e-3)
  add_mpi_test(${mpi} limits 2 "[alone]$<${sanitized}:~[memory]~[giant]>" ${forced} COMPMPI_MEMORY=8M)
endforeach()

if(openmpi IN_LIST COMPMPI_MPIS)
  add_mpi_test(openmpi tcp 2 "${usual}~[truncation]" ${forced} OMPI_MCA_btl=self,tcp)
  add_mpi_test(openmpi history_tcp 2 "[history]~[threads]~[truncation]" ${strong} OMPI_MCA_btl=self,tcp)
endif()
if(mpich IN_LIST COMPMPI_MPIS)
  add_mpi_test(mpich tcp 2 "${usual}" ${forced} UCX_TLS=self,tcp UCX_NET_DEVICES=lo)
endif()

add_subdirectory(collectives)
add_subdirectory(devices)
