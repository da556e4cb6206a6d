find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

add_library(compmpi_raw_array STATIC raw_array.cpp)
target_link_libraries(compmpi_raw_array PUBLIC compmpi_policy)

add_executable(compmpi_command bench.cpp info.cpp main.cpp run.cpp)
target_include_directories(compmpi_command SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(compmpi_command PRIVATE compmpi_raw_array)
target_compile_definitions(compmpi_command PRIVATE COMPMPI_VERSION="${PROJECT_VERSION}")
set_target_properties(compmpi_command PROPERTIES
  OUTPUT_NAME compmpi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS compmpi_command RUNTIME DESTINATION bin)
