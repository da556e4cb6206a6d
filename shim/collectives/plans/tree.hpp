// Trees in two layers: one across the nodes, through one rank of each, and from that rank one inside its
// node.
#pragma once

#include "shim/collectives/plans/placement.hpp"

namespace compmpi::collectives {

struct Tree {
  int top_node;
  int lane;
  int degree = 1;  // across nodes; 1 makes a chain, through the nodes in order

  // From 0 to degree - 1: one of a forest in which no node has more than `degree` children in all trees
  // together, and the top has one in each. If each tree carries its share of a message, no link sends it more
  // than once.
  int index_in_forest = -1;

  // A rank of the top node that is to be above the whole tree, whatever the lane.
  int root = -1;
};

struct Kin {
  int parent = -1;
  std::vector<int> children;  // those on other nodes first
};

Kin kin_in(const Tree& tree, const Placement& placement, int rank);

// The same, for the inner layer alone.
Kin kin_inside_node(int lane, const Placement& placement, int rank);

// How many links the longest path from the top crosses, at most.
int height_of(const Tree& tree, int nodes);

}  // namespace compmpi::collectives
