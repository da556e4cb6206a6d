// Catch2's assertions are not for threads, so these count and check afterwards.
#include <atomic>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

constexpr int threads = 8;
constexpr int each = 25;

template <class Work>
void in_threads(Work work) {
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
}

// A message's size is its seed, since nobody knows which comes next.
int size_of(int thread, int index) { return index % 5 == 0 ? head_bytes() : 5000 + 4000 * index + thread; }

void send_from_threads() {
  in_threads([](int thread) {
    for (int i = 0; i < each; ++i) {
      Outbox outbox(size_of(thread, i), size_of(thread, i));
      if (i % 2 == 0) MPI_Send(outbox.data.data(), outbox.size(), MPI_BYTE, 1, 1, WORLD);
      if (i % 2 == 1) outbox.post(1, 1);
      outbox.wait();
    }
  });
}

}  // namespace

TEST_CASE("eight threads send on one stream, and eight probe and receive it", "[threads]") {
  const ExpectCompressed expect(threads * each / 2);
  if (rank_in() == 0) send_from_threads();
  if (rank_in() != 1) return;
  std::atomic<int> intact = 0;
  in_threads([&](int thread) {
    for (int i = 0; i < each; ++i) {
      Inbox inbox(large);
      int probed = -1;
      if (thread % 4 == 0) {
        MPI_Recv(inbox.data.data(), large, MPI_BYTE, 0, 1, WORLD, &inbox.status);
        probed = count_of(inbox.status);
      } else {
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Mprobe(MPI_ANY_SOURCE, 1, WORLD, &message, &inbox.status);
        probed = count_of(inbox.status);
        MPI_Mrecv(inbox.data.data(), probed, MPI_BYTE, &message, &inbox.status);
      }
      intact += inbox.received(probed, probed) ? 1 : 0;
    }
  });
  CHECK(intact == threads * each);
}

TEST_CASE("threads exchange on communicators that they make and free", "[threads]") {
  const ExpectCompressed expect(2 * threads * 3);
  std::vector<MPI_Comm> parents(threads);
  for (MPI_Comm& parent : parents) MPI_Comm_split(WORLD, rank_in() < 2 ? 0 : MPI_UNDEFINED, 0, &parent);
  if (rank_in() > 1) return;
  const int peer = 1 - rank_in();
  std::atomic<int> intact = 0;
  in_threads([&](int thread) {
    for (int i = 0; i < 3; ++i) {
      MPI_Comm comm = MPI_COMM_NULL;
      MPI_Comm_dup(parents[thread], &comm);
      const Outbox outbox(large + thread, i);
      Inbox inbox(2 * large);
      MPI_Sendrecv(outbox.data.data(), outbox.size(), MPI_BYTE, peer, 1, inbox.data.data(), inbox.capacity,
                   MPI_BYTE, peer, 1, comm, &inbox.status);
      intact += inbox.received(large + thread, i) ? 1 : 0;
      MPI_Comm_free(&comm);
    }
    MPI_Comm_free(&parents[thread]);
  });
  CHECK(intact == threads * 3);
}

TEST_CASE("a thread that is blocked in a probe lets another receive", "[threads]") {
  const ExpectCompressed expect(2);
  if (rank_in() == 0) {
    const Outbox outbox(large, 1);
    MPI_Ssend(outbox.data.data(), large, MPI_BYTE, 1, 1, WORLD);
    send(2 * large, 1, 2);
  } else if (rank_in() == 1) {
    MPI_Status status;
    std::thread prober([&] { MPI_Probe(0, 2, WORLD, &status); });
    pause_ms(50);
    receive(large, 0, 1);
    prober.join();
    CHECK(count_of(status) == 2 * large);
    receive(2 * large, 0, 2);
  }
}

}  // namespace compmpi::test
