// Each block goes along a chain through all the nodes, from its owner or towards it. The chains overlap in a
// ring, in which every link is busy all the time.
#include "shim/collectives/plans/algorithms.hpp"

namespace compmpi::collectives {
namespace {

enum class Order : bool { nearest_first, farthest_first };

// Calls visit(top) for each node, in the order in which the data of its chain reaches `rank`.
template <class Visit>
void for_each_chain(const Placement& placement, int rank, Order order, Visit visit) {
  const int nodes = placement.nodes();
  for (int turn = 0; turn < nodes; ++turn) {
    const int depth = order == Order::nearest_first ? turn : nodes - 1 - turn;
    visit((placement.node_of(rank) - depth + nodes) % nodes);
  }
}

// A link stays busy if the first chunk of a node's share is back before the last has left.
Plan empty_ring(const Placement& placement, std::size_t bytes) {
  constexpr std::size_t chunks_in_a_share = 4;
  return {{}, bytes, bytes / placement.nodes() / chunks_in_a_share, 1, true};
}

// Calls add(plan, kin, owner) for each block that is not empty.
template <class Add>
Plan ring_of_blocks(const Placement& placement, int rank, std::span<const Span> blocks, Order order,
                    Add add) {
  std::size_t bytes = 0;
  for (const Span& block : blocks) bytes += block.bytes;
  Plan plan = empty_ring(placement, bytes);
  for_each_chain(placement, rank, order, [&](int top) {
    for (const int owner : placement.members(top)) {
      if (blocks[owner].bytes > 0)
        add(plan, kin_in({top, placement.place_of(owner)}, placement, rank), owner);
    }
  });
  return plan;
}

}  // namespace

Plan ring_allgather(const Placement& placement, int rank, std::span<const Span> blocks) {
  return ring_of_blocks(placement, rank, blocks, Order::nearest_first,
                        [&](Plan& plan, const Kin& kin, int owner) {
                          plan.pass_down(kin, owner, blocks[owner]);
                          plan.steps.back().own_offset = 0;
                          plan.steps.back().keep = true;
                        });
}

Plan ring_reduce_scatter(const Placement& placement, int rank, std::span<const Span> blocks) {
  return ring_of_blocks(placement, rank, blocks, Order::farthest_first,
                        [&](Plan& plan, const Kin& kin, int owner) {
                          plan.reduce_up(kin, owner, blocks[owner]);
                          plan.steps.back().result_offset = 0;
                          plan.roundings = std::max(placement.nodes() - 1, 1);
                        });
}

Plan ring_allreduce(const Placement& placement, int rank, std::size_t bytes) {
  Plan plan = empty_ring(placement, bytes);
  plan.roundings = placement.nodes();
  const int lanes = lanes_for(bytes / placement.nodes(), placement);
  const auto go_round = [&](Order order, void (Plan::*add)(const Kin&, int, Span)) {
    for_each_chain(placement, rank, order, [&](int top) {
      for (int part = top * lanes; part < (top + 1) * lanes; ++part) {
        (plan.*add)(kin_in({top, part}, placement, rank), part,
                    part_of(bytes, part, placement.nodes() * lanes));
      }
    });
  };
  go_round(Order::farthest_first, &Plan::reduce_up_and_turn);
  go_round(Order::nearest_first, &Plan::pass_down_after_turn);
  return plan;
}

}  // namespace compmpi::collectives
