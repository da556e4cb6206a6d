// Order, wildcards and probes.
#include <deque>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

// Rank 0 posts these to rank 1, seeded by position, while rank 1 runs `receiver`.
template <class Receiver>
void with_messages(const std::vector<std::pair<int, int>>& bytes_and_tags, Receiver receiver) {
  if (rank_in() == 1) receiver();
  if (rank_in() != 0) return;
  std::deque<Outbox> outboxes;
  for (const auto& [bytes, tag] : bytes_and_tags) outboxes.emplace_back(bytes, outboxes.size()).post(1, tag);
  for (Outbox& outbox : outboxes) outbox.wait();
}

int probed_bytes(int tag) {
  MPI_Status status;
  MPI_Probe(0, tag, WORLD, &status);
  return count_of(status);
}

}  // namespace

TEST_CASE("a probe looks past the message that a pending receive has taken") {
  const int first = GENERATE(int{large}, head_bytes());
  const ExpectCompressed expect(1);
  with_messages({{first, 1}, {2 * large, 1}}, [&] {
    Inbox inbox(large);
    inbox.post(MPI_ANY_SOURCE, 1);
    CHECK(probed_bytes(1) == 2 * large);
    receive(2 * large, 0, 1, 1);
    inbox.wait();
    CHECK(inbox.received(first, 0));
  });
}

TEST_CASE("a probe for one tag lets no message overtake another") {
  const ExpectCompressed expect(2);
  with_messages({{large, 3}, {large + 8, 5}}, [] {
    CHECK(probed_bytes(5) == large + 8);
    receive(large, 0, MPI_ANY_TAG, 0);
    CHECK(probed_bytes(MPI_ANY_TAG) == large + 8);
    receive(large + 8, 0, MPI_ANY_TAG, 1);
  });
}

TEST_CASE("a matched probe leaves the status's error field alone") {
  const ExpectCompressed expect(1);
  with_messages({{8, 1}, {large, 1}}, [] {
    for (const int bytes : {8, int{large}}) {
      Inbox inbox(bytes);
      MPI_Status status{};
      status.MPI_ERROR = MPI_ERR_DIMS;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Mprobe(0, 1, WORLD, &message, &status);
      CHECK(status.MPI_ERROR == MPI_ERR_DIMS);
      CHECK(count_of(status) == bytes);
      MPI_Mrecv(inbox.data.data(), bytes, MPI_BYTE, &message, &inbox.status);
    }
  });
}

TEST_CASE("a synchronous send stays incomplete while its message is only probed") {
  const ExpectCompressed expect(1);
  if (rank_in() == 0) {
    Outbox outbox(large, 1);
    MPI_Issend(outbox.data.data(), large, MPI_BYTE, 1, 1, WORLD, &outbox.request);
    await_go(1);
    int done = 0;
    for (int i = 0; i < 60 && done == 0; ++i, pause_ms(1))
      MPI_Test(&outbox.request, &done, MPI_STATUS_IGNORE);
    CHECK(done == 0);
    go(1);
    outbox.wait();
  } else if (rank_in() == 1) {
    CHECK(probed_bytes(1) == large);
    Inbox inbox(large);
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Mprobe(0, 1, WORLD, &message, MPI_STATUS_IGNORE);
    go(0);
    await_go(0);
    MPI_Mrecv(inbox.data.data(), large, MPI_BYTE, &message, &inbox.status);
    CHECK(inbox.received(large, 1));
  }
}

TEST_CASE("matched messages may be received in any order") {
  const ExpectCompressed expect(2);
  const std::array sizes = {large, head_bytes(), 2 * large, 10};
  with_messages({{sizes[0], 1}, {sizes[1], 1}, {sizes[2], 1}, {sizes[3], 1}}, [&] {
    std::array<MPI_Message, 4> messages{};
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      MPI_Status status;
      if (i % 2 == 0) MPI_Mprobe(0, 1, WORLD, &messages[i], &status);
      for (int found = i % 2 == 0 ? 1 : 0; found == 0;)
        MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &messages[i], &status);
      CHECK(count_of(status) == sizes[i]);
    }
    for (int i = 3; i >= 0; --i) {
      Inbox inbox(sizes[i]);
      MPI_Imrecv(inbox.data.data(), inbox.capacity, MPI_BYTE, &messages[i], &inbox.request);
      inbox.wait();
      CHECK(inbox.received(sizes[i], i));
    }
  });
  Inbox inbox(large);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, &inbox.status);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(inbox.data.data(), large, MPI_BYTE, &message, &inbox.status);
  CHECK(inbox.received(0, 0));
}

TEST_CASE("a large and then a small message may be waited for in reverse") {
  const ExpectCompressed expect(1);
  with_messages({{large, 1}, {16, 1}}, [] {
    Inbox first(large);
    Inbox second(large);
    first.post(0, 1);
    second.post(0, 1);
    second.wait();
    first.wait();
    CHECK(first.received(large, 0));
    CHECK(second.received(16, 1));
  });
}

TEST_CASE("a random mix of receives and probes sees each stream in order") {
  std::mt19937 random(GENERATE(1, 2, 3));
  std::vector<std::pair<int, int>> messages(300);
  for (auto& [bytes, tag] : messages) {
    bytes =
        std::array{8, head_bytes(), head_bytes(), 5000 + static_cast<int>(random() % 40000)}[random() % 4];
    tag = static_cast<int>(random() % 3);
  }
  const ExpectCompressed expect(30);
  with_messages(messages, [&] {
    std::vector<bool> taken(messages.size());
    std::deque<std::pair<Inbox, int>> pending;
    for (std::size_t oldest = 0; oldest < messages.size();
         oldest = std::ranges::find(taken, false) - taken.begin()) {
      const int tag = random() % 2 == 0 ? MPI_ANY_TAG : static_cast<int>(random() % 3);
      std::size_t next = oldest;
      while (next < messages.size() && (taken[next] || (tag != MPI_ANY_TAG && messages[next].second != tag)))
        ++next;
      if (next == messages.size()) continue;
      if (random() % 2 == 0) REQUIRE(probed_bytes(tag) == messages[next].first);
      taken[next] = true;
      pending.emplace_back(Inbox(50000), next).first.post(random() % 2 == 0 ? 0 : MPI_ANY_SOURCE, tag);
      if (random() % 3 == 0) pending.back().first.wait();
    }
    for (auto& [inbox, index] : pending) {
      if (inbox.request != MPI_REQUEST_NULL) inbox.wait();
      CHECK(inbox.received(messages[index].first, index));
    }
  });
}

TEST_CASE("a wildcard receive tells senders apart") {
  const int ranks = size_of();
  const ExpectCompressed expect(5 * (ranks - 1));
  for (int i = 0; i < 5 && rank_in() != 0; ++i) send(large + rank_in(), 0, rank_in());
  for (int i = 0; i < 5 * (ranks - 1) && rank_in() == 0; ++i) {
    MPI_Status status;
    for (int found = 0; found == 0;) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
    CHECK(count_of(status) == large + status.MPI_SOURCE);
    receive(count_of(status), status.MPI_SOURCE, status.MPI_TAG);
  }
}

}  // namespace compmpi::test
