#include "shim/transfer/outgoing.hpp"

#include "codecs/chunk.hpp"
#include "codecs/float_scope.hpp"

namespace compmpi::transfer {
namespace {

constexpr std::size_t paced_window = 6;

}  // namespace

Outgoing::Outgoing(Channel& channel, const policy::Message& message, const policy::Decision& decision,
                   PackedReader& source)
    : channel_(channel), message_(message), decision_(decision), head_(channel.job.settings.head_bytes) {
  size_chunks();
  encoding_ = codecs::encoding_for(decision.choice.candidate.codec, decision.choice.candidate.element,
                                   tolerance_of(source));
  first_chunk_ = channel_.pool.take(codecs::encode_room(chunk_bytes_));
  first_chunk_bytes_ = encode_next(source, first_chunk_.get());
}

void Outgoing::size_chunks() {
  const policy::Settings& settings = channel_.job.settings;
  // Eager chunks pile up at a receiver that is busy elsewhere. Chunks above any eager limit cannot.
  constexpr std::size_t paced_wire_bytes = 384 * KiB;
  constexpr std::size_t most_chunks = 8192;
  paced_ = decision_.wire_bytes > std::min(4 * MiB, std::max(settings.memory / 8, MiB)) ||
           message_.bytes > 32 * MiB;
  std::size_t bytes = decision_.chunk_bytes;
  if (paced_) {
    const std::size_t ratio = std::clamp<std::size_t>(message_.bytes / (decision_.wire_bytes + 1), 1, 4);
    bytes = round_up(std::clamp(settings.memory / 32, 128 * KiB, ratio * paced_wire_bytes), 8 * KiB);
  }
  bytes = std::max(settings.chunk_bytes.value_or(bytes), round_up(message_.bytes / most_chunks, 64));
  chunk_bytes_ = std::min({bytes, message_.bytes, codecs::max_chunk_raw_bytes});
}

codecs::Tolerance Outgoing::tolerance_of(PackedReader& source) {
  const codecs::Loss& loss = channel_.job.settings.loss;
  const policy::Candidate& candidate = decision_.choice.candidate;
  if (candidate.codec != codecs::CodecId::bounded && candidate.codec != codecs::CodecId::zfp) return {};
  const FloatScope scope;
  codecs::Range range;
  for (std::size_t offset = 0; loss.mode == codecs::Loss::Mode::relative && offset < message_.bytes;
       offset += MiB) {
    const Bytes piece = source.read(offset, std::min(MiB, message_.bytes - offset));
    encode_ns_ +=
        channel_.meter.time_codec([&] { range.include(codecs::finite_range(candidate.element, piece)); });
  }
  return codecs::tolerance_for(loss, candidate.element, range);
}

std::size_t Outgoing::encode_next(PackedReader& source, std::byte* chunk) {
  const Bytes raw = source.read(encoded_bytes_, std::min(chunk_bytes_, message_.bytes - encoded_bytes_));
  const codecs::Encoding encoding = encoded_bytes_ < decision_.stored_bytes ? codecs::Encoding{} : encoding_;
  std::size_t bytes = 0;
  encode_ns_ += channel_.meter.time_codec([&] { bytes = codecs::encode_chunk(encoding, raw, chunk); });
  encoded_bytes_ += raw.size();
  return bytes;
}

Bytes Outgoing::make_head(std::uint32_t slot, std::uint64_t serial) {
  slot_ = slot;
  at_head_ = channel_.meter.read();
  Descriptor descriptor{channel_.job.nonce,
                        serial,
                        message_.bytes,
                        static_cast<std::uint32_t>(chunk_bytes_),
                        static_cast<std::uint32_t>(first_chunk_bytes_),
                        slot,
                        0};
  descriptor.checksum = checksum_of(descriptor);
  std::copy_n(first_chunk_.get(), std::min(first_chunk_bytes_, head_room()), store(head_.data(), descriptor));
  count(head_.size());
  return head_;
}

void Outgoing::post_next(PackedReader& source) {
  if (first_chunk_) {
    Buffer chunk = std::move(first_chunk_);
    if (first_chunk_bytes_ > head_room())
      post(std::move(chunk), head_room(), first_chunk_bytes_ - head_room());
  } else if (Buffer chunk = channel_.pool.try_take(codecs::encode_room(chunk_bytes_))) {
    const std::size_t bytes = encode_next(source, chunk.get());
    post(std::move(chunk), 0, bytes);
  } else if (posted_.empty()) {  // else a buffer comes free once the receiver has taken a chunk
    throw std::bad_alloc();
  }
  if (all_posted()) channel_.statistics.count(encoding_.codec, message_.bytes, wire_bytes_);
}

void Outgoing::post(Buffer buffer, std::size_t offset, std::size_t bytes) {
  Posted& chunk = posted_.emplace_back(Posted{std::move(buffer), bytes, MPI_REQUEST_NULL});
  channel_.meter.time_transport([&] {
    (paced_ ? native.Issend : native.Isend)(chunk.buffer.get() + offset, static_cast<int>(bytes), MPI_BYTE,
                                            peer(), chunk_tag(slot_), channel_.job.side, &chunk.request);
  });
  if (encoded_bytes_ <= decision_.stored_bytes || decision_.stored_bytes == 0)
    while_timed_ = channel_.meter.read() - at_head_;
  ++channel_.unreceived_messages;
  count(bytes);
  quiet_since_ns_ = 0;
}

void Outgoing::count(std::size_t wire_bytes) {
  wire_bytes_ += wire_bytes;
  held_bytes_ += wire_bytes;
  channel_.hold(peer(), wire_bytes);
}

bool Outgoing::window_open() const { return !paced_ || posted_.size() < paced_window; }

bool Outgoing::poll() {
  for (int done = 0; !posted_.empty(); posted_.pop_front()) {
    // One call moves a TCP transport on by one step only, and the wire would stand still while we encode.
    const auto test = [&] { native.Test(&posted_.front().request, &done, MPI_STATUS_IGNORE); };
    for (int calls = 1; channel_.meter.time_transport(test) && done == 0 && calls < 16;) ++calls;
    if (done == 0) return false;
    quiet_since_ns_ = 0;
    if (!paced_) continue;
    held_bytes_ -= posted_.front().bytes;
    channel_.release(peer(), posted_.front().bytes);
  }
  return true;
}

bool Outgoing::head_done() {
  int done = 1;
  if (head_request_ != MPI_REQUEST_NULL) native.Test(&head_request_, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

bool Outgoing::receiver_stalled() {
  if (stalled_) return true;
  // Until the head has matched, the plain send would be waiting too: it is longer than any of our chunks.
  const std::int64_t limit_ns = channel_.policy.stall_limit_ns(message_, channel_.held_bytes());
  if (limit_ns > 0 && !head_done()) return false;
  const std::int64_t now_ns = policy::steady_ns();
  if (quiet_since_ns_ == 0) quiet_since_ns_ = now_ns;
  if (now_ns - quiet_since_ns_ < limit_ns) return false;
  ++channel_.statistics.detached_sends;
  channel_.policy.observe_stall(message_);
  return stalled_ = true;
}

void Outgoing::account_for_receipt() {
  const FloatScope scope;
  policy::Outcome outcome{wire_bytes_, static_cast<double>(encode_ns_), receipt_.decode_ns, receipt_.arrival};
  outcome.arrival.sender_codec_ns = static_cast<double>(while_timed_.codec_ns);
  outcome.arrival.transport_ns += static_cast<double>(while_timed_.transport_ns);
  channel_.statistics.saved_ns += channel_.policy.observe(message_, decision_, outcome);
}

bool Outgoing::finish() {
  if (!poll() || !head_done()) return false;
  channel_.release(peer(), std::exchange(held_bytes_, 0));
  return true;
}

void Outgoing::wind_up() {
  while (!poll()) {
  }
  if (!head_done()) native.Request_free(&head_request_);
}

}  // namespace compmpi::transfer
