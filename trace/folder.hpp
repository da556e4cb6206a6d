// Folds one rank's calls into loops, as they are made.
#pragma once

#include <unordered_map>

#include "trace/group.hpp"

namespace compmpi::trace {

class Folder {
 public:
  void add(const Event& event, std::int64_t before_ns, std::int64_t inside_ns);

  // It has taken as much memory as it may. That takes thousands of different calls, or calls in no regular
  // order.
  bool is_full() const;

  // What has been added, as a group of this one rank. Starts afresh on its next segment.
  Group seal(const Forms& forms, int rank);

 private:
  struct Hash {
    std::size_t operator()(const Event& event) const;
    std::size_t operator()(const Body& body) const;
  };

  struct Tally {
    const Event* event;
    std::int64_t calls = 0;
    std::int64_t before_ns = 0;
    std::int64_t inside_ns = 0;
  };

  bool fold_end();

  std::uint32_t segment_ = 0;
  std::unordered_map<Event, std::size_t, Hash> event_indices_;
  std::vector<Tally> events_;
  std::unordered_map<Body, std::size_t, Hash> body_indices_;
  std::vector<const Body*> bodies_;
  Body items_;
  std::size_t size_ = 0;  // in fields and items
};

}  // namespace compmpi::trace
