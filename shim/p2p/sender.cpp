#include "shim/p2p/sender.hpp"

#include <bit>

#include "codecs/float_scope.hpp"
#include "policy/hash.hpp"
#include "shim/mpi/errors.hpp"
#include "shim/mpi/habits.hpp"
#include "shim/mpi/sizes.hpp"

namespace compmpi::p2p {
namespace {

using policy::Reason;

// Eager chunks pile up at a receiver that is busy elsewhere. Chunks above any eager limit cannot, but on a
// slow link their round trips queue behind data going the other way. So there a sender that waits relies on
// its window instead, in an exchange, or if it is `patient` and its receiver never elsewhere for long.
transfer::Framing framing_for(const policy::Message& message, const policy::Decision& decision,
                              bool patient) {
  const FloatScope scope;
  const policy::Settings& settings = engine->channel.job.settings;
  constexpr std::size_t paced_wire_bytes = 384 * KiB;
  constexpr std::size_t most_chunks = 8192;
  const bool is_slow = policy::is_slow(engine->channel.policy.route_to(message).ns_per_byte);
  const bool paced = engine->channel.policy.must_be_paced(message, decision);
  const bool stays_eager = is_slow && (patient || (message.duplex && !message.held_whole));
  std::size_t bytes = decision.chunk_bytes;
  if (paced && !stays_eager) {
    const std::size_t ratio = std::clamp<std::size_t>(message.bytes / (decision.wire_bytes + 1), 1, 4);
    bytes = round_up(std::clamp(settings.memory / 32, 128 * KiB, ratio * paced_wire_bytes), 8 * KiB);
  }
  bytes = std::max(settings.chunk_bytes.value_or(bytes), round_up(message.bytes / most_chunks, 64));
  return {std::min({bytes, message.bytes, codecs::max_chunk_raw_bytes}), paced};
}

class BusySender {
 public:
  BusySender() { ++engine->channel.busy_senders; }
  ~BusySender() { --engine->channel.busy_senders; }
  BusySender(const BusySender&) = delete;
  BusySender& operator=(const BusySender&) = delete;
};

}  // namespace

Sender::Sender(const SendCall& call, CommunicatorRef communicator)
    : call_(call), communicator_(std::move(communicator)), bytes_(mpi::message_bytes(call.count, call.type)) {
  transfer::Channel& channel = engine->channel;
  if (call.destination == MPI_PROC_NULL) return;
  if (const std::optional<Reason> reason = may_rest() ? engine->rests.take(rest_key()) : std::nullopt) {
    channel.statistics.count(*reason, bytes_);
    return;
  }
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
  if (engine->channel.gpus.are_opaque()) return Reason::gpu_runtime;
  return {};
}

std::uint64_t Sender::rest_key() const {
  return Rests::key_of(call_.comm, call_.destination, call_.type, bytes_);
}

// Rules tell streams apart by more than the key does.
void Sender::begin_rest(const policy::Message& message, Reason reason) const {
  if (!may_rest() || !engine->channel.job.settings.rules.empty() || !engine->rests.has_room_for(rest_key()))
    return;
  const unsigned sends = engine->channel.policy.hand_over_rest(message);
  engine->rests.begin({rest_key(), sends, reason});
  engine->truces.count_sends(sends);
}

bool Sender::under_truce() const {
  return communicator_->is_probed() && engine->truces.forbids_heads_to(peer_->world_rank);
}

std::uint64_t Sender::announce() const {
  if (!communicator_->is_probed()) return 0;
  return engine->notes.announce(peer_->world_rank,
                                {communicator_->id(), communicator_->own_rank(), call_.tag}, bytes_);
}

bool Sender::begin(Pace pace) {
  pace_ = pace;
  if (!concerns_us()) return false;
  if (is_literal()) {
    announce();
    return false;
  }
  std::optional<Reason> reason = Reason::memory;
  try {
    reason = prepare();
  } catch (const std::bad_alloc&) {  // nothing has been sent, and plain needs no memory of ours
  }
  if (reason) {
    engine->channel.statistics.count(*reason, bytes_);
    encoder_.reset();
    source_.reset();
    return false;
  }
  if (call_.part != nullptr) call_.part->went_compressed = true;
  post_head();
  return true;
}

policy::Message Sender::describe() const {
  const CollectivePart* part = call_.part;
  const int peer = peer_->world_rank;
  const policy::Settings& settings = engine->channel.job.settings;
  const auto collective = part != nullptr ? std::optional(part->collective) : std::nullopt;
  const Identity communicator =
      part != nullptr ? part->communicator : Identity{communicator_->id(), communicator_->lineage()};
  const policy::Traffic traffic{collective, call_.packed_from.value_or(mpi::layout_of(call_.type).element),
                                bytes_, communicator.lineage, part != nullptr ? -1 : call_.tag};
  const policy::Rule* rule = settings.rule_for(traffic);
  const codecs::Element element = element_under(rule, traffic);
  // A program that does not wait for its send is about to receive or compute, and a fast link needs that core
  // too. On a slow one, only the past tells of a receive that is posted after the send.
  const bool has_other_work =
      pace_ == Pace::at_once && part == nullptr &&
      (engine->channel.job.has_fast_links() || (bytes_ > MiB && engine->channel.meter.was_answered(bytes_)));
  return {bytes_,
          element,
          peer,
          hash_of(communicator.id, peer, element, std::bit_width(bytes_), collective.has_value(),
                  settings.number_of(rule)),
          any_active() || has_other_work,
          settings.terms_for(collective, element, bytes_, rule),
          part != nullptr && element == traffic.element ? part->range : std::nullopt,
          false,
          engine->channel.gpus.of(call_.buffer, call_.count, call_.type) != nullptr,
          engine->channel.has_backlog(peer),
          engine->channel.meter.core.crowding_percent(),
          pace_ == Pace::at_once};
}

// Leaves the chunks to encoder_.
Encoded Sender::decide(const policy::Message& message, const policy::Audience& audience) {
  transfer::Channel& channel = engine->channel;
  if (!message.terms.force && channel.job.shares_node(message.peer)) return {message, {Reason::same_node}};
  source_.emplace(channel, buffer_of(call_));
  Encoded encoded{message, channel.policy.decide(message, *source_, audience)};
  if (encoded.decision.left_alone) return encoded;
  encoded.framing = framing_for(message, encoded.decision, patient_);
  encoder_.emplace(channel, message, encoded.decision, encoded.framing.chunk_bytes, *source_);
  encoded.lossy = encoder_->loses();
  return encoded;
}

Encoded Sender::encode_for_many(std::span<const int> peers) {
  engine->channel.reap();
  const policy::Message message = describe();
  Encoded encoded = decide(message, {hash_of(message.stream, bytes_), peers});
  while (encoder_ && encoder_->next_bytes() > 0) encoded.chunks.push_back(encoder_->next(*source_));
  if (source_ && source_->error() != MPI_SUCCESS) return {encoded.message, {Reason::incompressible}};
  return encoded;
}

std::optional<Reason> Sender::prepare() {
  transfer::Channel& channel = engine->channel;
  channel.reap();
  if (communicator_->is_probed()) engine->truces.count_sends(1);
  if (under_truce()) return Reason::shared_buffer;
  const policy::Message message = describe();
  awaits_match_ = call_.mode == SendMode::synchronous;
  patient_ = call_.part != nullptr && call_.part->patient;
  if (!channel.within_budget(message.peer)) {
    // A forced lossy run must repeat, so timing may not decide what is exact. Waiting bounds the memory
    // instead.
    if (!message.terms.force || !message.terms.loss.allowed() || !is_float(message.element))
      return Reason::memory;
    awaits_match_ = true;
  }
  const bool shared = call_.part != nullptr && call_.part->shared;
  if (shared && !message.terms.force && channel.job.shares_node(message.peer)) return Reason::same_node;
  // Tags are left out of the series, since some programs count their steps in them.
  const Encoded own =
      shared ? Encoded{} : decide(message, {hash_of(message.peer, bytes_), {&message.peer, 1}});
  const Encoded& encoded = shared ? *call_.part->shared : own;
  if (encoded.decision.left_alone) {
    begin_rest(message, *encoded.decision.left_alone);
    return encoded.decision.left_alone;
  }
  if (!encoded.decision.recall.past_is_held_by({&message.peer, 1})) return Reason::memory;
  first_chunk_ = shared ? encoded.chunks.front() : encoder_->next(*source_);
  if (source_ && source_->error() != MPI_SUCCESS)
    return Reason::incompressible;  // the plain send will say what is wrong
  if (!channel.has_spare_slot()) return Reason::memory;
  if (under_truce()) return Reason::shared_buffer;  // by another thread, while the codec ran
  outgoing_ = std::make_shared<transfer::Outgoing>(channel, message, encoded.decision, encoded.framing,
                                                   transfer::Outgoing::Lesson::link_and_codec);
  return {};
}

void Sender::post_head() {
  const std::uint32_t slot = engine->channel.adopt(outgoing_);
  const Bytes head = outgoing_->make_head(slot, announce(), first_chunk_);
  // Only a synchronous send tells when it has matched. A head with no chunks behind it just has to leave.
  const bool is_safe = call_.comm == MPI_COMM_WORLD || call_.comm == engine->channel.job.side ||
                       !mpi::habits.synchronous_sends_need_communicator;
  const bool synchronous = awaits_match_ || (is_safe && !patient_ && !outgoing_->fits_in_head(first_chunk_));
  awaits_match_ = awaits_match_ || !synchronous;
  error_ = (synchronous ? native.Issend : native.Isend)(head.data(), static_cast<int>(head.size()), MPI_BYTE,
                                                        call_.destination, call_.tag, call_.comm,
                                                        outgoing_->head_request());
  if (error_ == MPI_SUCCESS) outgoing_->post(std::move(first_chunk_));
}

void Sender::post_next() {
  if (!encoder_) return outgoing_->post(call_.part->shared->chunks[++chunks_taken_]);
  if (std::optional<transfer::Chunk> chunk = encoder_->try_next(*source_)) {
    outgoing_->post(std::move(*chunk));
  } else if (outgoing_->poll()) {  // else a buffer comes free once the receiver has taken a chunk
    outgoing_->post(encoder_->next(*source_));
  }
}

void Sender::post_all() {
  for (const BusySender busy; !outgoing_->all_posted();) {
    outgoing_->poll();
    post_next();
    engine->operations.progress();
  }
  release_source();
}

bool Sender::receiver_stalled() { return !patient_ && outgoing_->receiver_stalled(); }

void Sender::release_source() {
  if (source_ && source_->error() != MPI_SUCCESS) error_ = mpi::raise(call_.comm, source_->error());
  source_.reset();
  encoder_.reset();
}

void Sender::linger() {
  for (const BusySender busy; !outgoing_->all_posted();) {
    outgoing_->poll();
    if (outgoing_->window_open() || receiver_stalled()) {
      post_next();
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
  return (outgoing_->poll() || receiver_stalled()) && (!awaits_match_ || outgoing_->head_done());
}

}  // namespace compmpi::p2p
