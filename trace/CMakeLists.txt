pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

add_library(compmpi_trace STATIC event.cpp file.cpp folder.cpp forecast.cpp forms.cpp group.cpp serial.cpp summary.cpp)
target_link_libraries(compmpi_trace PUBLIC compmpi_policy PRIVATE PkgConfig::ZSTD)
