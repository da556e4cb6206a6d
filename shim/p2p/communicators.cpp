#include "shim/p2p/communicators.hpp"

#include <numeric>

#include "policy/hash.hpp"
#include "shim/mpi/lock.hpp"

namespace compmpi::p2p {
namespace {

std::optional<policy::Reason> reason_to_leave_alone(const transfer::Job& job, MPI_Comm comm, int world_rank) {
  const policy::Settings& settings = job.settings;
  if (world_rank == job.rank) return policy::Reason::to_self;
  if (settings.allows_no_codec()) return policy::Reason::codec_none;
  const bool may_force = comm == job.side ? settings.may_force_anything() : settings.may_force({});
  if (!may_force && job.shares_node(world_rank)) return policy::Reason::same_node;
  return {};
}

int world_rank_of(MPI_Group group, int rank, const transfer::Job& job) {
  int world_rank = MPI_UNDEFINED;
  PMPI_Group_translate_ranks(group, 1, &rank, job.everyone, &world_rank);
  return world_rank;
}

}  // namespace

Communicator::Communicator(const transfer::Job& job, MPI_Comm handle, MPI_Comm members,
                           const Identity& identity)
    : job_(job), handle_(handle), identity_(identity) {
  PMPI_Comm_group(members, &group_);
  PMPI_Group_size(group_, &size_);
  PMPI_Group_rank(group_, &own_rank_);
}

Communicator::~Communicator() { PMPI_Group_free(&group_); }

const Peer& Communicator::peer(int rank) {
  if (const auto known = peers_.find(rank); known != peers_.end()) return known->second;
  const int world_rank = world_rank_of(group_, rank, job_);
  return peers_[rank] = {world_rank, reason_to_leave_alone(job_, handle_, world_rank)};
}

std::vector<int> Communicator::world_ranks() const {
  std::vector<int> own(size_);
  std::vector<int> world(size_);
  std::iota(own.begin(), own.end(), 0);
  PMPI_Group_translate_ranks(group_, size_, own.data(), job_.everyone, world.data());
  return world;
}

std::optional<int> Communicator::exchange_tag() const {
  const std::uint64_t tag = transfer::first_exchange_tag + identity_.lineage;
  if (identity_.lineage == 0 || tag > static_cast<std::uint64_t>(job_.highest_tag)) return {};
  return static_cast<int>(tag);
}

Communicators::Communicators(const transfer::Job& job) : job_(job) {
  if (!job.follows_messages()) return;
  add(MPI_COMM_WORLD, MPI_COMM_WORLD, {1, policy::world_lineage});
  add(MPI_COMM_SELF, MPI_COMM_SELF, {2, 0});
  add(job.side, job.side, {3, 0});
}

CommunicatorRef Communicators::find(MPI_Comm handle) const {
  const auto found = by_handle_.find(handle);
  if (found == by_handle_.end()) return nullptr;
  // While one thread frees a communicator, another may already have been given its handle for a new one.
  const bool stale = found->second->freed() && found->second->freed_by_ != std::this_thread::get_id();
  return stale ? nullptr : found->second;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it counts, in a record that it owns
std::optional<Identity> Communicators::next_child(MPI_Comm parent, std::uint64_t kind) {
  const CommunicatorRef record = find(parent);
  if (!record) return {};
  // The communicators that come out of one split share an identity, but no rank.
  const std::uint64_t number = record->constructions_[kind]++;
  return Identity{hash_of(record->id(), kind, number),
                  kind == 0 ? policy::lineage_of(record->identity_.lineage, number) : 0};
}

void Communicators::add(MPI_Comm handle, MPI_Comm members, const Identity& identity) {
  by_handle_[handle] = std::make_shared<Communicator>(job_, handle, members, identity);
}

int Communicators::remove(MPI_Comm* handle, signature::Comm_free* free) {
  const CommunicatorRef record = handle != nullptr ? find(*handle) : nullptr;
  if (record) record->freed_by_ = std::this_thread::get_id();
  int error = MPI_SUCCESS;
  {
    const Unlocked unlocked;
    error = free(handle);
  }
  if (!record) return error;
  if (*handle != MPI_COMM_NULL) {
    record->freed_by_ = {};
  } else if (find(record->handle_) == record) {
    by_handle_.erase(record->handle_);
  }
  return error;
}

std::uint64_t fingerprint(MPI_Group group, const transfer::Job& job) {
  int size = 0;
  PMPI_Group_size(group, &size);
  std::uint64_t hash = size;
  for (int rank = 0; rank < size; ++rank) hash = hash_of(hash, world_rank_of(group, rank, job));
  return hash;
}

}  // namespace compmpi::p2p
