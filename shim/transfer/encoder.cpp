#include "shim/transfer/encoder.hpp"

#include "codecs/chunk.hpp"
#include "codecs/float_scope.hpp"

namespace compmpi::transfer {

codecs::Range range_of(policy::Content& content, codecs::Element element, std::size_t bytes) {
  codecs::Range range;
  for (std::size_t offset = 0; offset < bytes; offset += MiB) {
    const Bytes piece = content.read(offset, std::min(MiB, bytes - offset));
    const Unlocked unlocked;
    const FloatScope scope;
    range.include(codecs::finite_range(element, piece));
  }
  return range;
}

Encoder::Encoder(Channel& channel, const policy::Message& message, const policy::Decision& decision,
                 std::size_t chunk_bytes, policy::Content& content)
    : channel_(channel),
      message_bytes_(message.bytes),
      stored_bytes_(decision.stored_bytes),
      chunk_bytes_(chunk_bytes) {
  const auto [codec, element] = decision.choice.candidate;
  const codecs::Loss loss = may_lose(codec) ? message.terms.loss : codecs::Loss{};
  codecs::Range range = message.range.value_or(codecs::Range{});
  if (loss.mode == codecs::Loss::Mode::relative && !message.range) {
    const std::int64_t start_ns = policy::steady_ns();
    range = range_of(content, element, message.bytes);
    unreported_ns_ = policy::steady_ns() - start_ns;
  }
  encoding_ = codecs::encoding_for(codec, element, codecs::tolerance_for(loss, element, range));
}

std::optional<Chunk> Encoder::try_next(policy::Content& content) {
  Chunk chunk{channel_.pool.try_take(codecs::encode_room(chunk_bytes_))};
  if (!chunk.memory) return {};
  const Bytes raw = content.read(position_, next_bytes());
  const codecs::Encoding encoding = position_ < stored_bytes_ ? codecs::Encoding{} : encoding_;
  chunk.raw_bytes = raw.size();
  chunk.encode_ns = std::exchange(unreported_ns_, 0) + channel_.meter.time_codec([&] {
    chunk.bytes = {chunk.memory.get(), codecs::encode_chunk(encoding, raw, chunk.memory.get())};
  });
  position_ += raw.size();
  return chunk;
}

Chunk Encoder::next(policy::Content& content) {
  std::optional<Chunk> chunk = try_next(content);
  if (!chunk) throw std::bad_alloc();
  return std::move(*chunk);
}

}  // namespace compmpi::transfer
