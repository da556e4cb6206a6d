#include "policy/sampler.hpp"

#include <chrono>

#include "codecs/chunk.hpp"

namespace compmpi::policy {

std::int64_t steady_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Sampler::take(Content& content, std::size_t message_bytes, std::size_t sample_bytes) {
  constexpr std::size_t alignment = 64;
  const std::size_t slices = message_bytes <= sample_bytes ? 1 : message_bytes < MiB ? 4 : 8;
  slice_bytes_ = std::min(message_bytes, sample_bytes) / slices;
  const std::size_t share = message_bytes / slices;
  sample_.clear();
  for (std::size_t i = 0; i < slices; ++i) {
    const Bytes slice =
        content.read((i * share + (share - slice_bytes_) / 2) / alignment * alignment, slice_bytes_);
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

}  // namespace compmpi::policy
