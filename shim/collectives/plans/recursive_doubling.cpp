// In each round, nodes swap all that they have with a partner twice as far away as the last. Both reduce the
// two in the same order, and so get the same bits.
#include <bit>

#include "shim/collectives/plans/algorithms.hpp"

namespace compmpi::collectives {
namespace {

// The core is a power of two of the nodes. Each other node hands its values to one of them at the start, and
// listens in on that one's last round.
class Doubling {
 public:
  Doubling(const Placement& placement, int rank, std::size_t bytes)
      : placement_(placement),
        rank_(rank),
        node_(placement.node_of(rank)),
        core_(static_cast<int>(std::bit_floor(static_cast<unsigned>(placement.nodes())))),
        lanes_(lanes_for(bytes, placement)),
        latest_(lanes_),
        plan_{{}, bytes, SIZE_MAX, placement.nodes() + core_ - 2, true} {}

  Plan plan() && {
    for (int lane = 0; lane < lanes_; ++lane) collect(lane);
    for (int distance = 1; distance < core_; distance *= 2) {
      for (int lane = 0; lane < lanes_; ++lane) swap(lane, distance);
    }
    for (int lane = 0; lane < lanes_; ++lane) hand_out(lane);
    return std::move(plan_);
  }

 private:
  Span span_of(int lane) const { return part_of(plan_.bytes, lane, lanes_); }
  Edge edge_to(int node, int lane) const { return {placement_.in_lane(node, lane), upward_key(lane)}; }
  bool has_extra(int node) const { return node + core_ < placement_.nodes(); }

  void collect(int lane) {
    Kin kin = kin_inside_node(lane, placement_, rank_);
    if (kin.parent < 0 && node_ >= core_) kin.parent = placement_.in_lane(node_ - core_, lane);
    if (kin.parent < 0 && has_extra(node_)) kin.children.push_back(placement_.in_lane(node_ + core_, lane));
    latest_[lane] = plan_.steps.size();
    plan_.reduce_up(kin, lane, span_of(lane));
  }

  void swap(int lane, int distance) {
    const bool last = 2 * distance == core_;
    const bool extra = node_ >= core_;
    if (placement_.in_lane(node_, lane) != rank_ || (extra && !last)) return;
    const Span span = span_of(lane);
    Step step{span.bytes, span.offset, span.offset};
    step.keep = true;
    for (const int node : {node_ % core_ & ~distance, node_ % core_ | distance}) {
      step.sources.push_back(node == node_ ? Source{Source::Kind::step, {}, latest_[lane]}
                                           : Source{Source::Kind::peer, edge_to(node, lane)});
      if (extra) continue;
      Step& before = plan_.steps[latest_[lane]];
      before.keep = false;
      before.feeds = true;
      if (node != node_) before.targets.push_back(edge_to(node, lane));
      if (last && has_extra(node)) before.targets.push_back(edge_to(node + core_, lane));
    }
    latest_[lane] = plan_.steps.size();
    plan_.steps.push_back(std::move(step));
  }

  void hand_out(int lane) {
    const Kin kin = kin_inside_node(lane, placement_, rank_);
    if (kin.parent >= 0) return plan_.pass_down(kin, lane, span_of(lane));
    for (const int child : kin.children)
      plan_.steps[latest_[lane]].targets.push_back({child, downward_key(lane)});
  }

  const Placement& placement_;
  int rank_;
  int node_;
  int core_;
  int lanes_;
  std::vector<std::size_t> latest_;  // step of each lane
  Plan plan_;
};

}  // namespace

Plan recursive_doubling_allreduce(const Placement& placement, int rank, std::size_t bytes) {
  return Doubling(placement, rank, bytes).plan();
}

}  // namespace compmpi::collectives
