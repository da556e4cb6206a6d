#include "policy/history.hpp"

#include <deque>
#include <set>

#include "tests/policy/in_memory.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace compmpi::policy {
namespace {

using test::bytes_of;
using test::particles;

constexpr int peer = 3;
constexpr std::size_t values = 1000;
constexpr std::size_t message_bytes = values * sizeof(double);

// A sender's history, and a receiver that answers some messages later.
class Pair {
 public:
  explicit Pair(std::size_t budget) : snapshots(budget, allocate) {}

  Snapshots snapshots;
  std::size_t lag = 0;
  bool refuses = false;
  std::set<SnapshotId> held;  // by the receiver
  int offers = 0;

  // Returns the depth of the past. Each of its steps must be that many steps before this one of the same
  // field.
  std::size_t send(std::uint64_t series, unsigned field, int step) {
    const std::vector<double> message = particles<double>(values, field, step);
    InMemory content(bytes_of(message));
    Recall recall = history_.look_back({series, {&peer, 1}}, content, message_bytes).recall;
    const std::size_t depth = recall.past_from(0).depth;
    for (std::size_t back = 0; back < depth; ++back) {
      CHECK(held.contains(recall.past[back]->id()));
      CHECK(std::abs(load<double>(recall.past[back]->bytes().data()) - message[0]) < 0.3);
    }
    recall.keep = history_.record();
    if (recall.keep) {
      std::ranges::copy(bytes_of(message), recall.keep->bytes().begin());
      offers += recall.keep->offer_to(peer) ? 1 : 0;
    }
    CHECK(snapshots.held_bytes() <= snapshots.budget());
    in_flight_.push_back(std::move(recall));
    for (; in_flight_.size() > lag; in_flight_.pop_front()) answer(in_flight_.front().keep);
    return depth;
  }

 private:
  void answer(const SnapshotRef& offered) {
    if (offered) offered->hear_from(peer, !refuses);
    if (offered && !refuses) held.insert(offered->id());
    std::array<SnapshotId, 100> obsolete{};
    snapshots.take_obsolete(peer, obsolete);
    for (const SnapshotId id : obsolete) held.erase(id);
  }

  History history_{snapshots};
  std::deque<Recall> in_flight_;
};

}  // namespace

TEST_CASE("each of the fields that take turns in a series finds its own steps, and no more are kept") {
  const unsigned fields = GENERATE(1, 2, 5, 12);
  Pair pair(16 * MiB);
  for (int step = 0; step < 12; ++step) {
    for (unsigned field = 0; field < fields; ++field) {
      CAPTURE(fields, step, field);
      const std::size_t depth = pair.send(1, field, step);
      if (step > 4 || field < 4) CHECK(depth == std::min<std::size_t>(step, 4));
    }
  }
  CHECK(pair.held.size() <= 4 * fields + 2);
}

TEST_CASE("only what the receiver has confirmed is used") {
  Pair pair(16 * MiB);
  pair.lag = GENERATE(1, 3, 7);
  std::size_t depth = 0;
  for (int step = 0; step < 50; ++step) depth = pair.send(1, 1, step);
  CHECK(depth == 4);
}

TEST_CASE("a receiver that has no room is seldom asked again") {
  Pair pair(16 * MiB);
  pair.refuses = true;
  for (int step = 0; step < 100; ++step) CHECK(pair.send(1, 1, step) == 0);
  CHECK(pair.offers < 10);
  pair.refuses = false;
  for (int step = 100; step < 250; ++step) pair.send(1, 1, step);
  CHECK(pair.send(1, 1, 250) == 4);
}

TEST_CASE("messages that are unrelated are soon no longer kept") {
  Snapshots snapshots(16 * MiB, nullptr);
  History history(snapshots);
  for (unsigned field = 0; field < 100; ++field) {
    const std::vector<double> message = particles<double>(values, field, 0);
    InMemory content(bytes_of(message));
    const Outlook outlook = history.look_back({1, {&peer, 1}}, content, message_bytes);
    CHECK_FALSE(outlook.ideal_share_left);
    CHECK(outlook.is_young == (field < 4));
  }
}

TEST_CASE("a small budget gives a short past without gaps") {
  const std::size_t room = GENERATE(2, 3, 4);
  Pair pair(room * message_bytes);
  for (int step = 0; step < 30; ++step) CHECK(pair.send(1, 1, step) == std::min<std::size_t>(step, room - 1));
}

TEST_CASE("series that have ended make room for new ones") {
  Pair pair(100 * message_bytes);
  for (std::uint64_t epoch = 0; epoch < 40; ++epoch) {
    for (int step = 0; step < 9; ++step) {
      for (unsigned field = 0; field < 3; ++field) {
        const std::size_t depth = pair.send(3 * epoch + field, field, step);
        if (step == 8) CHECK(depth == 4);
      }
    }
  }
  CHECK(pair.held.size() <= 110);
}

}  // namespace compmpi::policy
