#include "trace/group.hpp"

#include <algorithm>
#include <stdexcept>

namespace compmpi::trace {
namespace {

bool have_same_calls(const Group& first, const Group& second) {
  const auto same_keys = [](const Pattern& a, const Pattern& b) {
    return a.call == b.call && std::ranges::equal(a.columns, b.columns, {}, &Column::key, &Column::key);
  };
  return first.segment == second.segment && first.program == second.program &&
         std::ranges::equal(first.events, second.events, same_keys);
}

// A regular column has few variants. An irregular one is searched no further than that.
void merge(const Forms& forms, Column& column, Column& later) {
  constexpr std::size_t most_searched = 32;
  const auto earlier = static_cast<std::ptrdiff_t>(std::min(column.variants.size(), most_searched));
  for (Column::Variant& variant : later.variants) {
    const auto joins = [&](Column::Variant& known) {
      if (known.ranks.runs.back().last() > variant.ranks.first()) return false;
      const Formula both =
          forms.common(known.formula, known.ranks.first(), variant.formula, variant.ranks.first());
      if (both.forms.none()) return false;
      known.formula = both;
      known.ranks.append(variant.ranks);
      return true;
    };
    if (std::none_of(column.variants.begin(), column.variants.begin() + earlier, joins))
      column.variants.push_back(std::move(variant));
  }
}

void merge(const Forms& forms, Group& group, Group& later) {
  const auto weight =
      static_cast<float>(later.ranks.size()) / static_cast<float>(group.ranks.size() + later.ranks.size());
  for (std::size_t i = 0; i < group.events.size(); ++i) {
    Pattern& pattern = group.events[i];
    pattern.before_ns += weight * (later.events[i].before_ns - pattern.before_ns);
    pattern.inside_ns += weight * (later.events[i].inside_ns - pattern.inside_ns);
    for (std::size_t j = 0; j < pattern.columns.size(); ++j)
      merge(forms, pattern.columns[j], later.events[i].columns[j]);
  }
  group.ranks.append(later.ranks);
}

}  // namespace

void RankSet::append(const RankSet& later) {
  for (const Run& run : later.runs) {
    Run& last = runs.back();
    const int gap = run.first - last.last();
    if ((last.count == 1 || last.stride == gap) && (run.count == 1 || run.stride == gap)) {
      last = {last.first, last.count + run.count, gap};
    } else {
      runs.push_back(run);
    }
  }
}

bool RankSet::contains(int rank) const {
  const auto run = std::ranges::lower_bound(runs, rank, {}, &Run::last);
  return run != runs.end() && rank >= run->first && (rank - run->first) % run->stride == 0;
}

int RankSet::size() const {
  int ranks = 0;
  for (const Run& run : runs) ranks += run.count;
  return ranks;
}

std::vector<Event> Group::events_of(const Forms& forms, int rank) const {
  std::vector<Event> found;
  found.reserve(events.size());
  for (const Pattern& pattern : events) {
    Event& event = found.emplace_back(Event{pattern.call});
    for (const Column& column : pattern.columns) {
      const auto variant = std::ranges::find_if(column.variants, [&](const Column::Variant& some) {
        return column.variants.size() == 1 || some.ranks.contains(rank);
      });
      if (variant == column.variants.end()) throw std::runtime_error("the trace lacks an argument of a call");
      event.fields.push_back({column.key, forms.value_of(variant->formula, rank)});
    }
  }
  return found;
}

void merge(const Forms& forms, std::vector<Group>& groups, std::vector<Group> later) {
  const auto earlier = static_cast<std::ptrdiff_t>(groups.size());
  for (Group& group : later) {
    const auto end = groups.begin() + earlier;
    const auto twin = std::find_if(groups.begin(), end, [&](const Group& known) {
      return known.ranks.runs.back().last() < group.ranks.first() && have_same_calls(known, group);
    });
    if (twin != end) {
      merge(forms, *twin, group);
    } else {
      groups.push_back(std::move(group));
    }
  }
}

}  // namespace compmpi::trace
