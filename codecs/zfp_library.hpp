// libzfp, loaded only when it is first needed: it brings in an OpenMP runtime that most jobs should not get.
#pragma once

#include <zfp.h>

#include <string>

namespace compmpi::codecs {

#define COMPMPI_ZFP_FUNCTIONS(X) \
  X(stream_open)                 \
  X(stream_close)                \
  X(zfp_stream_open)             \
  X(zfp_stream_close)            \
  X(zfp_stream_set_rate)         \
  X(zfp_stream_set_accuracy)     \
  X(zfp_stream_set_reversible)   \
  X(zfp_stream_set_bit_stream)   \
  X(zfp_stream_maximum_size)     \
  X(zfp_field_1d)                \
  X(zfp_field_free)              \
  X(zfp_compress)                \
  X(zfp_decompress)

struct ZfpLibrary {
  std::string error;                                            // empty if the functions can be called
#define COMPMPI_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  COMPMPI_ZFP_FUNCTIONS(COMPMPI_MEMBER)
#undef COMPMPI_MEMBER
};

const ZfpLibrary& zfp_library();

}  // namespace compmpi::codecs
