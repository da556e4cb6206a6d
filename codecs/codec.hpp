// The table of codecs. A new codec is one source file, and an id, a declaration and a row here.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "codecs/bytes.hpp"
#include "codecs/element.hpp"
#include "codecs/hints.hpp"
#include "codecs/loss.hpp"

namespace compmpi::codecs {

// Stored in chunks: append only.
enum class CodecId : std::uint8_t { none, exact, bounded, lz4, zstd, zfp, strong };

constexpr bool may_lose(CodecId codec) {
  return codec == CodecId::bounded || codec == CodecId::zfp || codec == CodecId::strong;
}

struct Encoding {
  CodecId codec = CodecId::none;
  Element element = Element::u8;
  Tolerance tolerance;
  Layout layout;
  Past past;
};

// An encoder may scribble this far past the size of its input before it gives up.
constexpr std::size_t encoder_slack_bytes = 16 * KiB;

struct Codec {
  CodecId id;
  std::string_view name;
  // Returns the payload's size. One that is not below raw.size() means that the codec gained nothing.
  std::size_t (*encode)(const Encoding& encoding, Bytes raw, std::byte* payload);
  // False unless `payload` yields exactly raw.size() bytes. Stays inside both ranges whatever they hold.
  bool (*decode)(Element element, Bytes payload, const Past& past, MutableBytes raw);
  // What to expect of one core until it has been measured.
  double encode_ns_per_byte;
  double decode_ns_per_byte;
};

extern const Codec none_codec, exact_codec, bounded_codec, lz4_codec, zstd_codec, zfp_codec, strong_codec;

// In the order of CodecId.
constexpr std::array all_codecs = {&none_codec, &exact_codec, &bounded_codec, &lz4_codec,
                                   &zstd_codec, &zfp_codec,   &strong_codec};
constexpr std::size_t codec_count = all_codecs.size();

inline const Codec& codec_of(CodecId id) { return *all_codecs[static_cast<std::size_t>(id)]; }

// What to use when `wanted` is asked for: our exact codec stands in where `wanted` has nothing to offer.
Encoding encoding_for(CodecId wanted, Element element, const Tolerance& tolerance);

// The layout that suits the strong codec best, judged by the first `layout_window_bytes` of `raw`. It takes
// about as long as encoding them.
constexpr std::size_t layout_window_bytes = 256 * KiB;
Layout find_layout(const Encoding& encoding, Bytes raw);

// Loads libzfp on first use. Returns the loader's message if that failed, else nothing.
std::string_view zfp_load_error();

// The instruction set that our codecs run on here.
std::string_view vector_unit();

}  // namespace compmpi::codecs
