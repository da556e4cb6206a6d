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
  OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo UCX_TLS=self,sm)

add_subdirectory(gpu)
add_subdirectory(shim)
add_subdirectory(jobs)
