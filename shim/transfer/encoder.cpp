#include "shim/transfer/encoder.hpp"

#include "codecs/chunk.hpp"
#include "codecs/float_scope.hpp"

namespace compmpi::transfer {

codecs::Range range_of(Source& source, codecs::Element element, std::size_t bytes) {
  if (const OnDevice values = source.on_device(); values && values.suits(element)) {
    if (const Gpu::Lease queue(*values.gpu); queue->prepare()) {
      queue->find_range(element, values.data, bytes);
      source.note(queue.finish());
      const FloatScope scope;
      return queue->outcome().range;
    }
  }
  codecs::Range range;
  for (std::size_t offset = 0; offset < bytes; offset += MiB) {
    const Bytes piece = source.read(offset, std::min(MiB, bytes - offset));
    const Unlocked unlocked;
    const FloatScope scope;
    range.include(codecs::finite_range(element, piece));
  }
  return range;
}

Encoder::Encoder(Channel& channel, const policy::Message& message, const policy::Decision& decision,
                 std::size_t chunk_bytes, Source& source)
    : channel_(channel),
      recall_(decision.recall),
      message_bytes_(message.bytes),
      stored_bytes_(decision.stored_bytes),
      chunk_bytes_(chunk_bytes) {
  const auto [codec, element, layout] = decision.choice.candidate;
  const codecs::Loss loss = may_lose(codec) ? message.terms.loss : codecs::Loss{};
  codecs::Range range = message.range.value_or(codecs::Range{});
  if (loss.mode == codecs::Loss::Mode::relative && !message.range) {
    const std::int64_t start_ns = policy::steady_ns();
    range = range_of(source, element, message.bytes);
    unreported_ns_ = policy::steady_ns() - start_ns;
  }
  encoding_ = codecs::encoding_for(codec, element, codecs::tolerance_for(loss, element, range));
  encoding_.layout = layout;
}

codecs::Encoding Encoder::encoding_at(std::size_t position) const {
  if (position < stored_bytes_) return {};
  codecs::Encoding encoding = encoding_;
  encoding.past = recall_.past_from(position);
  return encoding;
}

// The device works on the next few chunks while this one is on the wire.
void Encoder::launch_ahead(Source& source) {
  const OnDevice raw = source.on_device();
  if (!raw || !raw.suits(encoding_.element) || position_ < stored_bytes_) return;
  for (std::size_t at = position_ + launched_.size() * chunk_bytes_; launched_.size() < raw.gpu->streams;
       at += chunk_bytes_) {
    if (at >= message_bytes_ || at + bytes_at(at) > source.ready() || !gpu::encodes(encoding_, bytes_at(at)))
      return;
    Launched chunk{raw.gpu->pinned.try_take(codecs::max_chunk_bytes(chunk_bytes_)), Gpu::Lease(*raw.gpu)};
    if (!chunk.memory || !chunk.queue->prepare()) return;
    chunk.queue->encode(encoding_, raw.data + at, bytes_at(at), chunk.memory.get());
    launched_.push_back(std::move(chunk));
  }
}

// Nothing if the device has left the next chunk to the host.
std::optional<Chunk> Encoder::take_launched(Source& source) {
  launch_ahead(source);
  if (launched_.empty()) return {};
  Launched launched = std::move(launched_.front());
  launched_.pop_front();
  unreported_ns_ += channel_.meter.time_device([&] { source.note(launched.queue.finish()); });
  const gpu::Outcome outcome = launched.queue->outcome();
  if (outcome.failed) return {};
  const Bytes bytes(launched.memory.get(), outcome.chunk_bytes);
  return Chunk{std::move(launched.memory), bytes};
}

std::optional<Chunk> Encoder::encode_on_host(Source& source) {
  Chunk chunk{channel_.pool.try_take(codecs::encode_room(chunk_bytes_))};
  if (!chunk.memory) return {};
  const Bytes raw = source.read(position_, next_bytes());
  const codecs::Encoding encoding = encoding_at(position_);
  chunk.past = encoding.past;
  unreported_ns_ += channel_.meter.time_codec([&] {
    chunk.bytes = {chunk.memory.get(), codecs::encode_chunk(encoding, raw, chunk.memory.get())};
  });
  // This is not the codec's time: the copy is made whichever codec runs.
  if (recall_.keep) {
    channel_.meter.time_codec(
        [&] { codecs::reconstruct(encoding, raw, chunk.bytes, recall_.keep->bytes().data() + position_); });
  }
  return chunk;
}

std::optional<Chunk> Encoder::try_next(Source& source) {
  std::optional<Chunk> chunk = take_launched(source);
  if (!chunk) chunk = encode_on_host(source);
  if (!chunk) {
    launched_.clear();  // they would be taken for this one
    return {};
  }
  if (source.error() != MPI_SUCCESS) chunk->bytes = {};
  chunk->raw_bytes = next_bytes();
  chunk->encode_ns = std::exchange(unreported_ns_, 0);
  position_ += chunk->raw_bytes;
  return chunk;
}

Chunk Encoder::next(Source& source) {
  std::optional<Chunk> chunk = try_next(source);
  if (!chunk) throw std::bad_alloc();
  return std::move(*chunk);
}

void Encoder::reconstruct(Bytes raw, const Chunk& chunk, std::byte* decoded) {
  channel_.meter.time_codec(
      [&] { codecs::reconstruct(encoding_at(position_ - chunk.raw_bytes), raw, chunk.bytes, decoded); });
}

}  // namespace compmpi::transfer
