find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

add_library(compmpi_raw_array STATIC raw_array.cpp)
target_link_libraries(compmpi_raw_array PUBLIC compmpi_policy)

add_executable(compmpi_command bench.cpp info.cpp main.cpp run.cpp guided/findings.cpp guided/output.cpp
  guided/page.cpp guided/replay.cpp guided/report.cpp guided/tune.cpp)
target_include_directories(compmpi_command SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(compmpi_command PRIVATE compmpi_raw_array compmpi_trace)
target_compile_definitions(compmpi_command PRIVATE COMPMPI_VERSION="${PROJECT_VERSION}")
set_target_properties(compmpi_command PROPERTIES
  OUTPUT_NAME compmpi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS compmpi_command RUNTIME DESTINATION bin)

# The command knows no MPI, and becomes one of these.
add_library(compmpi_filler STATIC player/filler.cpp)
target_link_libraries(compmpi_filler PUBLIC compmpi_trace)
foreach(mpi IN LISTS COMPMPI_MPIS)
  add_executable(player-${mpi} player/collectives.cpp player/main.cpp player/player.cpp)
  target_link_libraries(player-${mpi} PRIVATE compmpi_filler ${mpi}::library)
  set_target_properties(player-${mpi} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compmpi INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS player-${mpi} RUNTIME DESTINATION lib/compmpi)
endforeach()
