#include "trace/folder.hpp"

#include <algorithm>

#include "policy/hash.hpp"

namespace compmpi::trace {

std::size_t Folder::Hash::operator()(const Event& event) const {
  auto hash = static_cast<std::uint64_t>(event.call);
  for (const Field& field : event.fields)
    hash = hash * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(field.value);
  return hash_of(hash);
}

std::size_t Folder::Hash::operator()(const Body& body) const {
  std::uint64_t hash = 0;
  for (const Item item : body) hash = hash_of(hash, item.symbol, item.times);
  return hash;
}

void Folder::add(const Event& event, std::int64_t before_ns, std::int64_t inside_ns) {
  const auto [known, is_new] = event_indices_.try_emplace(event, events_.size());
  if (is_new) {
    events_.push_back({&known->first});
    size_ += event.fields.size() + 8;
  }
  Tally& tally = events_[known->second];
  ++tally.calls;
  tally.before_ns += before_ns;
  tally.inside_ns += inside_ns;
  items_.push_back(Item::of_event(known->second));
  while (fold_end()) {
  }
}

bool Folder::is_full() const { return size_ + items_.size() > 100'000; }

// Looks for the shortest run of items at the end that is one more round of what comes before it.
bool Folder::fold_end() {
  constexpr std::size_t longest_body = 2048;
  const std::size_t size = items_.size();
  const Item last = items_.back();
  if (size > 1 && items_[size - 2].symbol == last.symbol &&
      items_[size - 2].times <= UINT32_MAX - last.times) {
    items_.pop_back();
    items_.back().times += last.times;
    return true;
  }
  for (std::size_t length = 2; length < std::min(size, longest_body); ++length) {
    Item& before = items_[size - 1 - length];
    const auto run = items_.end() - static_cast<std::ptrdiff_t>(length);
    if (before.is_loop() && before.times < UINT32_MAX &&
        std::equal(run, items_.end(), bodies_[before.index()]->begin(), bodies_[before.index()]->end())) {
      ++before.times;
      items_.erase(run, items_.end());
      return true;
    }
    if (before != last || 2 * length > size ||
        !std::equal(run, items_.end(), run - static_cast<std::ptrdiff_t>(length)))
      continue;
    const auto [known, is_new] = body_indices_.try_emplace(Body(run, items_.end()), bodies_.size());
    if (is_new) {
      bodies_.push_back(&known->first);
      size_ += length + 8;
    }
    items_.resize(size - 2 * length);
    items_.push_back(Item::of_loop(known->second, 2));
    return true;
  }
  return false;
}

Group Folder::seal(const Forms& forms, int rank) {
  Group group{segment_, RankSet(rank)};
  for (const Body* body : bodies_) group.program.bodies.push_back(*body);
  group.program.bodies.push_back(items_);
  for (const Tally& tally : events_) {
    const auto calls = static_cast<double>(tally.calls);
    Pattern& pattern =
        group.events.emplace_back(Pattern{tally.event->call,
                                          {},
                                          static_cast<float>(static_cast<double>(tally.before_ns) / calls),
                                          static_cast<float>(static_cast<double>(tally.inside_ns) / calls)});
    for (const Field& field : tally.event->fields) {
      const bool is_tag = field.key == Key::tag || field.key == Key::matched_tag;
      pattern.columns.push_back({field.key, {{forms.formula_for(field.value, is_tag), RankSet(rank)}}});
    }
  }
  *this = {};
  segment_ = group.segment + 1;
  return group;
}

}  // namespace compmpi::trace
