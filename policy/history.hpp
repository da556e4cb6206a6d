// Finds the earlier messages that predict this one, and decides which to keep for later ones.
#pragma once

#include <cmath>
#include <list>
#include <unordered_map>

#include "policy/sketch.hpp"
#include "policy/snapshots.hpp"

namespace compmpi::policy {

// Who gets a message, and which earlier ones may be like it.
struct Audience {
  std::uint64_t series = 0;    // equal for messages of one size that may be steps of the same fields
  std::span<const int> peers;  // none: the message stays out of history
  std::size_t visible_bytes =
      SIZE_MAX;  // how much of each message of the series is there when it is decided on
};

// What the past offers for one message.
struct Outlook {
  Recall recall;         // what all peers hold
  float share_left = 1;  // of its bits, by that

  // If the messages that predict it best had been kept. Nothing if none predicts it.
  std::optional<float> ideal_share_left;
  bool is_young = false;  // the series has not had a full past yet

  bool repeats() const { return share_left == 0; }
};

// Every message leaves a sketch. Its bytes are kept only if it resembles earlier ones, or is among a series'
// first.
class History {
 public:
  explicit History(Snapshots& snapshots);

  Outlook look_back(const Audience& audience, Content& content, std::size_t bytes);

  // Room for the message that was looked at last, if there is any.
  SnapshotRef record();

 private:
  static constexpr std::size_t most_fields = 12;  // that may take turns in a series
  static constexpr std::size_t remembered = most_fields * codecs::Past::most_steps;

  struct Entry {
    Sketch sketch;
    SnapshotRef snapshot;
    std::uint64_t needed_until = 0;  // the number of the last message that may use the snapshot
  };

  struct Series {
    std::uint64_t key;
    std::size_t bytes;
    std::vector<Entry> entries;  // a ring
    std::uint64_t messages = 0;
    std::uint64_t last_use = 0;  // by the count of all messages
    std::uint64_t longest_pause = 0;
    std::uint64_t resting_until = 0;  // after a peer has refused a snapshot
    std::uint64_t rest = 1;
    bool proven = false;        // one of its messages has resembled another
    bool has_recorded = false;  // since its snapshots were last taken from it

    // Age 0 is the latest message.
    Entry& at_age(std::size_t age) { return entries[(messages - 1 - age) % remembered]; }
    std::size_t ages() const { return entries.size(); }
  };

  struct Match {
    std::size_t period = 0;
    std::size_t depth = 0;
    float share_left = HUGE_VALF;
  };

  Series& series_for(std::uint64_t key, std::size_t bytes);
  void rest(Series& series);
  std::size_t tidy(Series& series);
  template <class Usable>
  static Match best_match(Series& series, const Sketch& sketch, Usable usable);
  bool make_room(const Series& series, std::size_t bytes);
  static void give_up_oldest(Series& series, std::size_t kept_ages);

  Snapshots& snapshots_;
  std::size_t most_series_;
  std::list<Series> series_;  // the latest first
  std::unordered_map<std::uint64_t, std::list<Series>::iterator> by_key_;
  std::uint64_t messages_ = 0;
  std::size_t credit_;  // in bytes, for keeping messages on the chance that they will be of use

  // Of the latest message:
  bool resembles_ = false;
  SnapshotRef repeated_;
};

}  // namespace compmpi::policy
