#include <zstd.h>

#include <memory>

#include "codecs/codec.hpp"
#include "codecs/per_thread.hpp"

namespace compmpi::codecs {
namespace {

struct Encoder {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

struct Decoder {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::size_t encode(const Encoding& /*encoding*/, Bytes raw, std::byte* payload) {
  ZSTD_CCtx* context = per_thread<Encoder>().context.get();
  if (context == nullptr) return raw.size();
  constexpr int level = 1;
  const std::size_t written = ZSTD_compressCCtx(context, payload, raw.size(), raw.data(), raw.size(), level);
  return ZSTD_isError(written) != 0 ? raw.size() : written;
}

bool decode(Element /*element*/, Bytes payload, MutableBytes raw) {
  ZSTD_DCtx* context = per_thread<Decoder>().context.get();
  return context != nullptr &&
         ZSTD_decompressDCtx(context, raw.data(), raw.size(), payload.data(), payload.size()) == raw.size();
}

}  // namespace

const Codec zstd_codec = {CodecId::zstd, "zstd", encode, decode, 2.0, 0.9};

}  // namespace compmpi::codecs
