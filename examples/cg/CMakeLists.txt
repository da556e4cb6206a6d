add_library(cg_solver STATIC block.cpp host.cpp matrix_market.cpp options.cpp poisson.cpp)
target_include_directories(cg_solver SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
set_source_files_properties(host.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)  # slow to optimise

foreach(mpi IN LISTS COMPMPI_MAIN_MPIS)
  add_executable(cg-${mpi} main.cpp mpi_network.cpp)
  target_link_libraries(cg-${mpi} PRIVATE cg_solver ${mpi}::library ${CMAKE_DL_LIBS})
  set_target_properties(cg-${mpi} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compmpi)
  install(TARGETS cg-${mpi} RUNTIME DESTINATION lib/compmpi)
endforeach()

file(GLOB solver_headers CONFIGURE_DEPENDS *.hpp)
foreach(vendor IN LISTS COMPMPI_GPUS)
  add_gpu_module(cg ${vendor} ${CMAKE_CURRENT_SOURCE_DIR}/device.cpp ${solver_headers})
endforeach()

list(GET COMPMPI_MPIS 0 default_mpi)
configure_file(compmpi-cg.in ${PROJECT_BINARY_DIR}/bin/compmpi-cg @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/compmpi-cg DESTINATION bin)
