#include "shim/p2p/watched_receive.hpp"

#include "shim/mpi/errors.hpp"

namespace compmpi::p2p {

WatchedReceive::WatchedReceive(CommunicatorRef communicator, const ReceiveCall& call, Origin origin,
                               bool staged)
    : communicator_(std::move(communicator)),
      errors_on_(communicator_ ? communicator_ : engine->communicators.find(call.comm)),
      source_(call.source),
      tag_(call.tag),
      origin_(origin),
      buffer_{call.buffer, call.count, call.type, mpi::layout_of(call.type)},
      type_hold_(call.type),
      posted_(engine->channel.meter.read()) {
  transfer::Channel& channel = engine->channel;
  if (staged || !buffer_.layout.takes_a_head)
    bounce_ = channel.take_staging(channel.gpus.of(call.buffer, call.count, call.type), buffer_.bytes());
}

MPI_Comm WatchedReceive::error_target() const {
  return errors_on_ ? errors_on_->handle_for_errors() : MPI_COMM_WORLD;
}

bool WatchedReceive::could_claim(const Stream& stream) const {
  return state_ == State::waiting && origin_ == Origin::pattern && communicator_ &&
         communicator_->id() == stream.communicator &&
         (source_ == MPI_ANY_SOURCE || source_ == stream.source) &&
         (tag_ == MPI_ANY_TAG || tag_ == stream.tag);
}

void WatchedReceive::look() {
  int done = 0;
  int error = MPI_SUCCESS;
  MPI_Status status;
  {
    const mpi::QuietErrors quiet(error_target());
    error = native.Request_get_status(request, &done, &status);
    if ((done != 0 || error != MPI_SUCCESS) && persistent && !mpi::is_open_mpi()) stand_in(status, error);
  }
  if (done != 0 || error != MPI_SUCCESS) completed(status, error);
}

// From version 4.1, MPICH takes a persistent request for inactive once a look has found it complete. No wait
// would then report it, or its status.
void WatchedReceive::stand_in(const MPI_Status& status, int error) {
  native.Wait(&request, MPI_STATUS_IGNORE);
  PMPI_Grequest_complete(request = new_generalized_request());
  own_status_ = status;
  error_ = error;
}

Operation::State WatchedReceive::advance(bool may_look) {
  if (state_ == State::waiting && may_look) look();
  if (state_ == State::working && delivery_->advance()) {
    if (error_ == MPI_SUCCESS) error_ = delivery_->error();
    delivery_.reset();
    state_ = State::ready;
  }
  return state_;
}

void WatchedReceive::completed(const MPI_Status& status, int error) {
  if (state_ != State::waiting) return;
  state_ = State::ready;
  int cancelled = 0;
  if (error == MPI_SUCCESS) PMPI_Test_cancelled(&status, &cancelled);
  if (error != MPI_SUCCESS || cancelled != 0) return;
  try {
    take(status);
  } catch (
      const std::bad_alloc&) {  // some other call may be looking, and this one must not pass for a success
    error_ = MPI_ERR_NO_MEM;
  }
}

void WatchedReceive::take(const MPI_Status& status) {
  transfer::Channel& channel = engine->channel;
  const std::size_t bytes = mpi::received_bytes(status);
  std::size_t& in_a_row = engine->operations.plain_receives_in_a_row;
  in_a_row = bytes == engine->head_bytes() ? 0 : in_a_row + 1;
  if (!communicator_) return take_plain(std::min(bytes, buffer_.bytes()));
  const Peer& peer = communicator_->peer(status.MPI_SOURCE);
  if (!peer.left_alone && bytes == engine->head_bytes()) {
    const Stream stream{communicator_->id(), status.MPI_SOURCE, status.MPI_TAG};
    transfer::PackedReader reader(channel, buffer_);
    const Bytes arrived = bounce_ ? Bytes(bounce_.get(), bytes) : reader.read(0, bytes);
    if (error_ = reader.error(); error_ != MPI_SUCCESS) return;
    if (transfer::is_head(channel, arrived)) return take_head(peer, stream, arrived);
    if (origin_ == Origin::pattern && communicator_->is_probed())
      engine->notes.claim_literal(peer.world_rank, stream);
  } else if (!peer.left_alone && bytes >= channel.job.settings.smallest_considered()) {
    channel.meter.add_plain_message(peer.world_rank, bytes, posted_);
  }
  if (bounce_) take_plain(std::min(bytes, buffer_.bytes()));
}

void WatchedReceive::take_plain(std::size_t bytes) {
  error_ = transfer::Packer(engine->channel, buffer_).unpack(0, {bounce_.get(), bytes});
}

void WatchedReceive::take_head(const Peer& peer, const Stream& stream, Bytes head) {
  const auto descriptor = load<transfer::Descriptor>(head.data());
  if (!transfer::is_intact(descriptor)) {
    engine->notes.doubt_oldest(stream.source, stream.tag);
    error_ = transfer::damaged_message_error();
    return;
  }
  delivery_ = std::make_unique<transfer::Delivery>(engine->channel, peer.world_rank, head, buffer_, posted_);
  if (communicator_->is_probed()) engine->notes.claim_head(peer.world_rank, stream, descriptor.serial);
  true_bytes_ = std::min<std::size_t>(descriptor.message_bytes, buffer_.bytes());
  if (descriptor.message_bytes > buffer_.bytes()) error_ = MPI_ERR_TRUNCATE;
  state_ = State::working;
}

int WatchedReceive::conclude(MPI_Status& status) const {
  if (own_status_) mpi::copy_status(*own_status_, status);
  // In bytes: the two MPI libraries count the elements of other types differently here.
  if (true_bytes_) PMPI_Status_set_elements_x(&status, MPI_BYTE, static_cast<MPI_Count>(*true_bytes_));
  return error_;
}

int WatchedReceive::start(MPI_Request* handle, const OperationRef& self) {
  const int error = native.Start(handle);
  if (error != MPI_SUCCESS) return error;
  request = *handle;
  state_ = State::waiting;
  posted_ = engine->channel.meter.read();
  own_status_.reset();
  true_bytes_.reset();
  error_ = MPI_SUCCESS;
  engine->operations.activate(self);
  return MPI_SUCCESS;
}

}  // namespace compmpi::p2p
