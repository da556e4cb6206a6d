// Tries codecs on a few slices of a message.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codecs/codec.hpp"
#include "policy/cost.hpp"

namespace compmpi::policy {

// A message as a run of packed bytes, wherever they lie.
class Content {
 public:
  virtual ~Content() = default;
  // Valid until the next read.
  virtual Bytes read(std::size_t offset, std::size_t bytes) = 0;
  // How far it is there yet.
  virtual std::size_t ready() const { return SIZE_MAX; }
};

using Clock = std::int64_t (*)();
std::int64_t steady_ns();

struct Candidate {
  codecs::CodecId codec;
  codecs::Element element;
  codecs::Layout layout;
};

class Sampler {
 public:
  explicit Sampler(Clock clock) : clock_(clock) {}

  // Without a range, the sample's own stands in for the message's.
  void allow(const codecs::Loss& loss, const std::optional<codecs::Range>& range) {
    loss_ = loss;
    range_ = range;
  }

  // Gathers at most this many slices from across the message.
  void take(Content& content, std::size_t message_bytes, std::size_t slices, std::size_t slice_bytes);

  // Of the slices joined: quick, and fair to codecs that only look at neighbouring values.
  double ratio(const Candidate& candidate);

  // Slice by slice, or a repeat that is megabytes away would pass for one that a chunk could use.
  Performance performance(const Candidate& candidate);

  // The strong codec needs rows and planes in one piece, so these take longer samples of their own.
  codecs::Layout layout(Content& content, std::size_t message_bytes, const Candidate& candidate) const;
  double ratio_on_chunks(Content& content, std::size_t message_bytes, const Candidate& candidate,
                         const codecs::Past& past);

 private:
  codecs::Encoding encoding_of(const Candidate& candidate) const;

  Clock clock_;
  codecs::Loss loss_;
  std::optional<codecs::Range> range_;
  std::size_t slice_bytes_ = 0;
  std::vector<std::byte> sample_;
  std::vector<std::byte> chunk_;
  std::vector<std::byte> decoded_;
};

}  // namespace compmpi::policy
