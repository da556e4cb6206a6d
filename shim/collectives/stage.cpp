#include "shim/collectives/stage.hpp"

#include <bit>

#include "codecs/float_scope.hpp"
#include "policy/hash.hpp"

namespace compmpi::collectives {
namespace {

using policy::Reason;
using transfer::Chunk;

constexpr std::size_t piece_bytes =
    128 * KiB;  // of work that has no chunks to go by, and of chunks inside a node
constexpr std::size_t sample_bytes = 16 * KiB;  // the least that the policy needs to have seen

}  // namespace

Stage::Stage(Run& run, std::size_t step, Span part)
    : run_(run),
      step_(run.plan.steps[step]),
      offset_(part.offset),
      bytes_(part.bytes),
      origin_{{}, run.work.range, settings().number_of(run.work.rule), run.work.element} {
  const Work& work = run.work;
  const auto is_far = [&](const Edge& edge) { return work.placement.apart(edge.rank, run.team.rank()); };
  inlets_.reserve(step_.sources.size());
  for (const Source& source : step_.sources) {
    Inlet& inlet = inlets_.emplace_back(Inlet{source});
    if (source.kind == Source::Kind::step) inlet.local = std::move(run.values[source.step]);
    if (source.kind != Source::Kind::own) continue;
    inlet.local =
        std::make_shared<Value>(Value{nullptr, mpi::offset_by(work.own, step_.own_offset + offset_), bytes_});
  }
  for (const Edge& edge : step_.targets) outlets_.push_back({edge, is_far(edge)});
  relays_ =
      inlets_.size() == 1 && step_.sources[0].kind == Source::Kind::peer && is_far(step_.sources[0].edge);
  rounds_ = !relays_ && !outlets_.empty() && outlets_[0].far && work.reduction &&
            work.reduction->rounding.kind != codecs::Tolerance::Kind::exact;
  if (step_.feeds) run.values[step] = output_;
}

Value Stage::scratch() const {
  Value value{space_.take(bytes_)};
  value.data = value.memory.get();
  return value;
}

// Memory is taken only once there is something to put in it.
void Stage::begin() {
  if (inlets_.size() == 1 && inlets_[0].local) {
    input_ = {inlets_[0].local->memory, inlets_[0].local->data};
    return;
  }
  std::byte* result = mpi::offset_by(run_.work.result, step_.result_offset + offset_);
  const bool holds_an_operand = result == mpi::offset_by(run_.work.own, step_.own_offset + offset_) &&
                                std::any_of(inlets_.begin() + 1, inlets_.end(),
                                            [](const Inlet& inlet) { return inlet.local != nullptr; });
  input_ = step_.keep && !holds_an_operand ? Value{nullptr, result} : scratch();
}

void Stage::place_output(bool changes_input) {
  std::byte* result = mpi::offset_by(run_.work.result, step_.result_offset + offset_);
  // The program's contribution may not be changed; and in place, a later step may overwrite it before it has
  // left.
  const bool needs_copy = !input_.memory && (changes_input || (step_.feeds && input_.data == result));
  *output_ = step_.keep ? Value{nullptr, result} : needs_copy ? scratch() : Value{input_.memory, input_.data};
}

bool Stage::advance() {
  if (done_) return false;
  bool moved = false;
  for (std::size_t index = 0; index < inlets_.size(); ++index) moved = gather(index) || moved;
  if (!opened_ && !open_outlets()) return moved;
  moved = settle() || moved;
  moved = post_bare() || moved;
  done_ = output_->ready == bytes_ &&
          std::ranges::all_of(outlets_, [](const Outlet& outlet) { return outlet.outgoing->all_posted(); });
  if (done_) {
    encoder_.reset();
    inlets_.clear();
    input_ = {};
    output_.reset();
  }
  return moved;
}

void Stage::note(int error) {
  if (run_.error == MPI_SUCCESS) run_.error = error;
}

// Each source is combined only as far as the one before it has been, which fixes the order.
bool Stage::gather(std::size_t index) {
  const std::size_t limit = index == 0 ? bytes_ : inlets_[index - 1].taken;
  if (inlets_[index].taken == limit) return false;
  const bool moved = inlets_[index].local ? gather_local(index, limit) : gather_from_peer(index, limit);
  input_.ready = inlets_.back().taken;
  return moved;
}

bool Stage::gather_local(std::size_t index, std::size_t limit) {
  Inlet& inlet = inlets_[index];
  std::size_t bytes = std::min(limit, inlet.local->ready) - inlet.taken;
  if (bytes == 0) return false;
  if (input_.data == nullptr) begin();
  if (index > 0 || input_.data != inlet.local->data) {
    bytes = std::min(bytes, 4 * piece_bytes);
    const std::byte* operand = inlet.local->data + inlet.taken;
    std::byte* total = input_.data + inlet.taken;
    if (run_.error == MPI_SUCCESS)
      note(index == 0 ? space_.copy(total, operand, bytes)
                      : space_.combine(*run_.work.reduction, {operand, bytes}, total));
  }
  inlet.taken += bytes;
  return true;
}

bool Stage::open_inlet(std::size_t index) {
  Inlet& inlet = inlets_[index];
  const Edge& edge = inlet.source.edge;
  const int peer = run_.team.world_rank(edge.rank);
  const std::optional<transfer::Opening> opening = engine->openings.claim(peer, hash_of(run_.key, edge.key));
  run_.awaits_opening = run_.awaits_opening || !opening;
  if (!opening) return false;
  if (input_.data == nullptr) begin();
  if (!transfer::is_intact(opening->descriptor)) {
    note(transfer::damaged_message_error());
    return true;
  }
  if (opening->descriptor.message_bytes != bytes_) note(MPI_ERR_TRUNCATE);  // the ranks' counts differ
  if (!run_.work.reduction) origin_ = *opening;
  origin_.descriptor = opening->descriptor;
  origin_.bare = opening->bare;
  const bool lands = index == 0 && opening->bare && run_.error == MPI_SUCCESS && space_.gpu() == nullptr;
  // A chunk that finds no receive posted costs an allocation and a copy, just when this rank has fallen
  // behind.
  const std::size_t window =
      lands ? 512 : std::clamp<std::size_t>(2 * MiB / opening->descriptor.chunk_bytes, 6, 64);
  inlet.incoming.emplace(
      channel_, peer, opening->descriptor, Bytes(),
      transfer::Incoming::Manner{inlet.looks > 3, run_.team.apart(edge.rank), opening->bare,
                                 lands ? input_.data : nullptr, window, space_.gpu()});
  return true;
}

bool Stage::gather_from_peer(std::size_t index, std::size_t limit) {
  Inlet& inlet = inlets_[index];
  if (!inlet.incoming && !open_inlet(index)) {
    ++inlet.looks;
    return false;
  }
  if (!inlet.incoming || inlet.incoming->done()) {  // it was not what we expected
    inlet.taken = limit;
    inlet.local = std::make_shared<Value>(Value{input_.memory, input_.data, bytes_});
    return true;
  }
  if (relays_ && !opened_ && !open_outlets()) return false;
  const Chunk* chunk = inlet.incoming->front();
  if (chunk == nullptr) {
    run_.lookout.add(*inlet.incoming);
    return false;
  }
  if (run_.error == MPI_SUCCESS) {
    if (inlet.taken + chunk->raw_bytes > limit) return false;
    if (relays_ && !origin_.bare && !encoder_) post_encoded(*chunk);
    std::byte* total = input_.data + inlet.taken;
    note(index == 0 ? space_.decode(*inlet.incoming, total)
                    : space_.decode_and_combine(*inlet.incoming, *run_.work.reduction, total));
    if (run_.error == MPI_SUCCESS) inlet.taken += chunk->raw_bytes;
  }
  inlet.incoming->pop();
  return true;
}

policy::Message Stage::message_for(const Outlet& outlet) const {
  const Work& work = run_.work;
  return {bytes_,
          origin_.element,
          run_.team.world_rank(outlet.edge.rank),
          hash_of(run_.team.communicator().id(), work.collective, origin_.element, std::bit_width(bytes_),
                  origin_.rule),
          run_.plan.duplex,
          work.terms.value_or(settings().terms_for(work.collective, origin_.element, bytes_,
                                                   settings().rule_numbered(origin_.rule))),
          origin_.range,
          work.reduction.has_value(),
          space_.gpu() != nullptr,
          false,
          channel_.meter.core.crowding_percent()};
}

transfer::Framing Stage::framing_for(const policy::Message& message, const policy::Decision& decision) const {
  const FloatScope scope;
  const policy::Route route = channel_.policy.route_to(message);
  // On a slow link, nearly two jumbo frames. Below this, the cost of a message outweighs that of filling the
  // pipeline.
  const std::size_t least_wire_bytes =
      message.terms.force || policy::is_slow(route.ns_per_byte) ? 17 * KiB : 256 * KiB;
  const bool bare = decision.left_alone.has_value();
  const std::size_t usual = bare ? policy::chunk_raw_bytes(GiB, route, {}) : decision.chunk_bytes;
  const std::size_t least = bare ? least_wire_bytes : least_wire_bytes * bytes_ / (decision.wire_bytes + 1);
  const std::size_t granule = bare ? KiB : 8 * KiB;  // the codecs' tiles
  const std::size_t bytes =
      std::min(usual, std::max({run_.plan.chunk_bytes, least, granule}) / granule * granule);
  return {std::min(settings().chunk_bytes.value_or(bytes), bytes_), false, bare};
}

std::vector<int> Stage::far_peers() const {
  std::vector<int> peers;
  for (const Outlet& outlet : outlets_) {
    if (outlet.far) peers.push_back(run_.team.world_rank(outlet.edge.rank));
  }
  return peers;
}

// Chunks that lean on earlier messages go on as they came only if the next ranks hold those too. If not, they
// are encoded again: the strong codec made them, and it loses nothing the second time.
policy::Decision Stage::relay(transfer::Framing& framing) {
  policy::Decision decision{origin_.bare ? std::optional(origin_.why_bare) : std::nullopt};
  framing = {origin_.descriptor.chunk_bytes, false, origin_.bare};
  decision.recall = inlets_[0].incoming->recall();
  if (!decision.recall.past[0]) return decision;
  channel_.reap();
  if (decision.recall.past_is_held_by(far_peers())) return decision;
  decision.recall.past = {};
  policy::Decision afresh;
  afresh.choice.candidate = {codecs::CodecId::strong, origin_.element};
  DenseSource nothing_yet(space_, input_.data, 0);
  encoder_.emplace(channel_, message_for(outlets_[0]), afresh, framing.chunk_bytes, nothing_yet);
  return decision;
}

bool Stage::open_outlets() {
  const bool has_origin =
      relays_ ? inlets_[0].incoming || inlets_[0].local : input_.ready >= std::min(bytes_, sample_bytes);
  if (!has_origin) return false;
  if (channel_.free_slots() < outlets_.size()) {
    run_.awaits_slot = true;
    return false;
  }
  policy::Decision decision{Reason::same_node};
  const transfer::Framing inside_node{std::min(settings().chunk_bytes.value_or(piece_bytes), bytes_), false,
                                      true};
  transfer::Framing framing = inside_node;
  if (run_.error != MPI_SUCCESS || outlets_.empty() || !outlets_[0].far) {
    // There is nothing to decide.
  } else if (relays_) {
    decision = relay(framing);
  } else if (const policy::Message message = message_for(outlets_[0]);
             message.terms.force || run_.team.apart(outlets_[0].edge.rank)) {
    const bool whole = step_.sources.size() == 1 && step_.sources[0].kind == Source::Kind::own;
    const std::uint64_t series = hash_of(message.stream, bytes_, step_.own_offset, step_.result_offset,
                                         offset_, outlets_[0].edge.key, whole);
    const std::vector<int> peers = far_peers();
    channel_.reap();
    DenseSource content(space_, input_.data, input_.ready);
    decision = channel_.policy.decide(message, content, {series, peers, whole ? bytes_ : sample_bytes});
    framing = framing_for(message, decision);
    if (!framing.bare) encoder_.emplace(channel_, message, decision, framing.chunk_bytes, content);
  }
  const bool output_is_used = step_.feeds || (!outlets_.empty() && !outlets_.back().far);
  decodes_own_ = !rounds_ && !relays_ && encoder_ && encoder_->loses() && (step_.keep || output_is_used);
  place_output(rounds_ || decodes_own_);
  for (Outlet& outlet : outlets_) {
    if (outlet.far) open(outlet, decision, framing);
    if (!outlet.far) open(outlet, {Reason::same_node}, inside_node);
  }
  return opened_ = true;
}

void Stage::open(Outlet& outlet, const policy::Decision& decision, const transfer::Framing& framing) {
  using Lesson = transfer::Outgoing::Lesson;
  const Lesson lesson = !run_.team.apart(outlet.edge.rank) ? Lesson::nothing
                        : encoder_ && !relays_             ? Lesson::link_and_codec
                                                           : Lesson::link;
  outlet.framing = framing;
  outlet.outgoing =
      std::make_shared<transfer::Outgoing>(channel_, message_for(outlet), decision, framing, lesson);
  engine->openings.announce(outlet.outgoing, hash_of(run_.key, outlet.edge.key),
                            {{},
                             origin_.range,
                             origin_.rule,
                             origin_.element,
                             framing.bare,
                             decision.left_alone.value_or(Reason{})});
  run_.sending.push_back(outlet.outgoing);
  run_.team.unacknowledged.push_back(outlet.outgoing);
}

bool Stage::settle() {
  const std::size_t offset = output_->ready;
  const std::size_t available = input_.ready - offset;
  const std::size_t bytes = encoder_ ? encoder_->next_bytes() : std::min(available, 2 * piece_bytes);
  if (run_.error != MPI_SUCCESS) {
    output_->ready = input_.ready;
    return available > 0;
  }
  if (bytes == 0 || bytes > available) return false;
  const Bytes input(input_.data + offset, bytes);
  std::byte* output = output_->data + offset;
  if (rounds_) note(space_.round(*run_.work.reduction, input, output));
  if (encoder_ && run_.error == MPI_SUCCESS) {
    DenseSource source(space_, rounds_ ? output_->data : input_.data,
                       rounds_ ? offset + bytes : input_.ready);
    const Chunk chunk = encoder_->next(source);
    note(source.error());
    post_encoded(chunk);
    if (decodes_own_ && space_.gpu() != nullptr) note(space_.decode(chunk, output));
    if (decodes_own_ && space_.gpu() == nullptr) encoder_->reconstruct(input, chunk, output);
  }
  if (!rounds_ && !decodes_own_ && output != input.data()) note(space_.copy(output, input.data(), bytes));
  output_->ready += bytes;
  return true;
}

void Stage::post_encoded(const Chunk& chunk) {
  for (const Outlet& outlet : outlets_) {
    if (!outlet.framing.bare) outlet.outgoing->post(chunk);
  }
}

bool Stage::post_bare() {
  const auto failed = [this] { return run_.error != MPI_SUCCESS; };
  bool moved = false;
  for (const Outlet& outlet : outlets_) {
    while (!outlet.outgoing->all_posted() && (outlet.framing.bare || failed())) {
      const std::size_t offset = outlet.outgoing->posted_bytes();
      const std::size_t bytes = std::min(outlet.framing.chunk_bytes, bytes_ - offset);
      if (!failed() && offset + bytes > output_->ready) break;
      Chunk chunk{output_->memory, {output_->data + offset, bytes}, bytes};
      if (!failed()) note(space_.bring_to_host(chunk));
      if (failed()) chunk.bytes = {};
      outlet.outgoing->post(std::move(chunk));
      moved = true;
    }
  }
  return moved;
}

}  // namespace compmpi::collectives
