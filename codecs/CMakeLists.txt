pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_path(ZFP_INCLUDE_DIR zfp.h REQUIRED)

add_library(compmpi_codecs STATIC
  block/block_codec.cpp chunk.cpp codec.cpp loss.cpp lz4_codec.cpp strong/strong_codec.cpp
  zfp_codec.cpp zfp_library.cpp zstd_codec.cpp)
target_include_directories(compmpi_codecs SYSTEM PRIVATE ${ZFP_INCLUDE_DIR})
target_link_libraries(compmpi_codecs PUBLIC hwy::hwy PRIVATE PkgConfig::LZ4 PkgConfig::ZSTD Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(compmpi_codecs PRIVATE COMPMPI_ZFP_SONAME="libzfp.so.1")

# The kernels need vectors of a fixed size, 128 or 256 bits. The portable fallback is Highway's 128-bit emulation,
# which it shuns under GCC 12.2 for a miscompiled operation that we do not use.
target_compile_definitions(compmpi_codecs PUBLIC
  HWY_BROKEN_EMU128=0 "HWY_DISABLED_TARGETS=~(HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128)")
# Fused multiply-adds would round differently from one host to the next.
target_compile_options(compmpi_codecs PRIVATE -ffp-contract=off -fno-strict-aliasing)
# The strong codec's plain loops rely on the compiler to vectorise them. No trap is enabled while they run.
set_source_files_properties(strong/strong_codec.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-trapping-math;$<$<NOT:$<CONFIG:Debug>>:-O3>")
