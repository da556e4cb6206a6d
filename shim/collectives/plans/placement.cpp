#include "shim/collectives/plans/placement.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace compmpi::collectives {

Placement::Placement(std::span<const int> labels) : members_(labels.size()) {
  std::unordered_map<int, int> numbers;
  std::vector<int> sizes;
  for (const int label : labels) {
    const auto [entry, is_new] = numbers.try_emplace(label, static_cast<int>(sizes.size()));
    if (is_new) sizes.push_back(0);
    node_of_.push_back(entry->second);
    place_of_.push_back(sizes[entry->second]++);
  }
  largest_node_ = std::ranges::max(sizes);
  starts_.resize(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
  for (int rank = 0; rank < ranks(); ++rank) members_[starts_[node_of(rank)] + place_of(rank)] = rank;
}

}  // namespace compmpi::collectives
