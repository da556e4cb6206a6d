#include <lz4.h>

#include "codecs/codec.hpp"

namespace compmpi::codecs {
namespace {

std::size_t encode(const Encoding& /*encoding*/, Bytes raw, std::byte* payload) {
  const int size = static_cast<int>(raw.size());
  const int written =
      LZ4_compress_default(reinterpret_cast<const char*>(raw.data()), reinterpret_cast<char*>(payload), size,
                           size + encoder_slack_bytes);
  return written > 0 ? written : raw.size();
}

bool decode(Element /*element*/, Bytes payload, const Past& /*past*/, MutableBytes raw) {
  const int size = static_cast<int>(raw.size());
  return LZ4_decompress_safe(reinterpret_cast<const char*>(payload.data()),
                             reinterpret_cast<char*>(raw.data()), static_cast<int>(payload.size()),
                             size) == size;
}

}  // namespace

const Codec lz4_codec = {CodecId::lz4, "lz4", encode, decode, 1.2, 0.3};

}  // namespace compmpi::codecs
