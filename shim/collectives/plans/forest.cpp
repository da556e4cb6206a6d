// A message is cut into parts, and each goes down or up a tree of its own. Together the trees load all links,
// and all ranks of a node, alike.
#include <algorithm>

#include "shim/collectives/plans/algorithms.hpp"

namespace compmpi::collectives {
namespace {

class Forest {
 public:
  Forest(const Placement& placement, int rank, int root, std::size_t bytes, int degree)
      : placement_(placement),
        rank_(rank),
        bytes_(bytes),
        first_{placement.node_of(root), placement.place_of(root),
               std::clamp(placement.nodes() - 1, 1, degree), -1, root} {
    // A short message is over before its links are full, and one tree gets it there in the fewest hops.
    constexpr std::size_t least_tree_bytes = 8 * KiB;
    const int trees = bytes / first_.degree >= least_tree_bytes ? first_.degree : 1;
    if (trees > 1) first_.index_in_forest = 0;
    parts_ = trees * divide_up(lanes_for(bytes, placement), trees);
  }

  Plan empty_plan() const {
    constexpr std::size_t fills_in_a_message = 50;
    const std::size_t relays = std::max(height_of(first_, placement_.nodes()) - 1, 0);
    return {{}, bytes_, relays > 0 ? bytes_ / (fills_in_a_message * relays * first_.degree) : SIZE_MAX};
  }

  void add_to(Plan& plan, void (Plan::*add)(const Kin&, int, Span)) const {
    for (int part = 0; part < parts_; ++part) {
      Tree tree = first_;
      tree.lane += part;
      if (tree.index_in_forest == 0) tree.index_in_forest = part % tree.degree;
      (plan.*add)(kin_in(tree, placement_, rank_), part, part_of(bytes_, part, parts_));
    }
  }

  // Leaves each part to the rank of the root's node that is in its lane.
  void drop_root() { first_.root = -1; }

 private:
  const Placement& placement_;
  int rank_;
  std::size_t bytes_;
  Tree first_;
  int parts_ = 1;
};

}  // namespace

Plan forest_bcast(const Placement& placement, int rank, int root, std::size_t bytes, int degree) {
  const Forest forest(placement, rank, root, bytes, degree);
  Plan plan = forest.empty_plan();
  forest.add_to(plan, &Plan::pass_down);
  return plan;
}

Plan forest_reduce(const Placement& placement, int rank, int root, std::size_t bytes, int degree) {
  const Forest forest(placement, rank, root, bytes, degree);
  Plan plan = forest.empty_plan();
  plan.roundings = std::max(placement.nodes() - 1, 1);
  plan.duplex = placement.nodes() > 2;
  forest.add_to(plan, &Plan::reduce_up);
  return plan;
}

Plan forest_allreduce(const Placement& placement, int rank, std::size_t bytes, int degree) {
  Forest forest(placement, rank, 0, bytes, degree);
  forest.drop_root();
  Plan plan = forest.empty_plan();
  plan.roundings = placement.nodes();
  plan.duplex = true;
  forest.add_to(plan, &Plan::reduce_up_and_turn);
  forest.add_to(plan, &Plan::pass_down_after_turn);
  return plan;
}

}  // namespace compmpi::collectives
