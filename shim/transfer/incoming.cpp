#include "shim/transfer/incoming.hpp"

#include "codecs/chunk.hpp"
#include "codecs/float_scope.hpp"
#include "shim/mpi/sizes.hpp"

namespace compmpi::transfer {

bool is_head(const Channel& channel, Bytes bytes) { return load<Nonce>(bytes.data()) == channel.job.nonce; }

bool is_intact(const Descriptor& descriptor) {
  return descriptor.checksum == checksum_of(descriptor) && descriptor.slot < slot_count &&
         descriptor.chunk_bytes > 0 &&
         descriptor.chunk_bytes <= std::min(descriptor.message_bytes, codecs::max_chunk_raw_bytes) &&
         descriptor.first_chunk_bytes <= codecs::max_chunk_bytes(descriptor.chunk_bytes);
}

Incoming::Incoming(Channel& channel, int peer, Bytes head, const UserBuffer& destination, bool on_time)
    : channel_(channel),
      peer_(peer),
      descriptor_(load<Descriptor>(head.data())),
      writer_(channel, destination, descriptor_.message_bytes),
      chunks_(divide_up<std::size_t>(descriptor_.message_bytes, descriptor_.chunk_bytes)),
      on_time_(on_time),
      at_head_(channel.meter.read()),
      at_last_arrival_(at_head_) {
  // The head may lie in the very buffer that is about to be decoded into.
  const Bytes prefix =
      head.subspan(sizeof(Descriptor),
                   std::min<std::size_t>(descriptor_.first_chunk_bytes, head.size() - sizeof(Descriptor)));
  Buffer first = channel_.pool.take(codecs::max_chunk_bytes(descriptor_.chunk_bytes));
  std::ranges::copy(prefix, first.get());
  expect(std::move(first), prefix.size());
  fill_window();
}

std::size_t Incoming::raw_bytes_of(std::size_t chunk) const {
  return std::min<std::size_t>(descriptor_.chunk_bytes,
                               descriptor_.message_bytes - chunk * descriptor_.chunk_bytes);
}

void Incoming::expect(Buffer buffer, std::size_t prefix_bytes) {
  const std::size_t chunk = expected_chunks_++;
  Expected& expected = expected_[chunk % window] = {std::move(buffer), prefix_bytes};
  channel_.receiving_bytes += capacity_of(expected.buffer);
  if (chunk == 0 && prefix_bytes == descriptor_.first_chunk_bytes) return;
  native.Irecv(expected.buffer.get() + prefix_bytes,
               static_cast<int>(codecs::max_chunk_bytes(raw_bytes_of(chunk)) - prefix_bytes), MPI_BYTE, peer_,
               chunk_tag(descriptor_.slot), channel_.job.side, &expected.request);
  --channel_.unreceived_messages;
}

void Incoming::fill_window() {
  while (expected_chunks_ < std::min(chunks_, decoded_chunks_ + window)) {
    const bool needed = expected_chunks_ == decoded_chunks_;
    if (!needed && channel_.receiving_bytes > channel_.job.settings.memory / 8) return;
    const std::size_t bytes = codecs::max_chunk_bytes(descriptor_.chunk_bytes);
    Buffer buffer = needed ? channel_.pool.take(bytes) : channel_.pool.try_take(bytes);
    if (!buffer) return;
    expect(std::move(buffer), 0);
  }
}

bool Incoming::advance() {
  if (advancing_) return false;
  while (decoded_chunks_ < chunks_) {
    Expected& next = expected_[decoded_chunks_ % window];
    std::size_t bytes = 0;
    if (next.request != MPI_REQUEST_NULL) {
      int arrived = 0;
      MPI_Status status;
      bool failed = false;
      channel_.meter.time_transport(
          [&] { failed = native.Test(&next.request, &arrived, &status) != MPI_SUCCESS; });
      if (arrived == 0 && !failed) return false;
      if (!failed) bytes = mpi::received_bytes(status);
      note_arrival(bytes, next.buffer.get());
    }
    decode({next.buffer.get(), next.prefix_bytes + bytes});
    channel_.receiving_bytes -= capacity_of(next.buffer);
    next.buffer.reset();
    if (++decoded_chunks_ == chunks_) send_receipt();
    fill_window();
  }
  return true;
}

void Incoming::note_arrival(std::size_t bytes, const std::byte* chunk) {
  channel_.meter.add_arrival(bytes);
  // A message that starts with stored chunks does so to have them timed, with no codec in the way.
  const bool stored = load<codecs::ChunkHeader>(chunk).codec == codecs::CodecId::none;
  if (decoded_chunks_ == 0) starts_stored_ = stored;
  if (starts_stored_ && !stored) timing_over_ = true;
  if (timing_over_) return;
  ++timed_chunks_;
  const Meter::Reading now = channel_.meter.read();
  const Meter::Reading gap = now - at_last_arrival_;
  if (gap.waited_ns > longest_gap_.waited_ns) longest_gap_ = gap;
  at_last_arrival_ = now;
}

void Incoming::decode(Bytes chunk) {
  if (error_ != MPI_SUCCESS) return;  // the rest is only drained, so that the sender finishes
  const MutableBytes raw = writer_.prepare(raw_bytes_of(decoded_chunks_));
  bool intact = false;
  advancing_ = true;
  decode_ns_ += channel_.meter.time_codec([&] { intact = codecs::decode_chunk(chunk, raw); });
  advancing_ = false;
  error_ = intact ? writer_.commit(raw.size()) : damaged_message_error();
}

void Incoming::send_receipt() {
  const FloatScope scope;
  // One gap far longer than the others is a time when the sender was busy elsewhere.
  Meter::Reading span = at_last_arrival_ - at_head_;
  const auto other_gaps = static_cast<std::int64_t>(timed_chunks_) - 1;
  if (other_gaps >= 7 && longest_gap_.waited_ns > 8 * (span.waited_ns - longest_gap_.waited_ns) / other_gaps)
    span = span - longest_gap_;
  const policy::Arrival arrival{static_cast<double>(span.arrived_bytes),
                                static_cast<double>(span.waited_ns),
                                static_cast<double>(span.codec_ns),
                                0,
                                static_cast<double>(span.transport_ns),
                                channel_.meter.take_plain_ns_per_byte(peer_, descriptor_.message_bytes),
                                on_time_ && channel_.meter.attentive_since(at_head_.waited_ns)};
  channel_.policy.observe_inbound(peer_, descriptor_.message_bytes, arrival);
  channel_.post(peer_, receipt_tag(descriptor_.slot), Receipt{arrival, static_cast<double>(decode_ns_)});
}

int damaged_message_error() {
  static const int code = [] {
    int made = MPI_ERR_OTHER;
    PMPI_Add_error_code(MPI_ERR_OTHER, &made);
    PMPI_Add_error_string(made, "compmpi: a compressed message was damaged on its way");
    return made;
  }();
  return code;
}

}  // namespace compmpi::transfer
