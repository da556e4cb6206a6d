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
  if (staged || !buffer_.layout.takes_a_head) make_bounce();
}

void WatchedReceive::make_bounce() {
  transfer::Channel& channel = engine->channel;
  bounce_ =
      channel.take_staging(channel.gpus.of(buffer_.address, buffer_.count, buffer_.type), buffer_.bytes());
}

bool WatchedReceive::may_get_head() const {
  return source_ == MPI_ANY_SOURCE || !communicator_->is_probed() ||
         !engine->truces.holds_with(communicator_->peer(source_).world_rank);
}

void WatchedReceive::join_landing() {
  if (!communicator_) return;
  landing_ = &engine->landings[first_byte()];
  const bool is_alone = landing_->receives++ == 0;
  if (bounce_) return;
  if (is_alone) {
    landing_->exposed = this;
  } else if (may_get_head() || (landing_->exposed != nullptr && landing_->exposed->may_get_head())) {
    make_bounce();
    diverted_ = true;
  }
}

void WatchedReceive::leave_landing() {
  Landing* landing = std::exchange(landing_, nullptr);
  if (landing == nullptr) return;
  if (landing->exposed == this) landing->exposed = nullptr;
  if (--landing->receives == 0) engine->landings.erase(first_byte());
  if (diverted_) bounce_.reset();
}

// An earlier receive that could have taken this one's message has matched another, which is about to land.
bool WatchedReceive::would_cover_a_head() {
  WatchedReceive* exposed = landing_ != nullptr ? landing_->exposed : nullptr;
  if (exposed == nullptr || exposed->state_ != State::waiting) return false;
  exposed->look();
  return origin_ == Origin::pattern && exposed->could_claim(matched_);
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
    std::optional<mpi::QuietErrors> quiet;
    if (mpi::errors_may_return || error_target() == engine->channel.job.side) quiet.emplace(error_target());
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
  if (state_ == State::working && work()) state_ = State::ready;
  if (state_ == State::ready) leave_landing();
  return state_;
}

// True once the whole message is in the program's buffer.
bool WatchedReceive::work() {
  if (would_cover_a_head()) return false;
  if (!delivery_) {
    take_plain(bounced_bytes_);
    return true;
  }
  if (!delivery_->advance()) return false;
  if (error_ == MPI_SUCCESS) error_ = delivery_->error();
  delivery_.reset();
  return true;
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
  matched_ = {communicator_->id(), status.MPI_SOURCE, status.MPI_TAG};
  if (!peer.left_alone && bytes == engine->head_bytes()) {
    transfer::PackedReader reader(channel, buffer_);
    const Bytes arrived = bounce_ ? Bytes(bounce_.get(), bytes) : reader.read(0, bytes);
    if (error_ = reader.error(); error_ != MPI_SUCCESS) return;
    if (transfer::is_head(channel, arrived)) return take_head(peer, arrived);
    if (origin_ == Origin::pattern && communicator_->is_probed())
      engine->notes.claim_literal(peer.world_rank, matched_);
  } else if (!peer.left_alone && bytes >= channel.job.settings.smallest_considered()) {
    channel.meter.add_plain_message(peer.world_rank, bytes, posted_);
  }
  if (!bounce_) return;
  bounced_bytes_ = std::min(bytes, buffer_.bytes());
  if (diverted_) {
    state_ = State::working;
  } else {
    take_plain(bounced_bytes_);
  }
}

void WatchedReceive::take_plain(std::size_t bytes) {
  error_ = transfer::Packer(engine->channel, buffer_).unpack(0, {bounce_.get(), bytes});
}

void WatchedReceive::take_head(const Peer& peer, Bytes head) {
  const auto descriptor = load<transfer::Descriptor>(head.data());
  if (!transfer::is_intact(descriptor)) {
    engine->notes.doubt_oldest(matched_.source, matched_.tag);
    error_ = transfer::damaged_message_error();
    return;
  }
  delivery_ = std::make_unique<transfer::Delivery>(engine->channel, peer.world_rank, head, buffer_, posted_);
  if (communicator_->is_probed()) engine->notes.claim_head(peer.world_rank, matched_, descriptor.serial);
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

bool WatchedReceive::cancel() {
  if (diverted_ && !own_status_) native.Cancel(&request);
  return diverted_ || own_status_;
}

// The MPI library's persistent request is tied to its buffer, so a diverted start is an ordinary receive.
int WatchedReceive::start(MPI_Request* handle, const OperationRef& self) {
  diverted_ = false;
  if (communicator_ && !communicator_->freed()) join_landing();
  const auto post = [&](void* buffer, int count, MPI_Datatype type) {
    return native.Irecv(buffer, count, type, source_, tag_, communicator_->handle(), &request);
  };
  if (const int error = diverted_ ? post_with(post) : native.Start(handle); error != MPI_SUCCESS) {
    leave_landing();
    return error;
  }
  if (!diverted_) request = *handle;
  state_ = State::waiting;
  posted_ = engine->channel.meter.read();
  own_status_.reset();
  true_bytes_.reset();
  error_ = MPI_SUCCESS;
  engine->operations.activate(self);
  return MPI_SUCCESS;
}

}  // namespace compmpi::p2p
