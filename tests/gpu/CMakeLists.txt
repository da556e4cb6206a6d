add_executable(kernel_tests ../support/main.cpp kernels_test.cpp)
target_link_libraries(kernel_tests PRIVATE test_runner compmpi_codecs)

# With no GPU, all that can be asked of a real plug-in is that it loads, and takes the host's memory for the host's.
add_executable(plugin_tests ../support/main.cpp plugin_test.cpp)
target_link_libraries(plugin_tests PRIVATE test_runner ${CMAKE_DL_LIBS})
foreach(vendor IN LISTS COMPMPI_GPUS)
  add_test(NAME plugin.${vendor}
    COMMAND env TEST_GPU=${PROJECT_BINARY_DIR}/lib/compmpi/gpu-${vendor}.so $<TARGET_FILE:plugin_tests>)
endforeach()

foreach(width 32 64)
  add_library(gpu-emulated-${width} MODULE emulator.cpp ${PROJECT_SOURCE_DIR}/gpu/plugin.cpp)
  target_compile_definitions(gpu-emulated-${width} PRIVATE
    COMPMPI_VENDOR_HEADER="tests/gpu/emulator.hpp" COMPMPI_WAVE_WIDTH=${width})
  target_compile_options(gpu-emulated-${width} PRIVATE -ffp-contract=off -fno-strict-aliasing)
  add_test(NAME kernels.wave_${width} COMMAND env TEST_GPU=$<TARGET_FILE:gpu-emulated-${width}> $<TARGET_FILE:kernel_tests>)
endforeach()
target_sources(gpu-emulated-32 PRIVATE ${PROJECT_SOURCE_DIR}/examples/cg/device.cpp)
