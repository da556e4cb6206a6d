#include "shim/collectives/plans/plan.hpp"

#include <algorithm>

namespace compmpi::collectives {
namespace {

void add_targets_below(Step& step, const Kin& kin, int tree) {
  for (const int child : kin.children) step.targets.push_back({child, downward_key(tree)});
}

}  // namespace

Span part_of(std::size_t bytes, std::size_t index, std::size_t parts) {
  constexpr std::size_t granule = 64;
  const std::size_t granules = divide_up(bytes, granule);
  const auto start_of = [&](std::size_t part) {
    return std::min(bytes, (granules / parts * part + granules % parts * part / parts) * granule);
  };
  return {static_cast<std::int64_t>(start_of(index)), start_of(index + 1) - start_of(index)};
}

void Plan::pass_down(const Kin& kin, int tree, Span span) {
  Step& step = steps.emplace_back(Step{span.bytes, span.offset, span.offset});
  step.keep = kin.parent >= 0;
  step.sources = {step.keep ? Source{Source::Kind::peer, {kin.parent, downward_key(tree)}}
                            : Source{Source::Kind::own}};
  add_targets_below(step, kin, tree);
}

// A peer comes first, so that its chunks are decoded straight into place.
void Plan::reduce_up(const Kin& kin, int tree, Span span) {
  Step& step = steps.emplace_back(Step{span.bytes, span.offset, span.offset});
  for (const int child : kin.children)
    step.sources.push_back({Source::Kind::peer, {child, upward_key(tree)}});
  step.sources.insert(step.sources.begin() + (kin.children.empty() ? 0 : 1), {Source::Kind::own});
  step.keep = kin.parent < 0;
  if (!step.keep) step.targets = {{kin.parent, upward_key(tree)}};
}

void Plan::reduce_up_and_turn(const Kin& kin, int tree, Span span) {
  reduce_up(kin, tree, span);
  if (kin.parent < 0) add_targets_below(steps.back(), kin, tree);
}

void Plan::pass_down_after_turn(const Kin& kin, int tree, Span span) {
  if (kin.parent >= 0) pass_down(kin, tree, span);
}

int lanes_for(std::size_t bytes, const Placement& placement) {
  constexpr std::size_t least_lane_bytes = 128 * KiB;
  constexpr int most_lanes = 32;
  return static_cast<int>(
      std::clamp<std::size_t>(bytes / least_lane_bytes, 1, std::min(placement.largest_node(), most_lanes)));
}

}  // namespace compmpi::collectives
