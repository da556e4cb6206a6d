#include "shim/p2p/sender.hpp"

#include <bit>

#include "policy/hash.hpp"
#include "shim/mpi/errors.hpp"
#include "shim/mpi/gpu_runtime.hpp"
#include "shim/mpi/sizes.hpp"

namespace compmpi::p2p {

using policy::Reason;

Sender::Sender(const SendCall& call, CommunicatorRef communicator)
    : call_(call), communicator_(std::move(communicator)), bytes_(mpi::message_bytes(call.count, call.type)) {
  transfer::Channel& channel = engine->channel;
  if (call.destination == MPI_PROC_NULL) return;
  if (!communicator_) {
    channel.statistics.count(Reason::communicator, bytes_);
    return;
  }
  // Bad arguments are for the MPI library to report, with no note gone ahead.
  if (!communicator_->has_rank(call.destination) || call.tag < 0 || call.tag > channel.job.highest_tag)
    return;
  if (call.buffer == nullptr && bytes_ > 0 && mpi::layout_of(call.type).first_byte == 0) return;
  const Peer& peer = communicator_->peer(call.destination);
  const std::optional<Reason> reason = peer.left_alone ? peer.left_alone : obstacle();
  if (reason) channel.statistics.count(*reason, bytes_);
  if (!reason || (!peer.left_alone && bytes_ == engine->head_bytes())) peer_ = &peer;
}

std::optional<Reason> Sender::obstacle() const {
  if (bytes_ < engine->channel.job.settings.smallest_considered()) return Reason::small;
  if (call_.mode == SendMode::buffered) return Reason::buffered;
  if (communicator_->freed()) return Reason::communicator;
  if (mpi::gpu_runtime_loaded()) return Reason::gpu_runtime;
  return {};
}

Stream Sender::stream() const { return {communicator_->id(), communicator_->own_rank(), call_.tag}; }

bool Sender::begin() {
  if (!concerns_us()) return false;
  if (is_literal()) {
    engine->notes.announce(peer_->world_rank, stream(), bytes_);
    return false;
  }
  std::optional<Reason> reason = Reason::memory;
  try {
    reason = prepare();
  } catch (const std::bad_alloc&) {  // nothing has been sent, and plain needs no memory of ours
  }
  if (reason) {
    engine->channel.statistics.count(*reason, bytes_);
    source_.reset();
    return false;
  }
  post_head();
  return true;
}

std::optional<Reason> Sender::prepare() {
  transfer::Channel& channel = engine->channel;
  const policy::Settings& settings = channel.job.settings;
  const int peer = peer_->world_rank;
  const transfer::UserBuffer buffer{const_cast<void*>(call_.buffer), call_.count, call_.type,
                                    mpi::layout_of(call_.type)};
  const codecs::Element element = call_.packed_from.value_or(buffer.layout.element);
  channel.reap();
  awaits_match_ = call_.mode == SendMode::synchronous;
  if (!channel.within_budget(peer)) {
    // A forced lossy run must repeat, so timing may not decide what is exact. Waiting bounds the memory
    // instead.
    if (!settings.force || !settings.loss.allowed() || !is_float(element)) return Reason::memory;
    awaits_match_ = true;
  }
  const policy::Message message{bytes_, element, peer,
                                hash_of(communicator_->id(), peer, element, std::bit_width(bytes_)),
                                any_active()};
  source_.emplace(channel, buffer);
  const policy::Decision decision = channel.policy.decide(message, *source_);
  if (decision.left_alone) return decision.left_alone;
  auto outgoing = std::make_shared<transfer::Outgoing>(channel, message, decision, *source_);
  if (source_->error() != MPI_SUCCESS)
    return Reason::incompressible;  // the plain send will say what is wrong
  if (!channel.has_free_slot()) return Reason::memory;
  outgoing_ = std::move(outgoing);
  return {};
}

void Sender::post_head() {
  const std::uint32_t slot = engine->channel.adopt(outgoing_);
  const Bytes head = outgoing_->make_head(slot, engine->notes.announce(peer_->world_rank, stream(), bytes_));
  // Only a synchronous send tells when it has matched. A head with no chunks behind it just has to leave.
  const bool synchronous = awaits_match_ || !outgoing_->fits_in_head();
  awaits_match_ = awaits_match_ || !synchronous;
  error_ = (synchronous ? native.Issend : native.Isend)(head.data(), static_cast<int>(head.size()), MPI_BYTE,
                                                        call_.destination, call_.tag, call_.comm,
                                                        outgoing_->head_request());
  if (error_ == MPI_SUCCESS) outgoing_->post_next(*source_);
}

void Sender::post_all() {
  while (!outgoing_->all_posted()) {
    outgoing_->poll();
    outgoing_->post_next(*source_);
    engine->operations.progress();
  }
  release_source();
}

void Sender::release_source() {
  if (source_->error() != MPI_SUCCESS) error_ = mpi::raise(call_.comm, source_->error());
  source_.reset();
}

void Sender::linger() {
  while (!outgoing_->all_posted()) {
    outgoing_->poll();
    if (outgoing_->window_open() || outgoing_->receiver_stalled()) {
      outgoing_->post_next(*source_);
    } else {
      state_lock.relax();
    }
    engine->operations.progress();
  }
  release_source();
  for (; !done(); state_lock.relax()) engine->operations.progress();
}

bool Sender::done() {
  if (detached_) return true;
  return (outgoing_->poll() || outgoing_->receiver_stalled()) && (!awaits_match_ || outgoing_->head_done());
}

}  // namespace compmpi::p2p
