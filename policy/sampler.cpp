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
  const std::size_t slice_bytes = std::min(message_bytes, sample_bytes) / slices;
  const std::size_t share = message_bytes / slices;
  sample_.clear();
  for (std::size_t i = 0; i < slices; ++i) {
    const Bytes slice =
        content.read((i * share + (share - slice_bytes) / 2) / alignment * alignment, slice_bytes);
    sample_.insert(sample_.end(), slice.begin(), slice.end());
  }
  chunk_.resize(std::max(chunk_.size(), codecs::encode_room(sample_.size())));
}

Bytes Sampler::encode(const Candidate& candidate) {
  const codecs::Tolerance tolerance = codecs::tolerance_for(loss_, candidate.element, sample_);
  const codecs::Encoding encoding = codecs::encoding_for(candidate.codec, candidate.element, tolerance);
  return {chunk_.data(), codecs::encode_chunk(encoding, sample_, chunk_.data())};
}

double Sampler::ratio(const Candidate& candidate) {
  return static_cast<double>(sample_.size()) / static_cast<double>(encode(candidate).size());
}

Performance Sampler::performance(const Candidate& candidate) {
  decoded_.resize(sample_.size());
  const std::int64_t start = clock_();
  const Bytes chunk = encode(candidate);
  const std::int64_t encoded = clock_();
  if (!codecs::decode_chunk(chunk, decoded_)) return {};
  const auto bytes = static_cast<double>(sample_.size());
  return {bytes / static_cast<double>(chunk.size()), static_cast<double>(encoded - start) / bytes,
          static_cast<double>(clock_() - encoded) / bytes};
}

}  // namespace compmpi::policy
