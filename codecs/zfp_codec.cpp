// One-dimensional zfp: fixed rate, fixed accuracy or reversible. Values that zfp would spoil travel beside
// its stream as exceptions.
#include <cmath>
#include <memory>
#include <vector>

#include "codecs/codec.hpp"
#include "codecs/per_thread.hpp"
#include "codecs/zfp_format.hpp"
#include "codecs/zfp_library.hpp"

namespace compmpi::codecs {
namespace {

using zfp::Mode;
using zfp::Preamble;

template <class Float>
struct Scratch {
  std::vector<Float> values;
  std::vector<std::uint64_t> stream;
};

// zfp set up for scratch.values and scratch.stream, the latter large enough for any bits that it may hold.
template <class Float>
class Session {
 public:
  Session(const Preamble& preamble, Scratch<Float>& scratch)
      : field_(zfp_.zfp_field_1d(scratch.values.data(), type, scratch.values.size()), zfp_.zfp_field_free),
        coder_(zfp_.zfp_stream_open(nullptr), zfp_.zfp_stream_close),
        bits_(nullptr, zfp_.stream_close) {
    if (!field_ || !coder_) throw std::bad_alloc();
    if (preamble.mode == Mode::rate) zfp_.zfp_stream_set_rate(coder_.get(), preamble.parameter, type, 1, 0);
    if (preamble.mode == Mode::accuracy) zfp_.zfp_stream_set_accuracy(coder_.get(), preamble.parameter);
    if (preamble.mode == Mode::reversible) zfp_.zfp_stream_set_reversible(coder_.get());
    scratch.stream.resize(zfp_.zfp_stream_maximum_size(coder_.get(), field_.get()) / 8 + 1);
    stream_ = reinterpret_cast<std::byte*>(scratch.stream.data());
    bits_.reset(zfp_.stream_open(stream_, scratch.stream.size() * 8));
    if (!bits_) throw std::bad_alloc();
    zfp_.zfp_stream_set_bit_stream(coder_.get(), bits_.get());
  }

  // A stream is padded to 8 bytes, whatever the size of the words that libzfp was built for.
  std::size_t compress() {
    const std::size_t bytes = zfp_.zfp_compress(coder_.get(), field_.get());
    std::memset(stream_ + bytes, 0, round_up(bytes, 8) - bytes);
    return round_up(bytes, 8);
  }
  std::size_t decompress() { return round_up(zfp_.zfp_decompress(coder_.get(), field_.get()), 8); }

 private:
  static constexpr zfp_type type = sizeof(Float) == 4 ? zfp_type_float : zfp_type_double;
  const ZfpLibrary& zfp_ = zfp_library();
  std::unique_ptr<zfp_field, decltype(&zfp_field_free)> field_;
  std::unique_ptr<zfp_stream, decltype(&zfp_stream_close)> coder_;
  std::unique_ptr<bitstream, decltype(&stream_close)> bits_;
  std::byte* stream_ = nullptr;
};

template <class Float>
bool within_bound(Float sent, Float decoded, double bound) {
  const bool must_be_exact = sent == 0 || (bound < 0.5 && sent == std::nearbyint(sent));
  return must_be_exact ? decoded == sent : std::abs(static_cast<double>(decoded) - sent) < bound;
}

Preamble preamble_for(const Tolerance& tolerance) {
  if (tolerance.kind == Tolerance::Kind::absolute) return {Mode::accuracy, 0, tolerance.amount};
  if (tolerance.kind == Tolerance::Kind::rate) return {Mode::rate, 0, tolerance.amount};
  return {Mode::reversible, 0, 0};
}

template <class Float>
std::size_t encode_as(Preamble preamble, Bytes raw, std::byte* payload) {
  auto& scratch = per_thread<Scratch<Float>>();
  scratch.values.resize(raw.size() / sizeof(Float));
  std::memcpy(scratch.values.data(), raw.data(), raw.size());
  const bool lossy = preamble.mode != Mode::reversible;
  if (lossy)
    std::ranges::replace_if(
        scratch.values, [](Float value) { return !zfp::can_hold(value); }, Float{0});
  const std::size_t stream_bytes = Session<Float>(preamble, scratch).compress();
  if (stream_bytes == 0 || stream_bytes >= raw.size()) return raw.size();
  if (preamble.mode == Mode::accuracy) Session<Float>(preamble, scratch).decompress();

  std::byte* out = payload + sizeof(Preamble);
  const std::byte* const last_useful = payload + raw.size() - stream_bytes;
  for (std::uint32_t i = 0; lossy && i < scratch.values.size(); ++i) {
    const auto sent = load<Float>(raw.data() + i * sizeof(Float));
    if (zfp::can_hold(sent) &&
        (preamble.mode == Mode::rate || within_bound(sent, scratch.values[i], preamble.parameter))) {
      continue;
    }
    out = store(store(out, i), sent);
    ++preamble.exceptions;
    if (out > last_useful) return raw.size();
  }
  store(payload, preamble);
  std::memcpy(out, scratch.stream.data(), stream_bytes);
  return out + stream_bytes - payload;
}

template <class Float>
bool decode_as(Bytes payload, MutableBytes raw) {
  ByteReader reader(payload);
  Preamble preamble{};
  if (!reader.read(preamble) || preamble.mode > Mode::rate) return false;
  const double most = preamble.mode == Mode::rate ? 8 * sizeof(Float) : std::numeric_limits<double>::max();
  if (!(preamble.parameter >= 0 && preamble.parameter <= most)) return false;
  constexpr std::size_t exception_bytes = sizeof(std::uint32_t) + sizeof(Float);
  const std::byte* exception = reader.take(preamble.exceptions * exception_bytes);
  if (exception == nullptr) return false;

  auto& scratch = per_thread<Scratch<Float>>();
  scratch.values.resize(raw.size() / sizeof(Float));
  Session<Float> session(preamble, scratch);
  const Bytes stream = reader.rest();
  if (stream.size() > scratch.stream.size() * 8) return false;
  std::memcpy(scratch.stream.data(), stream.data(), stream.size());
  if (session.decompress() != stream.size()) return false;
  for (std::uint32_t i = 0; i < preamble.exceptions; ++i, exception += exception_bytes) {
    const auto index = load<std::uint32_t>(exception);
    if (index >= scratch.values.size()) return false;
    scratch.values[index] = load<Float>(exception + sizeof(index));
  }
  std::memcpy(raw.data(), scratch.values.data(), raw.size());
  return true;
}

bool applies(Element element, std::size_t bytes) {
  return is_float(element) && bytes > 0 && bytes % width_of(element) == 0 && zfp_load_error().empty();
}

std::size_t encode(const Encoding& encoding, Bytes raw, std::byte* payload) {
  if (!applies(encoding.element, raw.size())) return raw.size();
  const Preamble preamble = preamble_for(encoding.tolerance);
  return encoding.element == Element::f32 ? encode_as<float>(preamble, raw, payload)
                                          : encode_as<double>(preamble, raw, payload);
}

bool decode(Element element, Bytes payload, const Past& /*past*/, MutableBytes raw) {
  if (!applies(element, raw.size())) return false;
  return element == Element::f32 ? decode_as<float>(payload, raw) : decode_as<double>(payload, raw);
}

}  // namespace

const Codec zfp_codec = {CodecId::zfp, "zfp", encode, decode, 4.0, 4.0};

}  // namespace compmpi::codecs
