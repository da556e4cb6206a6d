// Collectives among other traffic and other collectives.
#include "tests/shim/collectives/compare.hpp"

namespace compmpi::test {
namespace {

constexpr int n = block_items;

// An alltoall that can be started and checked.
struct Shuffle {
  Shuffle(int its_seed, MPI_Comm its_comm = WORLD)
      : seed(its_seed), comm(its_comm), out(counting(std::size_t{n} * size_of(comm), seed)), in(out.size()) {}

  void start() { MPI_Ialltoall(out.data(), n, MPI_INT, in.data(), n, MPI_INT, comm, &request); }

  // For communicators that keep the ranks' numbers.
  bool arrived() const {
    bool same = true;
    for (std::size_t i = 0; i < in.size(); ++i)
      same &=
          in[i] == static_cast<int>(1000 * (seed + 7 * (i / n)) + (std::size_t{n} * rank_in() + i % n) / 3);
    return same;
  }
  bool finish() { return MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && arrived(); }

  int seed;
  MPI_Comm comm;
  std::vector<int> out;
  std::vector<int> in;
  MPI_Request request = MPI_REQUEST_NULL;
};

}  // namespace

TEST_CASE("starting a nonblocking collective waits for no other rank", "[collectives]") {
  if (size_of() == 1) return;
  const ExpectCompressed expect(3);
  Shuffle shuffle(1);
  if (rank_in() == 1) receive(large, 0, 5);
  shuffle.start();
  if (rank_in() == 0) send(large, 1, 5);
  CHECK(shuffle.finish());
}

TEST_CASE("a nonblocking collective completes while its peers are in a barrier", "[collectives]") {
  const ExpectCompressed expect(unless_alone(2));
  Shuffle shuffle(2);
  shuffle.start();
  if (rank_in() == 0) CHECK(shuffle.finish());
  MPI_Barrier(WORLD);
  CHECK(shuffle.finish());
}

TEST_CASE("nonblocking collectives on several communicators start in any order, and outlive them",
          "[collectives]") {
  const ExpectCompressed expect(unless_alone(8));
  MPI_Comm child = duplicate(WORLD);
  std::array shuffles = {Shuffle(3, child), Shuffle(4, duplicate(child)), Shuffle(5), Shuffle(6)};
  for (const int index : rank_in() % 2 == 0 ? std::array{0, 1, 2, 3} : std::array{2, 1, 3, 0})
    shuffles[index].start();
  CHECK(summed_correctly(WORLD, n));
  MPI_Comm_free(&shuffles[0].comm);
  MPI_Comm_free(&shuffles[1].comm);
  for (int done = 0; done == 0;) MPI_Test(&shuffles[3].request, &done, MPI_STATUS_IGNORE);
  for (Shuffle& shuffle : shuffles) CHECK(shuffle.finish());
}

TEST_CASE("a wildcard receive sees nothing of a collective, and is served during one", "[collectives]") {
  if (size_of() == 1) return;
  const ExpectCompressed expect(3);
  Inbox inbox(large);
  if (rank_in() == 0) inbox.post(MPI_ANY_SOURCE, MPI_ANY_TAG);
  Shuffle shuffle(7);
  shuffle.start();
  CHECK(shuffle.finish());
  if (rank_in() == 1) send(large, 0, 9);
  CHECK(summed_correctly(WORLD, n));
  inbox.wait();
  if (rank_in() == 0) CHECK(inbox.received(large, 9));
}

TEST_CASE("collectives work on split and reversed communicators, and on those that we do not follow",
          "[collectives]") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, rank_in() % 2, -rank_in(), &half);
  {
    const ExpectCompressed expect(size_of() > 2 ? 2 : 0);
    CHECK(summed_correctly(half, n));
  }
  if (size_of() > 1) {
    const ExpectCompressed expect(0);
    const int last = size_of() - 1;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Intercomm_create(half, 0, WORLD, last % 2 != rank_in() % 2 ? last : last - 1, 3, &inter);
    std::vector<int> values(n, rank_in() == last ? 42 : 0);
    const bool roots_side = last % 2 == rank_in() % 2;
    MPI_Bcast(values.data(), n, MPI_INT,
              rank_in() == last ? MPI_ROOT
              : roots_side      ? MPI_PROC_NULL
                                : 0,
              inter);
    if (!roots_side) CHECK(std::ranges::count(values, 42) == n);
    MPI_Comm_free(&inter);
  }
  MPI_Comm_free(&half);
}

TEST_CASE("threads run collectives on their own communicators at once", "[collective_threads]") {
  const ExpectCompressed expect(unless_alone(24));
  std::atomic<int> wrong = 0;
  std::vector<std::thread> threads;
  std::array comms = {duplicate(WORLD), duplicate(WORLD), duplicate(WORLD)};
  threads.reserve(comms.size());
  for (MPI_Comm& comm : comms) {
    threads.emplace_back([&, seed = static_cast<int>(threads.size())] {
      for (int round = 0; round < 4; ++round) {
        Shuffle shuffle(10 * seed + round, comm);
        shuffle.start();
        wrong += summed_correctly(comm, n + 16 * seed) && shuffle.finish() ? 0 : 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  CHECK(wrong == 0);
}

// The rest run with nothing forced, on ranks that pretend to be on several nodes.

}  // namespace compmpi::test
