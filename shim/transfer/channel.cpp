#include "shim/transfer/channel.hpp"

#include "shim/mpi/sizes.hpp"
#include "shim/mpi/version.hpp"
#include "shim/transfer/outgoing.hpp"

namespace compmpi::transfer {
namespace {

// Just under what each MPI library sends eagerly over TCP, where it matters most.
std::size_t eager_bytes() { return (mpi::is_open_mpi() ? 60 : 17) * KiB; }

// The budget is shared out: three quarters for sends and snapshots, of which the snapshots get at most half;
// an eighth for receives; and the rest, with half of what the first leave unused, for idle buffers.
std::size_t sending_budget(const Job& job) { return job.settings.memory / 4 * 3; }
std::size_t idle_budget(const Job& job, std::size_t held) {
  return job.settings.memory / 8 + (sending_budget(job) - std::min(held, sending_budget(job))) / 2;
}

}  // namespace

Channel::Channel(Job settled)
    : job(std::move(settled)),
      gpus(job.settings),
      snapshots(sending_budget(job) / 4,
                [this](std::size_t bytes) { return std::shared_ptr<std::byte>(pool.try_take(bytes)); }),
      policy(job.settings, eager_bytes(), snapshots) {
  pool.keep_at_most(idle_budget(job, 0));
  // What a quick link showed was mostly latency.
  if (job.link_ns_per_byte && !policy::is_slow(*job.link_ns_per_byte))
    policy.assume(*job.link_ns_per_byte / (job.has_quick_links() ? 2 : 1));
}

// Pinning takes far longer than copying, so it only pays for buffers that the pool will keep.
Buffer Channel::try_take_staging(Gpu* gpu, std::size_t bytes) {
  Buffer buffer =
      gpu != nullptr && bytes <= job.settings.memory / 16 ? gpu->pinned.try_take(bytes) : Buffer();
  return buffer ? std::move(buffer) : pool.try_take(bytes);
}

Buffer Channel::take_staging(Gpu* gpu, std::size_t bytes) {
  Buffer buffer = try_take_staging(gpu, bytes);
  if (!buffer) throw std::bad_alloc();
  return buffer;
}

void Channel::post_bytes(int peer, int tag, Bytes record) {
  Parcel& parcel = parcels_.emplace_back();
  std::ranges::copy(record, parcel.bytes.begin());
  native.Isend(parcel.bytes.data(), static_cast<int>(record.size()), MPI_BYTE, peer, tag, job.side,
               &parcel.request);
  ++unreceived_messages;
  reap_parcels();
}

void Channel::reap_parcels() {
  for (int done = 1; !parcels_.empty(); parcels_.pop_front()) {
    native.Test(&parcels_.front().request, &done, MPI_STATUS_IGNORE);
    if (done == 0) return;
  }
}

bool Channel::within_budget(int peer) const {
  // Many ranks may be sending to the same one, so each takes a share; but enough of one to fill a socket.
  const std::size_t share = std::max(sending_budget(job) / job.ranks, 8 * MiB);
  const auto held = held_by_peer_.find(peer);
  return has_spare_slot() && budgeted_bytes() <= sending_budget(job) &&
         (held == held_by_peer_.end() || held->second < share);
}

bool Channel::has_backlog(int peer) const {
  const auto held = held_by_peer_.find(peer);
  return held != held_by_peer_.end() && held->second > 0;
}

void Channel::hold(int peer, std::size_t bytes) {
  held_bytes_ += bytes;
  held_by_peer_[peer] += bytes;
  pool.keep_at_most(idle_budget(job, budgeted_bytes()));
}

void Channel::release(int peer, std::size_t bytes) {
  held_bytes_ -= bytes;
  held_by_peer_[peer] -= bytes;
  pool.keep_at_most(idle_budget(job, budgeted_bytes()));
}

std::uint32_t Channel::adopt(std::shared_ptr<Outgoing> transfer) {
  if (free_slots_.empty()) {
    completed_.resize(slots_.size() + 1);
    receipt_requests_.resize(slots_.size() + 1, MPI_REQUEST_NULL);
    slots_.emplace_back();
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size() - 1));
  }
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  native.Irecv(&transfer->receipt(), sizeof(Receipt), MPI_BYTE, transfer->peer(), receipt_tag(slot), job.side,
               &receipt_requests_[slot]);
  slots_[slot] = std::move(transfer);
  return slot;
}

void Channel::reap() {
  const std::size_t unfinished = slots_.size() - free_slots_.size();
  if (unfinished == 0) return;
  // A look costs as much as there are slots, so during a flood only some sends take one.
  if (++calls_since_look_ <= unfinished / 64) return;
  calls_since_look_ = 0;
  int count = 0;
  // Open MPI returns before it looks again at what its progress has just completed.
  for (int attempt = 0; attempt < 2 && count == 0; ++attempt) {
    native.Testsome(static_cast<int>(slots_.size()), receipt_requests_.data(), &count, completed_.data(),
                    MPI_STATUSES_IGNORE);
  }
  for (int i = 0; i < count; ++i) {
    --unreceived_messages;
    slots_[completed_[i]]->account_for_receipt();
    acknowledged_slots_.push_back(completed_[i]);
  }
  std::erase_if(acknowledged_slots_, [this](std::uint32_t slot) {
    if (!slots_[slot]->finish()) return false;
    slots_[slot].reset();
    free_slots_.push_back(slot);
    return true;
  });
}

void Channel::discard_one_arrival() {
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  native.Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.side, &found, &message, &status);
  if (found == 0) return;
  --unreceived_messages;
  const std::size_t bytes = mpi::received_bytes(status);
  native.Mrecv(pool.take(bytes + 1).get(), static_cast<int>(bytes), MPI_BYTE, &message, MPI_STATUS_IGNORE);
}

void Channel::close() {
  // Whatever reaches a rank that is here belongs to a message that it never received, or cut short.
  for (std::int64_t in_transit = 1; in_transit > 0;) {
    in_transit = unreceived_messages;
    MPI_Request sum = MPI_REQUEST_NULL;
    native.Iallreduce(MPI_IN_PLACE, &in_transit, 1, MPI_INT64_T, MPI_SUM, job.side, &sum);
    for (int done = 0; done == 0; native.Test(&sum, &done, MPI_STATUS_IGNORE)) {
      discard_one_arrival();
      reap();
    }
  }
  while (!parcels_.empty()) reap_parcels();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot]) slots_[slot]->wind_up();
    if (receipt_requests_[slot] == MPI_REQUEST_NULL) continue;
    native.Cancel(&receipt_requests_[slot]);
    native.Wait(&receipt_requests_[slot], MPI_STATUS_IGNORE);
  }
  pool.keep_at_most(0);
}

}  // namespace compmpi::transfer
