// Our exact and error-bounded codecs. Highway compiles this file once for each vector unit and picks one at
// run time.
#include <array>
#include <bit>
#include <optional>

#include "codecs/block/grid.hpp"
#include "codecs/block/kernels.hpp"
#include "codecs/block/scratch.hpp"
#include "codecs/chunk.hpp"
#include "codecs/per_thread.hpp"

#define COMPMPI_UNROLL _Pragma("GCC unroll 8")

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/block/block_codec.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

// Each builds on those before it.
// clang-format off
#include "codecs/block/lanes-inl.hpp"
#include "codecs/block/bit_planes-inl.hpp"
#include "codecs/block/quantise-inl.hpp"
#include "codecs/block/word_encoder-inl.hpp"
#include "codecs/block/word_decoder-inl.hpp"
#include "codecs/block/sparse-inl.hpp"
#include "codecs/block/integer_tile-inl.hpp"
#include "codecs/block/tiles-inl.hpp"
// clang-format on

namespace compmpi::codecs::block::HWY_NAMESPACE {

std::byte* encode_exact(std::size_t width, Bytes raw, std::byte* payload) {
  return with_width(
      width, [&](auto zero) { return encode_tiles<decltype(zero)>(raw, payload, payload + raw.size()); });
}

template <class Float>
std::byte* encode_floats(const Tolerance& tolerance, Bytes raw, std::byte* payload) {
  using Bits = hwy::MakeUnsigned<Float>;
  std::byte* tiles = store(payload, tolerance.scale);
  const std::byte* give_up = payload + raw.size();
  if (tolerance.kind == Tolerance::Kind::absolute) {
    return encode_tiles<Bits>(raw, tiles, give_up, Grid<Float>(tolerance.scale, tolerance.amount));
  }
  if (tolerance.kind == Tolerance::Kind::bits) {
    return encode_tiles<Bits>(raw, tiles, give_up, Precision<Float>(static_cast<int>(tolerance.amount)));
  }
  return encode_tiles<Bits>(raw, tiles, give_up);
}

std::byte* encode_bounded(const Encoding& encoding, Bytes raw, std::byte* payload) {
  if (!is_float(encoding.element)) return nullptr;
  return encoding.element == Element::f32 ? encode_floats<float>(encoding.tolerance, raw, payload)
                                          : encode_floats<double>(encoding.tolerance, raw, payload);
}

bool decode(std::size_t width, Bytes tiles, double scale, MutableBytes raw) {
  return with_width(width, [&](auto zero) { return decode_tiles<decltype(zero)>(tiles, scale, raw); });
}

template <class Float>
void round_floats(const Tolerance& tolerance, Bytes values, std::byte* rounded) {
  using Bits = hwy::MakeUnsigned<Float>;
  if (tolerance.kind == Tolerance::Kind::absolute) {
    round_values<Bits>(Grid<Float>(tolerance.scale, tolerance.amount), values, rounded);
  } else if (tolerance.kind == Tolerance::Kind::bits) {
    round_values<Bits>(Precision<Float>(static_cast<int>(tolerance.amount)), values, rounded);
  } else {
    std::memmove(rounded, values.data(), values.size());
  }
}

void round_bounded(const Tolerance& tolerance, Element element, Bytes values, std::byte* rounded) {
  (element == Element::f32 ? round_floats<float> : round_floats<double>)(tolerance, values, rounded);
}

Range range_of(Element element, Bytes values) {
  return element == Element::f32 ? finite_range_of<float>(values) : finite_range_of<double>(values);
}

// A sum of scrambled words with odd weights: any one changed word shows, and the terms add in any order.
std::uint32_t checksum_of(Bytes bytes) {
  const Words d;
  constexpr std::size_t step = sizeof(WordVector);
  auto weight =
      hn::Mul(hn::Add(hn::ShiftLeft<1>(hn::Iota(d, 0)), hn::Set(d, 1)), hn::Set(d, checksum_weight));
  const auto weight_step = hn::Set(d, static_cast<std::uint32_t>(2 * lanes<std::uint32_t> * checksum_weight));
  auto sum = hn::Zero(d);
  const auto add = [&](const std::byte* from) HWY_ATTR {
    const auto word = hn::LoadU(d, reinterpret_cast<const std::uint32_t*>(from));
    sum = hn::Add(sum, hn::Mul(hn::Xor(word, hn::ShiftRight<15>(word)), weight));
    weight = hn::Add(weight, weight_step);
  };
  const std::size_t whole = bytes.size() / step * step;
  COMPMPI_UNROLL for (std::size_t i = 0; i < whole; i += step) add(bytes.data() + i);
  std::array<std::byte, step> tail{};
  std::ranges::copy(bytes.subspan(whole), tail.begin());
  add(tail.data());
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace compmpi::codecs::block::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace compmpi::codecs {
namespace block {

HWY_EXPORT(encode_exact);
HWY_EXPORT(encode_bounded);
HWY_EXPORT(decode);
HWY_EXPORT(round_bounded);
HWY_EXPORT(range_of);
HWY_EXPORT(checksum_of);
HWY_EXPORT(target_name);

Range finite_range(Element element, Bytes values) { return HWY_DYNAMIC_DISPATCH(range_of)(element, values); }

void round_to(const Tolerance& tolerance, Element element, Bytes values, std::byte* rounded) {
  HWY_DYNAMIC_DISPATCH(round_bounded)(tolerance, element, values, rounded);
}

std::uint32_t checksum(Bytes bytes) { return HWY_DYNAMIC_DISPATCH(checksum_of)(bytes); }

namespace {

std::size_t exact_encoder(const Encoding& encoding, Bytes raw, std::byte* payload) {
  const std::byte* end = HWY_DYNAMIC_DISPATCH(encode_exact)(width_of(encoding.element), raw, payload);
  return end != nullptr ? end - payload : raw.size();
}

std::size_t bounded_encoder(const Encoding& encoding, Bytes raw, std::byte* payload) {
  const std::byte* end = HWY_DYNAMIC_DISPATCH(encode_bounded)(encoding, raw, payload);
  return end != nullptr ? end - payload : raw.size();
}

bool exact_decoder(Element element, Bytes payload, const Past& /*past*/, MutableBytes raw) {
  return HWY_DYNAMIC_DISPATCH(decode)(width_of(element), payload, 1, raw);
}

bool bounded_decoder(Element element, Bytes payload, const Past& /*past*/, MutableBytes raw) {
  ByteReader in(payload);
  double scale = 0;
  return in.read(scale) && HWY_DYNAMIC_DISPATCH(decode)(width_of(element), in.rest(), scale, raw);
}

const char* chosen_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace
}  // namespace block

const Codec exact_codec = {CodecId::exact, "exact", block::exact_encoder, block::exact_decoder, 0.14, 0.14};
const Codec bounded_codec = {CodecId::bounded,       "bounded", block::bounded_encoder,
                             block::bounded_decoder, 0.18,      0.15};

std::string_view vector_unit() { return block::chosen_target(); }

}  // namespace compmpi::codecs
#endif
