// The communicators whose messages we follow. Each has an id that all its members work out without talking.
// On any other communicator everything is left to the MPI library, and all members agree on that too.
#pragma once

#include <memory>
#include <thread>
#include <unordered_map>

#include "shim/transfer/channel.hpp"

namespace compmpi::collectives {
class Team;
}

namespace compmpi::p2p {

struct Identity {
  std::uint64_t id;
  policy::Lineage lineage;
};

struct Peer {
  int world_rank;
  std::optional<policy::Reason> left_alone;  // the same at both ends of the pair
};

class Communicator {
 public:
  // `members` is a communicator that has the same group as `handle`.
  Communicator(const transfer::Job& job, MPI_Comm handle, MPI_Comm members, const Identity& identity);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  std::uint64_t id() const { return identity_.id; }
  policy::Lineage lineage() const { return identity_.lineage; }
  int size() const { return size_; }
  int own_rank() const { return own_rank_; }
  bool is_probed() const { return handle_ != job_.side; }  // so its heads need notes
  bool has_rank(int rank) const { return rank >= 0 && rank < size_; }
  const Peer& peer(int rank);
  std::vector<int> world_ranks() const;

  // A tag of the side communicator that no other communicator of these ranks has.
  std::optional<int> exchange_tag() const;

  std::shared_ptr<collectives::Team> team;  // from the first collective that needs it

  // Operations outlive MPI_Comm_free.
  bool freed() const { return freed_by_ != std::thread::id(); }
  MPI_Comm handle() const { return handle_; }
  MPI_Comm handle_for_errors() const { return freed() ? MPI_COMM_WORLD : handle_; }

 private:
  friend class Communicators;

  const transfer::Job& job_;
  MPI_Comm handle_;
  Identity identity_;
  MPI_Group group_ = MPI_GROUP_NULL;
  int size_ = 0;
  int own_rank_ = 0;
  std::unordered_map<int, Peer> peers_;
  std::unordered_map<std::uint64_t, std::uint64_t> constructions_;  // how often each kind was made from it
  std::thread::id freed_by_;
};

using CommunicatorRef = std::shared_ptr<Communicator>;

class Communicators {
 public:
  explicit Communicators(const transfer::Job& job);

  CommunicatorRef find(MPI_Comm handle) const;

  // To be called by every rank that takes part in a constructor, before it, with the same `kind`.
  std::optional<Identity> next_child(MPI_Comm parent, std::uint64_t kind);
  void add(MPI_Comm handle, MPI_Comm members, const Identity& identity);

  // Calls `free` without the lock. Attribute callbacks may still communicate meanwhile.
  int remove(MPI_Comm* handle, signature::Comm_free* free);
  void clear() { by_handle_.clear(); }

 private:
  const transfer::Job& job_;
  std::unordered_map<MPI_Comm, CommunicatorRef> by_handle_;
};

// Stands for the members of `group`, on whichever rank.
std::uint64_t fingerprint(MPI_Group group, const transfer::Job& job);

}  // namespace compmpi::p2p
