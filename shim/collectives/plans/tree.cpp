#include "shim/collectives/plans/tree.hpp"

#include <algorithm>
#include <cstdint>

namespace compmpi::collectives {
namespace {

constexpr int degree_inside_node = 4;

Kin kin_in_heap(int position, int size, int degree) {
  Kin kin{position == 0 ? -1 : (position - 1) / degree};
  const std::int64_t first = std::int64_t{position} * degree + 1;
  for (std::int64_t child = first; child < std::min<std::int64_t>(first + degree, size); ++child)
    kin.children.push_back(static_cast<int>(child));
  return kin;
}

// Below the top, each tree has others - 1 edges. They are numbered through the forest, and dealt out to the
// others in runs of `degree`. A tree starts at whoever gets its first edge, and takes the others in order
// from there.
Kin kin_in_forest(int position, int size, int degree, int index) {
  const int others = size - 1;
  const int first_edge = index * (others - 1);
  const int start = first_edge / degree;
  if (position == 0) return {-1, {1 + start}};
  const int other = position - 1;
  const int order = (other - start + others) % others;
  Kin kin{order == 0 ? 0 : 1 + (first_edge + order - 1) / degree};
  const int end = std::min((other + 1) * degree, first_edge + others - 1);
  for (int edge = std::max(other * degree, first_edge); edge < end; ++edge)
    kin.children.push_back(1 + (start + edge - first_edge + 1) % others);
  return kin;
}

template <class Rename>
Kin renamed(Kin kin, Rename rename) {
  if (kin.parent >= 0) kin.parent = rename(kin.parent);
  std::ranges::transform(kin.children, kin.children.begin(), rename);
  return kin;
}

Kin kin_inside_node(int lane, int absent, const Placement& placement, int rank) {
  const std::span<const int> members = placement.members(placement.node_of(rank));
  const auto size = static_cast<int>(members.size());
  const auto position_of = [&](int member) {
    return (placement.place_of(member) - lane % size + size) % size;
  };
  const int gap = absent >= 0 ? position_of(absent) : size;
  const int position = position_of(rank);
  return renamed(
      kin_in_heap(position - (position > gap ? 1 : 0), size - (absent >= 0 ? 1 : 0), degree_inside_node),
      [&](int other) { return members[(lane + other + (other >= gap ? 1 : 0)) % size]; });
}

}  // namespace

Kin kin_inside_node(int lane, const Placement& placement, int rank) {
  return kin_inside_node(lane, -1, placement, rank);
}

Kin kin_in(const Tree& tree, const Placement& placement, int rank) {
  const int node = placement.node_of(rank);
  const int in_lane = placement.in_lane(node, tree.lane);
  const int root_above = node == tree.top_node && tree.root != in_lane ? tree.root : -1;
  if (rank == root_above) return {-1, {in_lane}};
  Kin inside = kin_inside_node(tree.lane, root_above, placement, rank);
  if (rank != in_lane) return inside;

  const int nodes = placement.nodes();
  const int position = (node - tree.top_node + nodes) % nodes;
  Kin kin = renamed(tree.index_in_forest >= 0 && nodes > 1
                        ? kin_in_forest(position, nodes, tree.degree, tree.index_in_forest)
                        : kin_in_heap(position, nodes, tree.degree),
                    [&](int other) { return placement.in_lane((tree.top_node + other) % nodes, tree.lane); });
  if (position == 0) kin.parent = root_above;
  kin.children.insert(kin.children.end(), inside.children.begin(), inside.children.end());
  return kin;
}

int height_of(const Tree& tree, int nodes) {
  if (tree.degree == 1) return nodes - 1;
  int height = tree.index_in_forest >= 0 ? 1 : 0;
  for (std::int64_t reached = 1; reached < nodes; reached = reached * tree.degree + 1) ++height;
  return height;
}

}  // namespace compmpi::collectives
