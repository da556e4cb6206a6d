#define ZSTD_STATIC_LINKING_ONLY  // for one parameter's name
#include <zstd.h>

#include <memory>

#include "codecs/codec.hpp"
#include "codecs/per_thread.hpp"
#include "codecs/zstd_frames.hpp"

namespace compmpi::codecs {
namespace zstd {
namespace {

template <Effort Wanted>
struct Encoder {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};

  Encoder() {
    if (!context) return;
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    if (Wanted == Effort::repeats) return;
    // Long strides would switch Huffman coding off, unless this zstd lets us insist on it.
    if (ZSTD_isError(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable)) !=
        0)
      return;
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_targetLength, 4096);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, 6);
  }
};

struct Decoder {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::optional<std::size_t> compress(Effort effort, Bytes raw, MutableBytes frame) {
  ZSTD_CCtx* context = effort == Effort::entropy ? per_thread<Encoder<Effort::entropy>>().context.get()
                                                 : per_thread<Encoder<Effort::repeats>>().context.get();
  if (context == nullptr) return {};
  const std::size_t written = ZSTD_compress2(context, frame.data(), frame.size(), raw.data(), raw.size());
  return ZSTD_isError(written) != 0 ? std::nullopt : std::optional(written);
}

bool decompress(Bytes frames, MutableBytes raw) {
  ZSTD_DCtx* context = per_thread<Decoder>().context.get();
  return context != nullptr &&
         ZSTD_decompressDCtx(context, raw.data(), raw.size(), frames.data(), frames.size()) == raw.size();
}

}  // namespace zstd

const Codec zstd_codec = {
    CodecId::zstd,
    "zstd",
    [](const Encoding&, Bytes raw, std::byte* payload) {
      return zstd::compress(zstd::Effort::repeats, raw, {payload, raw.size()}).value_or(raw.size());
    },
    [](Element, Bytes payload, const Past&, MutableBytes raw) { return zstd::decompress(payload, raw); },
    2.0,
    0.9,
};

}  // namespace compmpi::codecs
