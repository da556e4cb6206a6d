#include "shim/collectives/mirror.hpp"
#include "shim/collectives/pipeline.hpp"
#include "shim/collectives/plans/algorithms.hpp"

namespace compmpi::collectives {
namespace {

// A chain has the least work for each rank, but its pipeline takes a hop for each node to fill.
std::vector<Algorithm> trees_for(std::size_t bytes, int nodes) {
  std::vector trees = {Algorithm::chain};
  for (const Algorithm tree : {Algorithm::binary, Algorithm::quad, Algorithm::wide}) {
    if (degree_of(trees.back()) < nodes - 1) trees.push_back(tree);
  }
  const std::size_t likeliest = fills_a_chain(bytes, nodes) ? 0 : bytes >= 64 * KiB ? 1 : 2;
  std::swap(trees.front(), trees[std::min(likeliest, trees.size() - 1)]);
  return trees;
}

}  // namespace

int broadcast(const BroadcastCall& call) {
  const auto native_call = [&] { return broadcast_natively(call); };
  Team* team = Team::of(call.comm);
  if (team == nullptr) return native_call();
  const Block& block = call.block;
  const int root = call.root;
  const std::size_t bytes = block.bytes();
  const bool is_root = root == team->rank();
  const Choice choice{Collective::bcast, bytes, is_root ? bytes : 0, native_call};
  const Placement* placement =
      worth_a_pipeline(choice.collective, bytes) ? team->placement_for(choice.collective) : nullptr;
  if (placement == nullptr || !team->communicator().has_rank(root) || !block.is_valid())
    return choice.leave_to_library();

  return run_fastest(*team, choice, trees_for(bytes, placement->nodes()), [&](Algorithm tree) {
    const Space space(block.gpu(), bytes, {});
    const Contiguous message(block, space);
    Work work{choice.collective, *placement, space, message.data(), message.data(), message.element()};
    if (is_root) {
      work.note(message.load());
      find_rule(work, *team, bytes);
      work.note(find_range(work, bytes));
    }
    const int error =
        run_pipeline(*team, forest_bcast(*placement, team->rank(), root, bytes, degree_of(tree)), work);
    return error != MPI_SUCCESS || is_root ? error : message.store();
  });
}

}  // namespace compmpi::collectives
