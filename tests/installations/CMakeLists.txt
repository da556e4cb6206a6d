# The same binaries under other MPI installations, which share an ABI with one that they were built for.
set(COMPMPI_TEST_MPIS "" CACHE STRING "Prefixes of further MPI installations to run the main tests under")

# Some builds of MPI check no arguments and report no truncation.
function(add_main_tests name)
  set(suite shim)
  add_mpi_test(${name} forced 2 "${usual}~[checked]~[truncation]" ${forced})
  add_mpi_test(${name} tiny_threads 2 "[threads]~[history]" ${forced} ${tiny} TEST_THREADS=1)
  set(suite collectives)
  add_mpi_test(${name} collectives_2 2 "[collectives]~[checked]" ${forced})
  add_random_test(${name} random 0 3 150 2)
  add_job_test(${name}.jobs ${name} "[installation]")
endfunction()

if(abi IN_LIST COMPMPI_MPIS AND NOT abi IN_LIST COMPMPI_MAIN_MPIS)
  add_main_tests(abi)
endif()

foreach(prefix IN LISTS COMPMPI_TEST_MPIS)
  cmake_path(GET prefix FILENAME name)
  set(links ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${links})
  if(EXISTS ${prefix}/lib/libmpi.so.40)
    set(mpi openmpi)
  else()
    set(mpi mpich)
    foreach(soname libmpich.so.12 libmpi.so.12)  # the family does not agree on one
      file(CREATE_LINK ${prefix}/lib/libmpi.so ${links}/${soname} SYMBOLIC)
    endforeach()
  endif()
  configure_file(mpiexec.in ${links}/mpiexec @ONLY)

  set(${name}_LAUNCHER ${links}/mpiexec)
  set(${name}_ABI ${mpi})
  add_main_tests(${name})
endforeach()
