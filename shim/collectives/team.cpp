#include "shim/collectives/team.hpp"

namespace compmpi::collectives {

Team* Team::of(MPI_Comm comm) {
  const p2p::CommunicatorRef communicator = engine->communicators.find(comm);
  if (!communicator) return nullptr;
  if (!communicator->team) communicator->team = std::make_shared<Team>(comm, *communicator);
  return communicator->team.get();
}

Team::Geography& Team::geography() {
  if (geography_) return *geography_;
  std::vector<int> world_ranks = communicator_.world_ranks();
  std::vector<int> nodes = world_ranks;
  for (int& node : nodes) node = engine->channel.job.nodes[node];
  const bool one_node = std::ranges::count(nodes, nodes[0]) == size();
  Placement placement(one_node ? world_ranks : nodes);
  return geography_.emplace(Geography{std::move(world_ranks), std::move(placement), one_node});
}

const Placement* Team::placement_for(Collective collective) {
  if (size() == 1 || !engine->channel.job.may_take_collectives()) return nullptr;
  return !geography().one_node || settings().may_force(collective) ? &geography().placement : nullptr;
}

const mpi::Neighbours& Team::neighbours() {
  return neighbours_ ? *neighbours_ : neighbours_.emplace(mpi::neighbours_in(comm_));
}

}  // namespace compmpi::collectives
