#include "shim/transfer/outgoing.hpp"

#include "codecs/chunk.hpp"
#include "codecs/float_scope.hpp"
#include "shim/transfer/reminders.hpp"

namespace compmpi::transfer {
namespace {

constexpr std::size_t paced_window = 6;

}  // namespace

Outgoing::Outgoing(Channel& channel, const policy::Message& message, policy::Decision decision,
                   const Framing& framing, Lesson lesson)
    : channel_(channel),
      message_(message),
      decision_(std::move(decision)),
      framing_(framing),
      lesson_(lesson) {}

Descriptor Outgoing::describe(std::uint32_t slot, std::uint64_t serial) {
  slot_ = slot;
  at_head_ = channel_.meter.read();
  Descriptor descriptor{channel_.job.nonce,
                        serial,
                        message_.bytes,
                        static_cast<std::uint32_t>(framing_.chunk_bytes),
                        0,
                        slot,
                        remind(channel_, peer(), decision_.recall),
                        0};
  descriptor.checksum = checksum_of(descriptor);
  count(sizeof(descriptor));
  return descriptor;
}

Bytes Outgoing::make_head(std::uint32_t slot, std::uint64_t serial, const Chunk& first) {
  Descriptor descriptor = describe(slot, serial);
  descriptor.first_chunk_bytes = static_cast<std::uint32_t>(first.bytes.size());
  descriptor.checksum = checksum_of(descriptor);
  head_.resize(channel_.job.settings.head_bytes);
  bytes_in_head_ = std::min(first.bytes.size(), head_room());
  std::copy_n(first.bytes.begin(), bytes_in_head_, store(head_.data(), descriptor));
  count(head_room());
  return head_;
}

void Outgoing::post(Chunk chunk) {
  posted_bytes_ += chunk.raw_bytes;
  encode_ns_ += chunk.encode_ns;
  if (!framing_.bare && codec_ == codecs::CodecId::none && chunk.bytes.size() >= sizeof(codecs::ChunkHeader))
    codec_ = std::min(load<codecs::ChunkHeader>(chunk.bytes.data()).codec, codecs::all_codecs.back()->id);
  const bool all_in_head = bytes_in_head_ > 0 && bytes_in_head_ == chunk.bytes.size();
  const Bytes bytes = chunk.bytes = chunk.bytes.subspan(std::exchange(bytes_in_head_, 0));
  if (!all_in_head) {
    MPI_Request* request = &posted_.emplace_back(Posted{std::move(chunk), MPI_REQUEST_NULL}).request;
    channel_.meter.time_transport([&] {
      (framing_.paced ? native.Issend : native.Isend)(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE,
                                                      peer(), chunk_tag(slot_), channel_.job.side, request);
    });
    if (posted_bytes_ <= decision_.stored_bytes || decision_.stored_bytes == 0)
      while_timed_ = channel_.meter.read() - at_head_;
    ++channel_.unreceived_messages;
    count(bytes.size());
    quiet_since_ns_ = 0;
  }
  if (!all_posted()) return;
  if (decision_.left_alone) return channel_.statistics.count(*decision_.left_alone, message_.bytes);
  channel_.statistics.count(codec_ != codecs::CodecId::none ? codec_ : decision_.choice.candidate.codec,
                            message_.bytes, wire_bytes_);
}

void Outgoing::count(std::size_t wire_bytes) {
  wire_bytes_ += wire_bytes;
  held_bytes_ += wire_bytes;
  channel_.hold(peer(), wire_bytes);
}

bool Outgoing::window_open() const { return !framing_.paced || posted_.size() < paced_window; }

bool Outgoing::poll() {
  for (int done = 0; !posted_.empty(); posted_.pop_front()) {
    // One call moves a TCP transport on by one step only, and the wire would stand still while we encode.
    const auto test = [&] { native.Test(&posted_.front().request, &done, MPI_STATUS_IGNORE); };
    for (int calls = 1; channel_.meter.time_transport(test) && done == 0 && calls < 16;) ++calls;
    if (done == 0) return false;
    quiet_since_ns_ = 0;
    if (!framing_.paced) continue;
    held_bytes_ -= posted_.front().chunk.bytes.size();
    channel_.release(peer(), posted_.front().chunk.bytes.size());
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
  if (const policy::SnapshotRef offered = std::exchange(decision_.recall, {}).keep)
    offered->hear_from(peer(), receipt_.kept != 0);
  if (lesson_ == Lesson::nothing) return;
  const FloatScope scope;
  policy::Outcome outcome{wire_bytes_, static_cast<double>(encode_ns_), receipt_.decode_ns, receipt_.arrival};
  outcome.arrival.sender_codec_ns = static_cast<double>(while_timed_.codec_ns);
  outcome.arrival.transport_ns += static_cast<double>(while_timed_.transport_ns);
  if (lesson_ == Lesson::link) return channel_.policy.observe_link(message_, outcome.arrival);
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
