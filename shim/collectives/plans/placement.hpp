#pragma once

#include <span>
#include <vector>

namespace compmpi::collectives {

// Which of a communicator's ranks share a node. Nodes are numbered in the order of their first ranks.
class Placement {
 public:
  // `labels` is by rank, and equal for the ranks of one node.
  explicit Placement(std::span<const int> labels);

  int ranks() const { return static_cast<int>(node_of_.size()); }
  int nodes() const { return static_cast<int>(starts_.size()) - 1; }
  int largest_node() const { return largest_node_; }
  int node_of(int rank) const { return node_of_[rank]; }
  int place_of(int rank) const { return place_of_[rank]; }  // among its node's members
  bool apart(int a, int b) const { return node_of_[a] != node_of_[b]; }

  std::span<const int> members(int node) const {
    return std::span(members_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  }

  // A lane is one rank of each node. Giving each part of a message its own lane shares out the codec work.
  int in_lane(int node, int lane) const { return members(node)[lane % members(node).size()]; }

 private:
  std::vector<int> node_of_;
  std::vector<int> place_of_;
  std::vector<int> members_;
  std::vector<int> starts_;  // of each node in members_, and then the end
  int largest_node_ = 0;
};

}  // namespace compmpi::collectives
