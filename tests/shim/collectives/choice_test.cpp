// Which algorithm runs, and which ranks it has talk.
#include "tests/shim/collectives/compare.hpp"

namespace compmpi::test {
namespace {

constexpr int n = block_items;

}  // namespace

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
