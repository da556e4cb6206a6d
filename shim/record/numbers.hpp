#pragma once

#include <cstdint>
#include <queue>
#include <vector>

namespace compmpi::record {

// Gives out the lowest number that is free, so that each round of a loop gets the same ones.
class Numbers {
 public:
  explicit Numbers(std::int64_t first = 0) : next_(first) {}

  std::int64_t take() {
    if (free_.empty()) return next_++;
    const std::int64_t number = free_.top();
    free_.pop();
    return number;
  }
  void give_back(std::int64_t number) { free_.push(number); }

 private:
  std::int64_t next_;
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> free_;
};

}  // namespace compmpi::record
