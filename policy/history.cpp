#include "policy/history.hpp"

#include <utility>

namespace compmpi::policy {
namespace {

constexpr std::size_t most_steps = codecs::Past::most_steps;

}  // namespace

History::History(Snapshots& snapshots)
    : snapshots_(snapshots),
      most_series_(std::clamp<std::size_t>(snapshots.budget() / (4 * remembered * sizeof(Entry)), 1, 1024)),
      credit_(snapshots.budget()) {}

History::Series& History::series_for(std::uint64_t key, std::size_t bytes) {
  if (const auto known = by_key_.find(key); known != by_key_.end()) {
    series_.splice(series_.begin(), series_, known->second);
    if (series_.front().bytes != bytes) series_.front() = {key, bytes};
    return series_.front();
  }
  if (series_.size() >= most_series_) {
    by_key_.erase(series_.back().key);
    series_.pop_back();
  }
  series_.push_front({key, bytes});
  by_key_[key] = series_.begin();
  return series_.front();
}

// The peer's room may be taken up by this rank's other series, or by other ranks.
void History::rest(Series& series) {
  constexpr std::uint64_t longest_rest = 128;
  series.rest = std::min(4 * series.rest, longest_rest);
  series.resting_until = series.messages + series.rest;
  make_room(series, SIZE_MAX);
}

// Lets go of the snapshots that no longer serve. Returns how many messages back the oldest without an answer
// is.
std::size_t History::tidy(Series& series) {
  std::size_t unanswered = 0;
  for (std::size_t age = 0; age < series.ages(); ++age) {
    Entry& entry = series.at_age(age);
    if (!entry.snapshot) continue;
    if (entry.snapshot->was_refused() && series.resting_until < series.messages) rest(series);
    if (entry.snapshot->awaits_answer()) unanswered = age + 1;
    if (entry.snapshot->was_refused() || entry.needed_until <= series.messages) entry.snapshot.reset();
  }
  return unanswered;
}

// Fields take turns, so the steps of one are a whole number of periods back.
template <class Usable>
History::Match History::best_match(Series& series, const Sketch& sketch, Usable usable) {
  Match best;
  for (std::size_t period = 1; period <= most_fields; ++period) {
    std::array<const Sketch*, most_steps> earlier{};
    Match match{period};
    bool improving = true;
    for (std::size_t back = period; match.depth < most_steps && back <= series.ages(); back += period) {
      const Entry& entry = series.at_age(back - 1);
      if (!usable(entry)) break;
      earlier[match.depth++] = &entry.sketch;
      if (!improving) continue;
      const float share = sketch.share_left_by(std::span(earlier).first(match.depth));
      improving = share < match.share_left;
      match.share_left = std::min(match.share_left, share);
    }
    constexpr float noise = 0.02F;  // a longer period costs more memory
    if (match.share_left < best.share_left - (match.share_left > 0 ? noise : 0)) best = match;
  }
  return best;
}

Outlook History::look_back(const Audience& audience, Content& content, std::size_t bytes) {
  const Sketch sketch(content, std::min(bytes, audience.visible_bytes));
  Series& series = series_for(audience.series, bytes);
  if (series.messages > 0)
    series.longest_pause = std::max(series.longest_pause / 16 * 15, messages_ - series.last_use);
  series.last_use = messages_++;
  const std::size_t unanswered = tidy(series);

  Outlook outlook;
  const Match ideal = best_match(series, sketch, [](const Entry&) { return true; });
  constexpr float least_gain = 0.05F;
  resembles_ = ideal.depth > 0 && ideal.share_left + least_gain < sketch.share_left_by_likeness_to(
                                                                      series.at_age(ideal.period - 1).sketch);
  if (resembles_) outlook.ideal_share_left = ideal.share_left;
  outlook.is_young = series.messages < most_steps + (resembles_ ? 1 : 0);
  series.proven = series.proven || resembles_;
  credit_ = std::min(credit_ + (resembles_ ? bytes : bytes / 32), snapshots_.budget());

  if (resembles_ && !make_room(series, series.bytes))
    give_up_oldest(series, std::max(ideal.period, unanswered + 1));
  const Match held = !resembles_ ? Match{} : best_match(series, sketch, [&](const Entry& entry) {
    return entry.snapshot && entry.snapshot->is_held_by(audience.peers);
  });
  const std::size_t period = resembles_ ? std::max({ideal.period, held.period, unanswered + 1}) : most_fields;
  const std::uint64_t number = series.messages + 1;
  for (std::size_t step = 0; step < held.depth; ++step) {
    Entry& entry = series.at_age((step + 1) * held.period - 1);
    outlook.recall.past[step] = entry.snapshot;
    entry.needed_until = number + (most_steps - 1 - step) * held.period;
  }
  if (held.depth > 0) outlook.share_left = held.share_left;
  if (held.depth == most_steps) series.rest = 1;
  repeated_ = outlook.repeats() ? outlook.recall.past[0] : nullptr;

  Entry entry{sketch, nullptr, number + (resembles_ ? most_steps : 1) * period};
  if (series.entries.size() < remembered) series.entries.push_back(entry);
  series.messages = number;
  series.at_age(0) = std::move(entry);
  return outlook;
}

// Takes from series that have had their turn and not come back, and from those that have never paid. Taking
// from the one that has waited longest would leave nothing to series that come round in a circle.
bool History::make_room(const Series& series, std::size_t bytes) {
  const auto has_room = [&] { return snapshots_.room(Snapshot::Origin::sent) >= bytes; };
  for (auto other = series_.rbegin(); !has_room() && &*other != &series; ++other) {
    const bool overdue = messages_ - other->last_use > 4 * std::max<std::uint64_t>(other->longest_pause, 4);
    if (!other->has_recorded || !(overdue || (resembles_ && !other->proven))) continue;
    for (Entry& entry : other->entries) entry.snapshot.reset();
    other->has_recorded = false;
  }
  return has_room();
}

// A short past without gaps predicts better than a long one with them.
void History::give_up_oldest(Series& series, std::size_t kept_ages) {
  for (std::size_t age = series.ages(); age-- > kept_ages;) {
    if (std::exchange(series.at_age(age).snapshot, nullptr)) return;
  }
}

SnapshotRef History::record() {
  Series& series = series_.front();
  Entry& entry = series.at_age(0);
  SnapshotRef repeated = std::move(repeated_);
  const bool allowed = series.messages >= series.resting_until && (resembles_ || credit_ >= series.bytes);
  if (allowed && make_room(series, series.bytes))
    entry.snapshot = snapshots_.try_make(Snapshot::Origin::sent, series.bytes);
  if (entry.snapshot && !resembles_) credit_ -= series.bytes;
  series.has_recorded = true;
  SnapshotRef made = entry.snapshot;
  if (!made) entry.snapshot = std::move(repeated);
  return made;
}

}  // namespace compmpi::policy
