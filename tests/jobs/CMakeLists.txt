find_package(nlohmann_json 3 REQUIRED)

add_executable(job_tests ../support/main.cpp cluster_test.cpp command_test.cpp faults_test.cpp guided_test.cpp
  languages_test.cpp package_test.cpp preload_test.cpp shell.cpp solver_test.cpp)
target_link_libraries(job_tests PRIVATE test_runner nlohmann_json::nlohmann_json)

add_job_test(command none "[command]")
add_executable(plug_in_host programs/plug_in_host.cpp)
target_link_libraries(plug_in_host PRIVATE ${CMAKE_DL_LIBS})

# Only its name matters.
file(CONFIGURE OUTPUT mock_gpu_runtime.c CONTENT "int mock_gpu_runtime;\n")
add_library(mock_gpu_runtime MODULE ${CMAKE_CURRENT_BINARY_DIR}/mock_gpu_runtime.c)
set_target_properties(mock_gpu_runtime PROPERTIES OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY mock)

add_library(scarce_memory MODULE programs/scarce_memory.cpp)
target_link_libraries(scarce_memory PRIVATE ${CMAKE_DL_LIBS})

# What does not depend on the MPI runs under the first.
list(GET COMPMPI_MPIS 0 first_mpi)
add_job_test(solver ${first_mpi} "[solver]$<${sanitized}:~[emulated]>")
if(NOT COMPMPI_SANITIZE)  # these mix in programs that have no sanitizer's runtime, or replace its allocator
  add_job_test(packages ${first_mpi} "[packages]")
  add_job_test(scarce_memory ${first_mpi} "[scarce_memory]")
  find_program(COMPMPI_PYTHON python3 HINTS /usr/bin DOC "A Python whose mpi4py was built for the first MPI")
  add_job_test(python ${first_mpi} "[python]" PYTHON=${COMPMPI_PYTHON}
    sh -c "\"$PYTHON\" -c 'import mpi4py' || exit 77 && exec \"$@\"" sh)
endif()

find_program(FORTRAN_COMPILER gfortran)

foreach(mpi IN LISTS COMPMPI_MPIS)
  add_library(scenario_code-${mpi} OBJECT programs/scenarios.cpp)
  target_link_libraries(scenario_code-${mpi} PUBLIC ${mpi}::library ${CMAKE_DL_LIBS})
  add_executable(scenarios-${mpi} programs/linked_main.cpp)
  target_link_libraries(scenarios-${mpi} PRIVATE scenario_code-${mpi})
  add_executable(linked-${mpi} programs/linked_main.cpp)
  target_link_libraries(linked-${mpi} PRIVATE compmpi scenario_code-${mpi})
  add_library(plug_in-${mpi} MODULE)
  target_link_libraries(plug_in-${mpi} PRIVATE scenario_code-${mpi})
  add_library(profiler-${mpi} MODULE programs/profiler.cpp)
  target_link_libraries(profiler-${mpi} PRIVATE ${mpi}::library)
  set_target_properties(profiler-${mpi} PROPERTIES CXX_VISIBILITY_PRESET default)
endforeach()

foreach(mpi IN LISTS COMPMPI_MAIN_MPIS)
  add_executable(logged-${mpi} programs/logged.cpp)
  target_link_libraries(logged-${mpi} PRIVATE ${mpi}::library)

  add_job_test(${mpi}.jobs ${mpi} "[mpi]")
  add_job_test(${mpi}.guided ${mpi} "[guided]")
  add_job_test(${mpi}.cluster ${mpi} "[cluster]"
    sh -c "\"$SOURCE/scripts/cluster\" --check || exit 77 && exec \"$@\"" sh)

  if(NOT FORTRAN_COMPILER OR NOT ${mpi}_FORTRAN OR COMPMPI_SANITIZE)
    message(STATUS "compmpi: no Fortran compiler, so no Fortran tests for ${mpi}")
    continue()
  endif()
  add_library(from_c-${mpi} OBJECT programs/from_c.cpp)
  target_link_libraries(from_c-${mpi} PRIVATE ${mpi}::headers)
  foreach(binding 77 90 8)
    set(program fortran-${mpi}-${binding})
    add_custom_command(OUTPUT ${program}
      COMMAND ${${mpi}_FORTRAN} -DBINDING=${binding} -fallow-argument-mismatch -w
        ${CMAKE_CURRENT_SOURCE_DIR}/programs/bindings.F90 $<TARGET_OBJECTS:from_c-${mpi}> -o ${program}
      DEPENDS programs/bindings.F90 from_c-${mpi} $<TARGET_OBJECTS:from_c-${mpi}>)
    add_custom_target(build-${program} ALL DEPENDS ${program})
  endforeach()
  add_job_test(${mpi}.fortran ${mpi} "[fortran]")
endforeach()
