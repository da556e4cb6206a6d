// Collectives among other traffic, other collectives and mistakes.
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

MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Comm_dup(comm, &comm);
  return comm;
}

bool summed_correctly(MPI_Comm comm, int count) {
  std::vector<int> values = counting(count, 1);
  std::vector<int> expected(count);
  PLAIN(Allreduce)(values.data(), expected.data(), count, MPI_INT, MPI_SUM, comm);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm);
  return values == expected;
}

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

TEST_CASE("invalid arguments get the MPI library's own error", "[checked][collectives]") {
  const CountErrors errors;
  std::vector<int> out(std::size_t{n} * size_of());
  std::vector<int> in(out.size());
  const std::vector<int> negative(size_of(), -n);
  const std::vector<int> counts(size_of(), n);
  const std::vector<int> offsets = offsets_for(counts);
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(n, MPI_INT, &uncommitted);
  const auto check = [&](auto* plain, auto* ours, auto... arguments) {
    const int expected = class_of(plain(arguments...));
    const int raised = CountErrors::take();
    CHECK(expected != MPI_SUCCESS);
    CHECK(class_of(ours(arguments...)) == expected);
    CHECK(CountErrors::take() == raised);
  };
  check(FORMS(Bcast), in.data(), n, MPI_INT, size_of(), WORLD);
  check(FORMS(Bcast), in.data(), -n, MPI_INT, 0, WORLD);
  check(FORMS(Bcast), in.data(), n, MPI_DATATYPE_NULL, 0, WORLD);
  check(FORMS(Bcast), in.data(), 1, uncommitted, 0, WORLD);
  check(FORMS(Bcast), in.data(), n, MPI_INT, 0, MPI_COMM_NULL);
  check(FORMS(Allreduce), out.data(), in.data(), n, MPI_INT, MPI_OP_NULL, WORLD);
  check(FORMS(Allreduce), out.data(), in.data(), n, MPI_INT, MPI_MAXLOC, WORLD);
  check(FORMS(Allreduce), in.data(), in.data(), n, MPI_INT, MPI_SUM, WORLD);
  check(FORMS(Allreduce), out.data(), MPI_IN_PLACE, n, MPI_INT, MPI_SUM, WORLD);
  check(FORMS(Reduce), out.data(), in.data(), n, MPI_INT, MPI_SUM, -7, WORLD);
  check(FORMS(Reduce_scatter), out.data(), in.data(), negative.data(), MPI_INT, MPI_SUM, WORLD);
  check(FORMS(Allgather), out.data(), n, MPI_INT, in.data(), n, MPI_DATATYPE_NULL, WORLD);
  check(FORMS(Alltoall), out.data(), 1, uncommitted, in.data(), n, MPI_INT, WORLD);
  check(FORMS(Alltoallv), out.data(), negative.data(), offsets.data(), MPI_INT, in.data(), counts.data(),
        offsets.data(), MPI_INT, WORLD);
  check(FORMS(Gather), out.data(), n, MPI_INT, in.data(), n, MPI_INT, size_of(), WORLD);
  check(FORMS(Neighbor_alltoall), out.data(), n, MPI_INT, in.data(), n, MPI_INT, WORLD);
  MPI_Type_free(&uncommitted);
}

TEST_CASE("a damaged chunk fails a collective on every rank that it would have reached",
          "[collectives][damage]") {
  if (size_of() == 1) return;
  const CountErrors errors;
  const auto damage_next = [] {
    tap().damage_chunk = [](std::byte* chunk, int& bytes) { chunk[bytes / 2] ^= std::byte{4}; };
  };
  std::vector<int> values = counting(n, 1);
  if (rank_in() == size_of() - 1) damage_next();
  int error = MPI_Allreduce(MPI_IN_PLACE, values.data(), n, MPI_INT, MPI_SUM, WORLD);
  CHECK(CountErrors::take() == (error != MPI_SUCCESS ? 1 : 0));
  int failures = error != MPI_SUCCESS ? 1 : 0;
  int damaged = rank_in() == size_of() - 1 && std::exchange(tap().damage_chunk, nullptr) == nullptr ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &damaged, 1, MPI_INT, MPI_SUM, WORLD);
  CHECK((failures > 0) == (damaged > 0));
  std::vector<int> expected = counting(n, 1);
  PLAIN(Allreduce)(MPI_IN_PLACE, expected.data(), n, MPI_INT, MPI_SUM, WORLD);
  if (error == MPI_SUCCESS) CHECK((values == expected));

  const std::vector<float> out = smooth_field<float>(std::size_t{n} * size_of(), 1);
  std::vector<float> in(out.size());
  if (rank_in() == 0) damage_next();
  error = MPI_Alltoall(out.data(), n, MPI_FLOAT, in.data(), n, MPI_FLOAT, WORLD);
  const bool intact = std::equal(in.begin(), in.begin() + n, out.begin() + std::ptrdiff_t{n} * rank_in());
  CHECK((error == MPI_SUCCESS ? intact : class_of(error) == MPI_ERR_OTHER));
  failures = CountErrors::take();
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, WORLD);
  CHECK(failures == 1);
  CHECK(summed_correctly(WORLD, n));
}

