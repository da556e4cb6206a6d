#include "shim/collectives/direct.hpp"

#include "shim/mpi/errors.hpp"
#include "shim/p2p/sender.hpp"
#include "shim/p2p/watched_receive.hpp"

namespace compmpi::collectives {

Direct::Direct(Team& team, Collective collective, Legs legs)
    : team_(team),
      communicator_(engine->communicators.find(team.comm())),
      tag_(*communicator_->exchange_tag()),
      legs_(std::move(legs)),
      part_{collective, {communicator_->id(), communicator_->lineage()}, false, legs_.range} {
  requests_.reserve(legs_.receives.size() + legs_.sends.size() + 1);
}

void Direct::note(int error) {
  if (error_ == MPI_SUCCESS) error_ = error;
}

void Direct::post_receives() {
  for (const auto& [rank, block] : legs_.receives) {
    const mpi::IntCount items(block.count, block.type);
    MPI_Request& posted = requests_.emplace_back(MPI_REQUEST_NULL);
    note(p2p::post_receive(
        {block.address, items.count(), items.type(), team_.world_rank(rank), tag_, engine->channel.job.side},
        &posted));
    if (p2p::OperationRef watched = engine->operations.find(posted))
      watched_.emplace_back(rank, std::move(watched));
  }
}

void Direct::send_from(Send& send, const std::byte* packed, std::size_t bytes, codecs::Element element) {
  const mpi::IntCount& items = counts_.emplace_back(static_cast<MPI_Count>(bytes), MPI_BYTE);
  send.call.buffer = packed;
  send.call.count = items.count();
  send.call.type = items.type();
  send.call.packed_from = element;
}

void Direct::prepare_sends() {
  transfer::Channel& channel = engine->channel;
  sends_.reserve(legs_.sends.size());
  for (const auto& [rank, block] : legs_.sends) {
    const mpi::IntCount& items = counts_.emplace_back(block.count, block.type);
    sends_.push_back({rank,
                      {p2p::SendMode::standard,
                       block.address,
                       items.count(),
                       items.type(),
                       team_.world_rank(rank),
                       tag_,
                       channel.job.side,
                       {},
                       &part_}});
    if (!legs_.receives_overwrite_sends) continue;
    const UserBlock original(block);
    std::byte* copy = copies_.emplace_back(channel.pool.take(block.bytes())).get();
    note(transfer::Packer(channel, original.buffer()).pack(0, {copy, block.bytes()}));
    send_from(sends_.back(), copy, block.bytes(), original.buffer().layout.element);
  }
}

// If that loses anything and all must get the same bits, whatever goes plain goes from the decoded values.
void Direct::encode_once() {
  transfer::Channel& channel = engine->channel;
  if (!legs_.sends_are_one_block || (sends_.size() < 2 && !legs_.own_copy)) return;
  const auto crosses = [&](const Send& send) {
    return send.rank != team_.rank() && (team_.apart(send.rank) || settings().may_force(part_.collective));
  };
  const auto first = std::ranges::find_if(sends_, crosses);
  if (first == sends_.end() || !channel.job.may_compress() || channel.gpus.are_opaque() ||
      legs_.sends[0].block.bytes() < settings().smallest_considered()) {
    return;
  }
  const auto far = std::ranges::find_if(sends_, [&](const Send& send) { return team_.apart(send.rank); });
  const p2p::SendCall& call = (far != sends_.end() ? far : first)->call;
  std::vector<int> peers;
  for (const Send& send : sends_) {
    if (crosses(send)) peers.push_back(send.call.destination);
  }
  const p2p::Encoded& encoded =
      part_.shared.emplace(p2p::Sender(call, engine->communicators.find(call.comm)).encode_for_many(peers));
  if (!encoded.lossy || !legs_.own_copy) return;

  const std::size_t bytes = encoded.message.bytes;
  std::byte* decoded = copies_.emplace_back(channel.pool.take(bytes)).get();
  std::size_t offset = 0;
  for (const transfer::Chunk& chunk : encoded.chunks) {
    if (!codecs::decode_chunk(chunk.bytes, {decoded + offset, chunk.raw_bytes}, chunk.past))
      note(transfer::damaged_message_error());
    offset += chunk.raw_bytes;
  }
  for (Send& send : sends_) send_from(send, decoded, bytes, encoded.message.element);
  legs_.to_self.emplace(Block{decoded, static_cast<MPI_Count>(bytes), MPI_BYTE}, *legs_.own_copy);
}

void Direct::copy_to_self() {
  if (legs_.to_self) note(copy(legs_.to_self->first, legs_.to_self->second));
}

void Direct::issue(const Send& send, bool blocking) {
  part_.went_compressed = false;
  MPI_Request* posted = &requests_.emplace_back(MPI_REQUEST_NULL);
  note(blocking ? p2p::send_or_post(send.call, posted) : p2p::post_send(send.call, posted));
  if (part_.went_compressed) compressed_with_.push_back(send.rank);
}

bool Direct::finish(p2p::Patience patience) {
  std::vector<MPI_Status> statuses(requests_.size());
  int done = 1;
  const int count = static_cast<int>(requests_.size());
  int error =
      count == 0
          ? MPI_SUCCESS
          : p2p::complete({p2p::Quorum::all, patience, count, requests_.data(), statuses.data(), &done});
  if (error == MPI_SUCCESS) return done != 0;
  for (const MPI_Status& status : statuses) {
    if (mpi::class_of(error) == MPI_ERR_IN_STATUS && status.MPI_ERROR != MPI_SUCCESS &&
        status.MPI_ERROR != MPI_ERR_PENDING) {
      error = status.MPI_ERROR;
    }
  }
  note(error);
  // The others go on; but if none has been taken off the list, they never will.
  const bool some_completed = std::erase(requests_, MPI_REQUEST_NULL) > 0;
  return requests_.empty() || !some_completed;
}

// Long blocks go last and one at a time, at their receivers' pace, so that their chunks need not all be held
// at once.
int Direct::run(Rest rest) {
  constexpr std::size_t long_block_bytes = 4 * MiB;
  part_.patient = true;
  prepare_sends();
  post_receives();
  encode_once();
  const auto must_wait = [&](const Send& send) {
    return !part_.shared && send.rank != team_.rank() && team_.apart(send.rank) &&
           (mpi::message_bytes(send.call.count, send.call.type) > long_block_bytes ||
            !engine->channel.within_budget(send.call.destination));
  };
  auto send = sends_.begin();
  for (; send != sends_.end() && !must_wait(*send); ++send) issue(*send, false);
  if (const int error = rest ? (*rest)() : MPI_SUCCESS; error != MPI_SUCCESS) {
    rest_failed_ = true;
    error_ = error;
  }
  for (; send != sends_.end(); ++send) issue(*send, must_wait(*send));
  copy_to_self();
  while (!finish(p2p::Patience::wait)) {
  }
  for (const auto& [rank, watched] : watched_) {
    if (static_cast<const p2p::WatchedReceive&>(*watched).came_compressed()) compressed_with_.push_back(rank);
  }
  return error_;
}

int Direct::post(const std::shared_ptr<Direct>& direct, Rest rest, MPI_Request* handle) {
  if (rest) {
    if (const int error = (*rest)(); error != MPI_SUCCESS) {
      direct->rest_failed_ = true;
      return error;
    }
    direct->requests_.push_back(*handle);
  }
  direct->prepare_sends();
  direct->post_receives();
  direct->encode_once();
  for (const Send& send : direct->sends_) direct->issue(send, false);
  direct->copy_to_self();
  direct->part_.shared.reset();
  direct->counts_.clear();
  *handle = engine->operations.launch(direct);
  return MPI_SUCCESS;
}

p2p::Operation::State Direct::advance(bool look) {
  if (!finished_ && look && !std::exchange(advancing_, true)) {
    finished_ = finish(p2p::Patience::test);
    advancing_ = false;
    if (finished_) PMPI_Grequest_complete(request);
  }
  return finished_ ? State::ready : State::waiting;
}

}  // namespace compmpi::collectives
