#include "policy/sampler.hpp"

#include <chrono>

#include "codecs/chunk.hpp"

namespace compmpi::policy {
namespace {

constexpr std::size_t alignment = 64;

// Where a slice starts that lies in the middle of part `index` of `parts`.
std::size_t slice_start(std::size_t bytes, std::size_t index, std::size_t parts, std::size_t slice_bytes) {
  const std::size_t share = bytes / parts;
  return (index * share + (share - slice_bytes) / 2) / alignment * alignment;
}

}  // namespace

std::int64_t steady_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Sampler::take(Content& content, std::size_t message_bytes, std::size_t slices, std::size_t slice_bytes) {
  message_bytes = std::min(message_bytes, content.ready());
  slice_bytes_ = std::min(message_bytes, slice_bytes);
  slices = std::min(slices, message_bytes / slice_bytes_);
  sample_.clear();
  for (std::size_t i = 0; i < slices; ++i) {
    const Bytes slice = content.read(slice_start(message_bytes, i, slices, slice_bytes_), slice_bytes_);
    sample_.insert(sample_.end(), slice.begin(), slice.end());
  }
  chunk_.resize(std::max(chunk_.size(), codecs::encode_room(sample_.size())));
}

codecs::Encoding Sampler::encoding_of(const Candidate& candidate) const {
  codecs::Tolerance tolerance;
  if (may_lose(candidate.codec)) {
    tolerance = range_ ? codecs::tolerance_for(loss_, candidate.element, *range_)
                       : codecs::tolerance_for(loss_, candidate.element, sample_);
  }
  return codecs::encoding_for(candidate.codec, candidate.element, tolerance);
}

double Sampler::ratio(const Candidate& candidate) {
  const std::size_t encoded_bytes = codecs::encode_chunk(encoding_of(candidate), sample_, chunk_.data());
  return static_cast<double>(sample_.size()) / static_cast<double>(encoded_bytes);
}

Performance Sampler::performance(const Candidate& candidate) {
  const codecs::Encoding encoding = encoding_of(candidate);
  decoded_.resize(slice_bytes_);
  std::size_t encoded_bytes = 0;
  std::int64_t encode_ns = 0;
  std::int64_t decode_ns = 0;
  for (std::size_t offset = 0; offset < sample_.size(); offset += slice_bytes_) {
    const std::int64_t start_ns = clock_();
    const Bytes chunk(
        chunk_.data(),
        codecs::encode_chunk(encoding, Bytes(sample_).subspan(offset, slice_bytes_), chunk_.data()));
    const std::int64_t encoded_ns = clock_();
    if (!codecs::decode_chunk(chunk, decoded_)) return {};
    encoded_bytes += chunk.size();
    encode_ns += encoded_ns - start_ns;
    decode_ns += clock_() - encoded_ns;
  }
  const auto bytes = static_cast<double>(sample_.size());
  return {bytes / static_cast<double>(encoded_bytes), static_cast<double>(encode_ns) / bytes,
          static_cast<double>(decode_ns) / bytes};
}

codecs::Layout Sampler::layout(Content& content, std::size_t message_bytes,
                               const Candidate& candidate) const {
  message_bytes = std::min(message_bytes, content.ready());
  const std::size_t window = std::min(message_bytes, codecs::layout_window_bytes);
  return codecs::find_layout(encoding_of(candidate),
                             content.read(slice_start(message_bytes, 0, 1, window), window));
}

double Sampler::ratio_on_chunks(Content& content, std::size_t message_bytes, const Candidate& candidate,
                                const codecs::Past& past) {
  message_bytes = std::min(message_bytes, content.ready());
  codecs::Encoding encoding = encoding_of(candidate);
  encoding.layout = candidate.layout;
  const std::size_t slices = message_bytes < MiB ? 1 : 3;
  const std::size_t slice_bytes = std::min(message_bytes, 96 * KiB);
  chunk_.resize(std::max(chunk_.size(), codecs::encode_room(slice_bytes)));
  std::size_t encoded_bytes = 0;
  for (std::size_t i = 0; i < slices; ++i) {
    const std::size_t start = slice_start(message_bytes, i, slices, slice_bytes);
    encoding.past = past.from(start);
    encoded_bytes += codecs::encode_chunk(encoding, content.read(start, slice_bytes), chunk_.data());
  }
  return static_cast<double>(slices * slice_bytes) / static_cast<double>(encoded_bytes);
}

}  // namespace compmpi::policy
