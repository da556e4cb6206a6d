find_package(Catch2 REQUIRED)

add_library(test_runner STATIC support/run_tests.cpp)
target_link_libraries(test_runner PUBLIC Catch2::Catch2)
target_compile_definitions(test_runner PUBLIC COMPMPI_CATCH_VERSION=${Catch2_VERSION_MAJOR})
target_compile_options(test_runner PRIVATE -O0)
# Tests are slow to compile at -O3, but some depend on calls in tail position becoming jumps.
add_compile_options(-O1 -foptimize-sibling-calls)

function(add_unit_tests name)
  add_executable(${name}_tests ${PROJECT_SOURCE_DIR}/tests/support/main.cpp ${ARGN})
  target_link_libraries(${name}_tests PRIVATE test_runner compmpi_trace)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

add_unit_tests(codecs codecs/damage_test.cpp codecs/exact_test.cpp codecs/lossy_test.cpp codecs/strong_test.cpp)
add_unit_tests(policy policy/history_test.cpp policy/mvapich_test.cpp policy/policy_test.cpp policy/profile_test.cpp
  policy/settings_test.cpp policy/tuner_test.cpp)
set_source_files_properties(policy/profile_test.cpp PROPERTIES
  COMPILE_DEFINITIONS COMPMPI_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
add_unit_tests(trace trace/trace_test.cpp)

# Jobs stay on this machine, use its shared memory or loopback, and may have more ranks than it has cores.
set(job_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx OMPI_MCA_btl=self,vader
  OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo UCX_TLS=self,sm I_MPI_FABRICS=shm FI_PROVIDER=tcp
  FI_TCP_IFACE=lo)

set(forced LD_PRELOAD=$<TARGET_FILE:compmpi> COMPMPI_FORCE=1 COMPMPI_MIN_SIZE=0)
set(tiny COMPMPI_TEST_HEAD=96 COMPMPI_TEST_CHUNK=4K COMPMPI_TEST_LINGER=0)
set(usual "~[alone]~[lossy]~[threads]~[history]")

# In these functions an MPI is a name with the variables <name>_LAUNCHER and <name>_ABI.
foreach(mpi IN LISTS COMPMPI_MPIS)
  set(${mpi}_ABI ${mpi})
endforeach()

function(add_launching_test name seconds)
  add_test(NAME ${name} COMMAND ${ARGN})
  if(COMPMPI_SANITIZE)
    math(EXPR seconds "${seconds} * 8")
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${job_environment}" TIMEOUT ${seconds} PROCESSORS 2
    SKIP_RETURN_CODE 77)
endfunction()

# add_mpi_test(MPI NAME RANKS FILTER [VARIABLE=VALUE]...) runs the tests of ${suite} that FILTER selects.
function(add_mpi_test mpi name ranks filter)
  add_launching_test(${mpi}.${name} 90
    ${${mpi}_LAUNCHER} -n ${ranks} env ${ARGN} $<TARGET_FILE:${suite}_tests-${${mpi}_ABI}> ${filter})
endfunction()

# add_job_test(NAME MPI FILTER [COMMAND_PREFIX]...)
function(add_job_test name mpi filter)
  add_launching_test(${name} 300 env MPI=${${mpi}_ABI} LAUNCHER=${${mpi}_LAUNCHER} SOURCE=${PROJECT_SOURCE_DIR}
    BUILD=${PROJECT_BINARY_DIR} PROGRAMS=${PROJECT_BINARY_DIR}/tests/jobs CMAKE=${CMAKE_COMMAND}
    ${ARGN} $<TARGET_FILE:job_tests> ${filter})
endfunction()

# add_random_test(MPI NAME ARGUMENT...), with the last arguments of tests/random/compare.
function(add_random_test mpi name)
  add_launching_test(${mpi}.${name} 120 ${PROJECT_SOURCE_DIR}/tests/random/compare ${${mpi}_LAUNCHER}
    $<TARGET_FILE:random-${${mpi}_ABI}> $<TARGET_FILE:compmpi> ${ARGN})
endfunction()

add_subdirectory(gpu)
add_subdirectory(shim)
add_subdirectory(jobs)
add_subdirectory(random)
add_subdirectory(installations)
add_subdirectory(fuzz)
