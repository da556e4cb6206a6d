// Ranks that make the same calls in the same order, whatever their arguments.
#pragma once

#include "trace/event.hpp"
#include "trace/forms.hpp"
#include "trace/program.hpp"

namespace compmpi::trace {

class RankSet {
 public:
  struct Run {
    int first;
    int count;
    int stride;

    int last() const { return first + (count - 1) * stride; }
  };

  RankSet() = default;
  explicit RankSet(int rank) : runs{{rank, 1, 1}} {}

  // Its ranks must all be higher.
  void append(const RankSet& later);
  bool contains(int rank) const;
  int first() const { return runs.front().first; }
  int size() const;

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Run& run : runs) {
      for (int i = 0; i < run.count; ++i) visit(run.first + i * run.stride);
    }
  }

  std::vector<Run> runs;  // ascending
};

// One field of an event, on all the ranks of a group.
struct Column {
  struct Variant {
    Formula formula;
    RankSet ranks;  // left empty in a file if it is the only variant
  };

  Key key;
  std::vector<Variant> variants;
};

struct Pattern {
  Call call;
  std::vector<Column> columns;
  float before_ns = 0;  // means: the time since the call before
  float inside_ns = 0;
};

struct Group {
  std::uint32_t segment = 0;  // a rank with too many calls for one has several, numbered from 0
  RankSet ranks;
  Program program;
  std::vector<Pattern> events;

  // By index, as `rank` made them.
  std::vector<Event> events_of(const Forms& forms, int rank) const;
};

// The ranks of `later` must all be higher than those of `groups`.
void merge(const Forms& forms, std::vector<Group>& groups, std::vector<Group> later);

}  // namespace compmpi::trace
