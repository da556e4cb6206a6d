// Our strongest codec, exact or error-bounded: prediction in space and time, then entropy coding. Highway
// compiles this file once for each vector unit and picks one at run time.
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "codecs/block/grid.hpp"
#include "codecs/block/kernels.hpp"
#include "codecs/block/scratch.hpp"
#include "codecs/codec.hpp"
#include "codecs/extrapolation.hpp"
#include "codecs/float_scope.hpp"
#include "codecs/per_thread.hpp"
#include "codecs/strong/scratch.hpp"
#include "codecs/zstd_frames.hpp"

#define COMPMPI_UNROLL _Pragma("GCC unroll 4")
#define COMPMPI_VECTORISE _Pragma("GCC unroll 1")  // a short loop would be unrolled first, and stay scalar

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/strong/strong_codec.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

// Each builds on those before it.
// clang-format off
#include "codecs/block/lanes-inl.hpp"
#include "codecs/block/quantise-inl.hpp"
#include "codecs/strong/residuals-inl.hpp"
#include "codecs/strong/symbols-inl.hpp"
#include "codecs/strong/low_bits-inl.hpp"
#include "codecs/strong/estimates-inl.hpp"
#include "codecs/strong/sections-inl.hpp"
#include "codecs/strong/layout-inl.hpp"
// clang-format on

namespace compmpi::codecs::strong::HWY_NAMESPACE {

inline bool loses(const Encoding& encoding) { return encoding.tolerance.kind != Tolerance::Kind::exact; }

// The values as they will be decoded.
inline Bytes rounded(const Encoding& encoding, Bytes raw, Scratch& scratch) {
  if (!loses(encoding)) return raw;
  block::round_to(encoding.tolerance, encoding.element, raw, scratch.rounded.as());
  return {scratch.rounded.as(), raw.size()};
}

std::size_t encode(const Encoding& encoding, Bytes raw, std::byte* payload) {
  auto& scratch = per_thread<Scratch>();
  const std::size_t width =
      loses(encoding) || encoding.layout.width == 0 ? width_of(encoding.element) : encoding.layout.width;
  Preamble preamble{encoding.tolerance.scale, static_cast<std::uint32_t>(encoding.past.depth)};
  std::byte* const end = payload + raw.size();
  std::byte* out = payload + sizeof(preamble);
  for (std::size_t offset = 0; offset < raw.size(); offset += section_raw_bytes) {
    if (out >= end) return raw.size();
    const Bytes section =
        rounded(encoding, raw.subspan(offset, std::min(section_raw_bytes, raw.size() - offset)), scratch);
    const Past past = encoding.past.from(offset);
    if (past.depth > 0) preamble.checksum += block::checksum(section);
    if (past.depth > 0 && std::memcmp(section.data(), past.steps[0], section.size()) == 0) {
      out = store(out, SectionHeader{SectionHeader::repeat});
      continue;
    }
    out = with_width(width, [&](auto zero) HWY_ATTR {
      return SectionEncoder<decltype(zero)>(encoding, section, past, scratch).encode({out, end});
    });
    if (out == nullptr) return raw.size();
  }
  store(payload, preamble);
  return out - payload;
}

bool decode(Bytes payload, const Past& whole_past, MutableBytes raw) {
  auto& scratch = per_thread<Scratch>();
  ByteReader in(payload);
  Preamble preamble;
  if (!in.read(preamble) || preamble.depth != whole_past.depth) return false;
  for (std::size_t offset = 0; offset < raw.size(); offset += section_raw_bytes) {
    const MutableBytes section = raw.subspan(offset, std::min(section_raw_bytes, raw.size() - offset));
    const Past past = whole_past.from(offset);
    SectionHeader header;
    if (!in.read(header)) return false;
    if (header.has(SectionHeader::repeat) && past.depth > 0) {
      std::memcpy(section.data(), past.steps[0], section.size());
    } else if (!with_width(header.width, [&](auto zero) HWY_ATTR {
                 return decode_section<decltype(zero)>(header, preamble.scale, past, in, scratch, section);
               })) {
      return false;
    }
    if (past.depth > 0) preamble.checksum -= block::checksum(section);
  }
  return in.rest().empty() && preamble.checksum == 0;
}

template <class T>
Layout layout_of_floats(const Encoding& encoding, Bytes raw, Scratch& scratch) {
  const std::size_t count = raw.size() / sizeof(T);
  Bytes numbers = rounded(encoding, raw, scratch);
  if (encoding.tolerance.kind == Tolerance::Kind::absolute &&
      quantise<T>(encoding.tolerance.scale, count, scratch))
    numbers = {scratch.steps.as(), raw.size()};
  return find_grid(Array<T>{numbers.data()}, count, find_records<T>(numbers, sizeof(T), scratch).layout,
                   scratch);
}

Layout layout_of(const Encoding& encoding, Bytes raw) {
  auto& scratch = per_thread<Scratch>();
  const std::size_t declared = width_of(encoding.element);
  if (loses(encoding)) {
    return declared == 4 ? layout_of_floats<std::uint32_t>(encoding, raw, scratch)
                         : layout_of_floats<std::uint64_t>(encoding, raw, scratch);
  }
  // Wider values are quicker to code, and the declared ones likelier, so others must be clearly better.
  Records best;
  for (const std::size_t width : {8, 4, 2, 1}) {
    Records records = with_width(
        width, [&](auto zero) HWY_ATTR { return find_records<decltype(zero)>(raw, declared, scratch); });
    const bool odd_records = width == 1 && records.layout.stride > 1 && records.layout.stride % 2 == 1;
    const double margin = (width == declared && width > 1) || odd_records ? 0 : width > 2 ? 0.04 : 0.1;
    if (records.share + margin < best.share || best.layout.width == 0) best = records;
  }
  return with_width(best.layout.width, [&](auto zero) HWY_ATTR {
    return find_grid(Array<decltype(zero)>{raw.data() + best.skip}, (raw.size() - best.skip) / sizeof(zero),
                     best.layout, scratch);
  });
}

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace compmpi::codecs {
namespace strong {

HWY_EXPORT(encode);
HWY_EXPORT(decode);
HWY_EXPORT(layout_of);

namespace {

std::size_t encoder(const Encoding& encoding, Bytes raw, std::byte* payload) {
  return HWY_DYNAMIC_DISPATCH(encode)(encoding, raw, payload);
}

bool decoder(Element /*element*/, Bytes payload, const Past& past, MutableBytes raw) {
  return HWY_DYNAMIC_DISPATCH(decode)(payload, past, raw);
}

Layout finder(const Encoding& encoding, Bytes raw) { return HWY_DYNAMIC_DISPATCH(layout_of)(encoding, raw); }

}  // namespace
}  // namespace strong

const Codec strong_codec = {CodecId::strong, "strong", strong::encoder, strong::decoder, 0.6, 0.45};

Layout find_layout(const Encoding& encoding, Bytes raw) {
  constexpr std::size_t least_bytes = 512;
  if (raw.size() < least_bytes) return {};
  const FloatScope scope;
  return strong::finder(encoding, raw.first(std::min(raw.size(), layout_window_bytes)));
}

}  // namespace compmpi::codecs
#endif
