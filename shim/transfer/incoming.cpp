#include "shim/transfer/incoming.hpp"

#include "codecs/chunk.hpp"
#include "codecs/float_scope.hpp"
#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/transfer/reminders.hpp"

namespace compmpi::transfer {
namespace {

Bytes prefix_in(Bytes head) {
  const Bytes room = head.subspan(sizeof(Descriptor));
  return room.first(std::min<std::size_t>(load<Descriptor>(head.data()).first_chunk_bytes, room.size()));
}

Incoming::Manner manner_of(const Meter& meter, const Meter::Reading& posted, DeviceBuffer* device) {
  constexpr std::int64_t surely_waited_ns = 40'000;
  const Meter::Reading now = meter.read();
  const Meter::Reading lead = now - posted;
  return {.on_time =
              lead.waited_ns >= surely_waited_ns && meter.attentive_since(now.waited_ns - surely_waited_ns),
          .gpu = device != nullptr ? &device->gpu() : nullptr,
          .lead_ns = std::max<std::int64_t>(lead.waited_ns - lead.codec_ns, 0)};
}

}  // namespace

bool is_head(const Channel& channel, Bytes bytes) { return load<Nonce>(bytes.data()) == channel.job.nonce; }

bool is_intact(const Descriptor& descriptor) {
  return descriptor.checksum == checksum_of(descriptor) && descriptor.slot < slot_count &&
         descriptor.chunk_bytes > 0 &&
         descriptor.chunk_bytes <= std::min(descriptor.message_bytes, codecs::max_chunk_raw_bytes) &&
         descriptor.first_chunk_bytes <= codecs::max_chunk_bytes(descriptor.chunk_bytes);
}

Incoming::Incoming(Channel& channel, int peer, const Descriptor& descriptor, Bytes prefix,
                   const Manner& manner)
    : channel_(channel),
      peer_(peer),
      descriptor_(descriptor),
      manner_(manner),
      recall_(transfer::recall(channel, peer, descriptor, manner.gpu == nullptr)),
      chunks_(divide_up<std::size_t>(descriptor.message_bytes, descriptor.chunk_bytes)),
      expected_(std::min(chunks_, manner.window)),
      at_head_(channel.meter.read()),
      at_last_arrival_(at_head_) {
  if (!prefix.empty()) {  // it may lie in the very buffer that is about to be decoded into
    Buffer first = channel_.take_staging(manner_.gpu, room_for(descriptor_.chunk_bytes));
    std::ranges::copy(prefix, first.get());
    expect(std::move(first), prefix.size());
  }
  fill_window();
}

std::size_t Incoming::room_for(std::size_t raw_bytes) const {
  return manner_.bare ? raw_bytes : codecs::max_chunk_bytes(raw_bytes);
}

void Incoming::expect(Buffer buffer, std::size_t prefix_bytes) {
  const std::size_t offset = expected_chunks_ * descriptor_.chunk_bytes;
  const std::size_t raw_bytes =
      std::min<std::size_t>(descriptor_.chunk_bytes, descriptor_.message_bytes - offset);
  std::byte* place = buffer ? buffer.get() : manner_.landing + offset;
  const std::size_t capacity = capacity_of(buffer);
  Expected& expected = expected_[expected_chunks_++ % expected_.size()] = {
      {std::move(buffer), {place, prefix_bytes}, raw_bytes, 0, recall_.past_from(offset)}, capacity};
  channel_.receiving_bytes += capacity;
  if (prefix_bytes > 0 && prefix_bytes == descriptor_.first_chunk_bytes) return;
  native.Irecv(place + prefix_bytes, static_cast<int>(room_for(raw_bytes) - prefix_bytes), MPI_BYTE, peer_,
               chunk_tag(descriptor_.slot), channel_.job.side, &expected.request);
  --channel_.unreceived_messages;
}

void Incoming::fill_window() {
  while (expected_chunks_ < std::min(chunks_, taken_chunks_ + expected_.size())) {
    Buffer buffer;
    if (manner_.landing == nullptr) {
      const bool needed = expected_chunks_ == taken_chunks_;
      if (!needed && channel_.receiving_bytes > channel_.job.settings.memory / 8) return;
      const std::size_t bytes = room_for(descriptor_.chunk_bytes);
      buffer =
          needed ? channel_.take_staging(manner_.gpu, bytes) : channel_.try_take_staging(manner_.gpu, bytes);
      if (!buffer) return;
    }
    expect(std::move(buffer), 0);
  }
}

void Incoming::look() {
  int complete = 0;
  MPI_Status status;
  bool failed = false;
  channel_.meter.time_transport([&] { failed = native.Test(&request(), &complete, &status) != MPI_SUCCESS; });
  if (complete == 0 && !failed) return;
  request() = MPI_REQUEST_NULL;
  arrived(status, failed);
}

void Incoming::arrived(const MPI_Status& status, bool failed) {
  Chunk& chunk = next().chunk;
  const std::size_t bytes = failed ? 0 : mpi::received_bytes(status);
  chunk.bytes = {chunk.bytes.data(), failed ? 0 : chunk.bytes.size() + bytes};
  if (manner_.timed) note_arrival(chunk, bytes);
}

int Incoming::decode_front(std::byte* raw) {
  const Chunk& chunk = next().chunk;
  bool intact = chunk.bytes.size() == chunk.raw_bytes;
  if (!manner_.bare) {
    decode_ns_ += channel_.meter.time_codec([&] {
      intact = codecs::decode_chunk(chunk.bytes, {raw, chunk.raw_bytes}, chunk.past);
    });
  } else if (chunk.bytes.data() != raw) {
    std::ranges::copy(chunk.bytes, raw);
  }
  if (intact && recall_.keep) {
    std::byte* copy = recall_.keep->bytes().data() + taken_chunks_ * descriptor_.chunk_bytes;
    channel_.meter.time_codec([&] { std::memcpy(copy, raw, chunk.raw_bytes); });
    kept_bytes_ += chunk.raw_bytes;
  }
  return intact ? MPI_SUCCESS : damaged_message_error();
}

void Incoming::start_front(DeviceDecoder& decoder, std::byte* raw, gpu::Combine how,
                           codecs::Element element) {
  decode_ns_ +=
      channel_.meter.time_device([&] { decoder.start(next().chunk, manner_.bare, raw, how, element); });
}

int Incoming::await(DeviceDecoder& decoder) {
  int error = MPI_SUCCESS;
  decode_ns_ += channel_.meter.time_device([&] { error = decoder.finish(); });
  return error;
}

void Incoming::pop() {
  Expected& taken = expected_[taken_chunks_++ % expected_.size()];
  channel_.receiving_bytes -= taken.capacity;
  taken = {};
  if (done()) send_receipt();
  fill_window();
}

void Incoming::note_arrival(const Chunk& chunk, std::size_t bytes) {
  channel_.meter.add_arrival(bytes);
  // A message that starts with stored chunks does so to have them timed, with no codec in the way.
  const bool stored = chunk.bytes.size() >= chunk.raw_bytes;
  if (taken_chunks_ == 0) starts_stored_ = stored;
  if (starts_stored_ && !stored) timing_over_ = true;
  if (timing_over_) return;
  ++timed_chunks_;
  const Meter::Reading now = channel_.meter.read();
  const Meter::Reading gap = now - at_last_arrival_;
  if (gap.waited_ns > longest_gap_.waited_ns) longest_gap_ = gap;
  at_last_arrival_ = now;
}

bool Incoming::keep_snapshot() {
  if (kept_bytes_ != descriptor_.message_bytes) return false;
  try {
    channel_.snapshots.keep(peer_, descriptor_.reminder.keep_as, recall_.keep);
  } catch (const std::bad_alloc&) {
    return false;
  }
  return true;
}

void Incoming::send_receipt() {
  const std::uint64_t kept = keep_snapshot() ? 1 : 0;
  if (!manner_.timed) return channel_.post(peer_, receipt_tag(descriptor_.slot), Receipt{{}, 0, kept});
  const FloatScope scope;
  if (manner_.bare && manner_.on_time)
    channel_.meter.add_plain_wait(peer_, descriptor_.message_bytes, at_head_);
  // One gap far longer than the others is a time when the sender was busy elsewhere. Bare chunks are all
  // expected at once, and may well complete in a lump.
  Meter::Reading span = at_last_arrival_ - at_head_;
  const auto other_gaps = static_cast<std::int64_t>(timed_chunks_) - 1;
  if (!manner_.bare && other_gaps >= 7 &&
      longest_gap_.waited_ns > 8 * (span.waited_ns - longest_gap_.waited_ns) / other_gaps)
    span = span - longest_gap_;
  const policy::Arrival arrival{static_cast<double>(span.arrived_bytes),
                                static_cast<double>(span.waited_ns),
                                static_cast<double>(span.codec_ns),
                                0,
                                static_cast<double>(span.transport_ns),
                                channel_.meter.take_plain_ns_per_byte(peer_, descriptor_.message_bytes),
                                static_cast<double>(manner_.lead_ns),
                                manner_.on_time && channel_.meter.attentive_since(at_head_.waited_ns)};
  channel_.policy.observe_inbound(peer_, descriptor_.message_bytes, arrival);
  channel_.post(peer_, receipt_tag(descriptor_.slot),
                Receipt{arrival, static_cast<double>(decode_ns_), kept});
}

Delivery::Delivery(Channel& channel, int peer, Bytes head, const UserBuffer& destination,
                   const Meter::Reading& posted)
    : channel_(channel),
      writer_(channel, destination, load<Descriptor>(head.data()).message_bytes),
      incoming_(channel, peer, load<Descriptor>(head.data()), prefix_in(head),
                manner_of(channel.meter, posted, writer_.device())) {
  DeviceBuffer* device = writer_.device();
  if (device != nullptr && load<Descriptor>(head.data()).message_bytes <= destination.bytes() &&
      device->packed())
    decoder_.emplace(channel, device->gpu());
}

bool Delivery::advance() {
  if (advancing_) return false;
  // While chunks keep coming, this rank's own would stop, and the link would carry one direction at a time.
  for (std::size_t turns = channel_.busy_senders > 0 ? 1 : SIZE_MAX; turns-- > 0 && !incoming_.done();
       incoming_.pop()) {
    if (incoming_.front() == nullptr) incoming_.look();
    if (incoming_.front() == nullptr) break;
    // After an error the rest is only drained, so that the sender finishes.
    if (error_ == MPI_SUCCESS) decode_front(incoming_.front()->raw_bytes);
  }
  if (decoder_) await_device();
  return incoming_.done();
}

void Delivery::decode_front(std::size_t raw_bytes) {
  if (decoder_) {
    incoming_.start_front(*decoder_, writer_.device()->packed().data + decoded_bytes_);
    decoded_bytes_ += raw_bytes;
    return;
  }
  std::byte* raw = writer_.prepare(raw_bytes).data();
  advancing_ = true;
  error_ = incoming_.decode_front(raw);
  advancing_ = false;
  if (error_ == MPI_SUCCESS) error_ = writer_.commit(raw_bytes);
}

// Streams are not kept while chunks are awaited: there may be thousands of receives.
void Delivery::await_device() {
  const int error = incoming_.await(*decoder_);
  if (error_ == MPI_SUCCESS) error_ = error;
  if (error_ == MPI_SUCCESS && incoming_.done())
    error_ = writer_.device()->scatter(0, std::exchange(decoded_bytes_, 0));
}

int damaged_message_error() {
  return mpi::error_saying("compmpi: a compressed message was damaged on its way", mpi::Keep::error_class);
}

}  // namespace compmpi::transfer
