find_package(nlohmann_json 3 REQUIRED)

add_library(compmpi_raw_array STATIC raw_array.cpp)
target_link_libraries(compmpi_raw_array PUBLIC compmpi_policy)

add_executable(compmpi_command bench.cpp hosts.cpp info.cpp launched.cpp main.cpp run.cpp guided/findings.cpp
  guided/output.cpp guided/page.cpp guided/replay.cpp guided/report.cpp guided/traffic.cpp guided/tune.cpp)
target_include_directories(compmpi_command SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(compmpi_command PRIVATE compmpi_raw_array compmpi_trace nlohmann_json::nlohmann_json)
target_compile_definitions(compmpi_command PRIVATE COMPMPI_VERSION="${PROJECT_VERSION}")
set_target_properties(compmpi_command PROPERTIES
  OUTPUT_NAME compmpi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH $ORIGIN/../lib/compmpi)
# These run once, and are slow to optimise.
set_source_files_properties(hosts.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS compmpi_command RUNTIME DESTINATION bin)

# The command knows no MPI, and loads one of these after the launcher's library.
add_library(compmpi_filler STATIC job/filler.cpp)
target_link_libraries(compmpi_filler PUBLIC compmpi_trace)
foreach(mpi IN LISTS COMPMPI_MPIS)
  add_library(tools-${mpi} MODULE job/collectives.cpp job/player.cpp job/replay.cpp job/survey.cpp)
  target_link_libraries(tools-${mpi} PRIVATE compmpi_filler ${mpi}::headers)
  install_module(tools-${mpi})
endforeach()
