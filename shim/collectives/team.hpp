// What a communicator's collectives keep from call to call. Everything in shim/collectives expects the lock
// to be held.
#pragma once

#include <deque>
#include <map>

#include "policy/tuner.hpp"
#include "shim/collectives/plans/placement.hpp"
#include "shim/mpi/topology.hpp"
#include "shim/p2p/engine.hpp"

namespace compmpi::collectives {

using p2p::engine;
using policy::Algorithm;
using policy::Collective;

inline const policy::Settings& settings() { return engine->channel.job.settings; }

class Team {
 public:
  // Null for a communicator that is left to the MPI library. It lives as long as the communicator.
  static Team* of(MPI_Comm comm);

  Team(MPI_Comm comm, p2p::Communicator& communicator) : comm_(comm), communicator_(communicator) {}

  MPI_Comm comm() const { return comm_; }
  const p2p::Communicator& communicator() const { return communicator_; }
  int rank() const { return communicator_.own_rank(); }
  int size() const { return communicator_.size(); }

  // These take memory in proportion to the size, so small calls do not ask.
  int world_rank(int rank) { return geography().world_ranks[rank]; }
  bool apart(int rank) { return !engine->channel.job.shares_node(world_rank(rank)); }

  // Null if this collective has no link to cross. Where compression is forced, ranks inside one node count as
  // nodes.
  const Placement* placement_for(Collective collective);

  const mpi::Neighbours& neighbours();

  // All of this is the same on every rank.
  std::uint64_t pipelines_run = 0;
  std::map<std::pair<Collective, int>, policy::Tuner> tuners;  // by size class

  // The same at both ends of each pair: how often to leave its blocks to the MPI library before trying again.
  struct BackOff {
    unsigned skips = 0;
    unsigned misses = 0;
  };
  std::unordered_map<int, BackOff> back_offs;

  // This rank's pipelined transfers whose receipts have yet to come.
  std::deque<std::shared_ptr<transfer::Outgoing>> unacknowledged;

  bool float_reductions_are_slow = true;  // all so far

 private:
  struct Geography {
    std::vector<int> world_ranks;
    Placement placement;
    bool one_node;
  };

  Geography& geography();

  MPI_Comm comm_;
  p2p::Communicator& communicator_;
  std::optional<Geography> geography_;
  std::optional<mpi::Neighbours> neighbours_;
};

}  // namespace compmpi::collectives