TEST_CASE("a broadcast into a buffer that is too short fails, and writes nothing past it", "[collectives]") {
  if (size_of() != 2) return;
  const CountErrors errors;
  std::vector<int> values = counting(2 * n, 1);
  const int error = MPI_Bcast(values.data(), rank_in() == 0 ? 2 * n : n, MPI_INT, 0, WORLD);
  CHECK(class_of(error) == (rank_in() == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE));
  CHECK(std::equal(values.begin() + n, values.end(), counting(2 * n, 1).begin() + n));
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

TEST_CASE("ranks whose data and timing differ still agree on every call's algorithm", "[tuned]") {
  const int last = size_of() - 1;
  std::vector<int> out = counting(std::size_t{n} * size_of(), 1);
  if (rank_in() == last) std::memcpy(out.data(), random_bytes(4 * out.size(), 1).data(), 4 * out.size());
  const std::vector<int> counts(size_of(), n);
  const std::vector<int> offsets = offsets_for(counts);
  const ExpectCompressed expect(1, 1.0);
  int wrong = 0;
  const auto compare = [&](auto* plain, auto* ours, auto call) {
    std::vector<int> expected = out;
    std::vector<int> found = out;
    call(plain, expected.data());
    call(ours, found.data());
    wrong += expected == found ? 0 : 1;
  };
  for (int round = 0; round < 30; ++round) {
    if (rank_in() == round % size_of() && round % 4 == 0) pause_ms(3);
    compare(FORMS(Bcast), [&](auto f, int* in) { f(in, n, MPI_INT, round % size_of(), WORLD); });
    compare(FORMS(Allreduce), [&](auto f, int* in) { f(MPI_IN_PLACE, in, n, MPI_INT, MPI_BXOR, WORLD); });
    compare(FORMS(Allgather), [&](auto f, int* in) { f(out.data(), n, MPI_INT, in, n, MPI_INT, WORLD); });
    compare(FORMS(Alltoall), [&](auto f, int* in) { f(out.data(), n, MPI_INT, in, n, MPI_INT, WORLD); });
    compare(FORMS(Alltoallv), [&](auto f, int* in) {
      f(out.data(), counts.data(), offsets.data(), MPI_INT, in, counts.data(), offsets.data(), MPI_INT,
        WORLD);
    });
  }
  CHECK(wrong == 0);
}

TEST_CASE("small calls add no traffic, and large ones are timed ever more rarely", "[tuned]") {
  std::vector<int> values = counting(n, 1);
  std::vector<int> in(values.size());
  const std::vector<int> counts(size_of(), 100);
  const std::vector<int> offsets = offsets_for(counts);
  MPI_Comm comm = duplicate(WORLD);
  {
    const ExpectCompressed expect(0);
    const std::int64_t before = tap().barriers + tap().side_messages;
    for (int round = 0; round < 10; ++round) {
      MPI_Bcast(values.data(), 500, MPI_INT, 0, comm);
      MPI_Allreduce(values.data(), in.data(), 500, MPI_INT, MPI_MAX, comm);
      MPI_Alltoallv(values.data(), counts.data(), offsets.data(), MPI_INT, in.data(), counts.data(),
                    offsets.data(), MPI_INT, comm);
    }
    CHECK(tap().barriers + tap().side_messages == before);
  }
  const std::int64_t before = tap().barriers;
  for (int round = 0; round < 120; ++round) MPI_Bcast(values.data(), 5000, MPI_INT, 0, comm);
  CHECK(tap().barriers > before);
  CHECK(tap().barriers < before + 40);
  MPI_Comm_free(&comm);
}

TEST_CASE("the same data crosses a node's link once, however many ranks it has", "[nodes]") {
  const std::string_view nodes = std::getenv("COMPMPI_TEST_NODES");
  const auto node_of = [&](int rank) { return nodes[rank % nodes.size()]; };
  const int links = std::ranges::max(nodes.substr(0, size_of())) - '0';  // one fewer than the nodes
  const auto bytes_between_nodes = [&](auto collective) {
    for (auto& bytes : tap().pipelined_bytes) bytes = 0;
    collective();
    std::int64_t sum = 0;
    for (int rank = 0; rank < size_of(); ++rank)
      sum += node_of(rank) != node_of(rank_in()) ? tap().pipelined_bytes[rank].load() : 0;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, WORLD);
    return sum;
  };
  const int count = 3 * n * size_of();
  const std::int64_t once = std::int64_t{4} * count * links;
  std::vector<int> all = counting(count, 1);
  CHECK(bytes_between_nodes([&] { MPI_Bcast(all.data(), count, MPI_INT, 1, WORLD); }) == once);
  CHECK(bytes_between_nodes(
            [&] { MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, all.data(), 3 * n, MPI_INT, WORLD); }) == once);
  CHECK(bytes_between_nodes(
            [&] { MPI_Allreduce(MPI_IN_PLACE, all.data(), count, MPI_INT, MPI_SUM, WORLD); }) == 2 * once);
  CHECK(bytes_between_nodes([&] {
          MPI_Reduce_scatter_block(MPI_IN_PLACE, all.data(), 3 * n, MPI_INT, MPI_SUM, WORLD);
        }) == once);
}

}  // namespace compmpi::test
