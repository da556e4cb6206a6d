// The collectives that only move data.
#include "tests/shim/collectives/compare.hpp"

namespace compmpi::test {
namespace {

constexpr int n = block_items;

// Some large, some small and some empty. The same from either end.
int count_between(int a, int b) { return (a + b) % 2 == 1 ? n + 30 * (a + b) : (a + b) % 4 == 0 ? 12 : 0; }

std::vector<int> counts_with(int rank) {
  std::vector<int> counts(size_of());
  for (int peer = 0; peer < size_of(); ++peer) counts[peer] = count_between(rank, peer);
  return counts;
}

std::vector<int> room(std::size_t blocks) { return counting(2 * blocks * (n + 600), 99); }

// Arguments that only the root reads.
template <class Pointer>
Pointer garbage() {
  return reinterpret_cast<Pointer>(8);  // NOLINT(performance-no-int-to-ptr)
}

MPI_Comm grid(std::vector<int> sizes, std::vector<int> periodic) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Cart_create(WORLD, static_cast<int>(sizes.size()), sizes.data(), periodic.data(), 0, &made);
  return made;
}

// Each rank but the last sends twice to the next and once to the one after. The last has no neighbours,
// unless that would leave no edge between ranks.
MPI_Comm multigraph() {
  const int members = size_of() > 2 ? size_of() - 1 : size_of();
  const auto at = [&](int step) { return (rank_in() + step + 2 * members) % members; };
  const std::array sources = {at(-1), at(-1), at(-2)};
  const std::array destinations = {at(1), at(1), at(2)};
  const std::array weights = {1, 1, 1};
  const int degree = rank_in() < members ? 3 : 0;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(WORLD, degree, sources.data(), weights.data(), degree, destinations.data(),
                                 weights.data(), MPI_INFO_NULL, 0, &made);
  return made;
}

}  // namespace

TEST_CASE("a broadcast from any root, of any length", "[collectives][bcast]") {
  for (const int root : {0, size_of() / 2, size_of() - 1}) {
    for (const int count : {1100, 10 * n + 1}) {
      check_same(FORMS(Bcast), counting(count + 5, 1), unless_alone(1),
                 [&](auto bcast, int* buffer) { return bcast(buffer, count, MPI_INT, root, WORLD); });
    }
  }
}

TEST_CASE("a broadcast with another datatype on each rank", "[collectives][bcast]") {
  const Type whole(MPI_Type_contiguous, 3 * n, MPI_INT);
  const Type triple = spaced_triple();
  for (int shift = 0; shift < 3; ++shift) {
    const int form = (rank_in() + shift) % 3;
    check_same(FORMS(Bcast), counting(5 * n, 2), unless_alone(1), [&](auto bcast, int* buffer) {
      return bcast(buffer, std::array{1, 3 * n, n}[form],
                   std::array<MPI_Datatype, 3>{whole, MPI_INT, triple}[form], 0, WORLD);
    });
  }
}

TEST_CASE("random bytes arrive too, and so does a buffer at an absolute address", "[collectives][bcast]") {
  Data bytes = random_bytes(large, rank_in());
  MPI_Aint address = 0;
  MPI_Get_address(bytes.data(), &address);
  const int length = large;
  const Type absolute(MPI_Type_create_hindexed, 1, &length, &address, MPI_BYTE);
  const ExpectCompressed expect(unless_alone(1), 1.01);
  MPI_Bcast(MPI_BOTTOM, 1, absolute, size_of() - 1, WORLD);
  CHECK((bytes == random_bytes(large, size_of() - 1)));
}

TEST_CASE("allgather, in place and into holes", "[collectives][allgather]") {
  const std::vector<int> out = counting(n, 3);
  const Type triple = spaced_triple();
  const bool spaced = rank_in() % 2 == 1;
  for (const bool in_place : {false, true}) {
    check_same(FORMS(Allgather), FORMS(Iallgather), room(size_of()), unless_alone(size_of()),
               [&](auto call, int* in) {
                 return call(in_place ? MPI_IN_PLACE : out.data(), in_place ? -1 : n,
                             in_place ? MPI_DATATYPE_NULL : MPI_INT, in, spaced ? n / 3 : n,
                             spaced ? MPI_Datatype(triple) : MPI_INT, WORLD);
               });
  }
}

TEST_CASE("allgatherv of large, small and empty blocks, laid out backwards", "[collectives][allgather]") {
  const std::vector<int> counts = counts_with(1);
  std::vector<int> offsets = offsets_for(counts, 5);
  for (int rank = 0; rank < size_of(); ++rank) offsets[rank] = offsets.back() - offsets[rank + 1];
  const std::vector<int> out = counting(counts[rank_in()], 4);
  for (const bool in_place : {false, true}) {
    check_same(FORMS(Allgatherv), FORMS(Iallgatherv), room(size_of()), unless_alone(1),
               [&](auto call, int* in) {
                 return call(in_place ? MPI_IN_PLACE : out.data(), counts[rank_in()],
                             in_place ? MPI_DATATYPE_NULL : MPI_INT, in, counts.data(), offsets.data(),
                             MPI_INT, WORLD);
               });
  }
}

TEST_CASE("alltoall, in place and with another datatype on each rank", "[collectives]") {
  const std::vector<int> out = counting(n * size_of(), 5);
  const Type triple = spaced_triple();
  const bool spaced = rank_in() % 2 == 0;
  for (const bool in_place : {false, true}) {
    check_same(FORMS(Alltoall), FORMS(Ialltoall), room(size_of()), size_of() * (size_of() - 1),
               [&](auto call, int* in) {
                 return call(in_place ? MPI_IN_PLACE : out.data(), n, in_place ? MPI_DATATYPE_NULL : MPI_INT,
                             in, spaced ? n / 3 : n, spaced ? MPI_Datatype(triple) : MPI_INT, WORLD);
               });
  }
}

TEST_CASE("alltoallv and alltoallw of large, small and empty blocks", "[collectives]") {
  const std::vector<int> counts = counts_with(rank_in());
  const std::vector<int> offsets = offsets_for(counts, 3);
  const std::vector<int> out = counting(offsets.back(), 6);
  std::vector<int> byte_offsets = offsets;
  for (int& offset : byte_offsets) offset *= sizeof(int);
  const std::vector<MPI_Datatype> ints(size_of(), MPI_INT);
  const Type triple(MPI_Type_contiguous, 3, MPI_INT);
  const std::vector<MPI_Datatype> triples(size_of(), triple);
  std::vector<int> thirds = counts;
  for (int& count : thirds) count /= 3;

  check_same(FORMS(Alltoallv), FORMS(Ialltoallv), room(size_of()), unless_alone(2), [&](auto call, int* in) {
    return call(out.data(), counts.data(), offsets.data(), MPI_INT, in, counts.data(), offsets.data(),
                MPI_INT, WORLD);
  });
  for (const bool immediate : {false, true}) {  // Open MPI's own nonblocking one is no reference here
    check_same(FORMS(Alltoallv), room(size_of()), unless_alone(2), [&](auto blocking, int* in) {
      const auto in_place = [&](auto call) {
        return call(MPI_IN_PLACE, nullptr, nullptr, MPI_DATATYPE_NULL, in, counts.data(), offsets.data(),
                    MPI_INT, WORLD);
      };
      return immediate && blocking != PLAIN(Alltoallv) ? in_place(waited(MPI_Ialltoallv))
                                                       : in_place(blocking);
    });
  }
  check_same(FORMS(Alltoallw), FORMS(Ialltoallw), room(size_of()), unless_alone(2), [&](auto call, int* in) {
    return call(out.data(), counts.data(), byte_offsets.data(), ints.data(), in, thirds.data(),
                byte_offsets.data(), triples.data(), WORLD);
  });
}

TEST_CASE("alltoallv with one huge pair and the rest empty", "[collectives]") {
  constexpr int huge = 3'000'000;
  const int last = size_of() - 1;
  std::vector<int> out_counts(size_of());
  std::vector<int> in_counts(size_of());
  const std::vector<int> offsets(size_of());
  if (rank_in() == last) out_counts[0] = huge;
  if (rank_in() == 0) in_counts[last] = huge;
  const std::vector<int> out = counting(out_counts[0] + 1, 7);
  check_same(FORMS(Alltoallv), FORMS(Ialltoallv), counting(in_counts[last] + 1, 8), unless_alone(1),
             [&](auto call, int* in) {
               return call(out.data(), out_counts.data(), offsets.data(), MPI_INT, in, in_counts.data(),
                           offsets.data(), MPI_INT, WORLD);
             });
}

TEST_CASE("gather and scatter, with garbage in what only the root reads", "[collectives]") {
  const int root = size_of() / 2;
  const bool is_root = rank_in() == root;
  const std::vector<int> out = counting(room(size_of()).size(), 9);
  const std::vector<int> counts = counts_with(root);
  const std::vector<int> offsets = offsets_for(counts, 2);
  const int* root_counts = is_root ? counts.data() : garbage<const int*>();
  const int* root_offsets = is_root ? offsets.data() : garbage<const int*>();
  MPI_Datatype root_type = is_root ? MPI_INT : MPI_DATATYPE_NULL;
  const int own = counts[rank_in()];
  for (const bool in_place : {false, is_root}) {
    const void* single_out = in_place ? MPI_IN_PLACE : out.data();
    MPI_Datatype single_type = in_place ? MPI_DATATYPE_NULL : MPI_INT;
    const auto many = [&](auto* buffer) { return is_root ? buffer : garbage<decltype(buffer)>(); };
    const auto single_in = [&](int* in) { return in_place ? MPI_IN_PLACE : in; };
    check_same(FORMS(Gather), FORMS(Igather), room(size_of()), size_of() - 1, [&](auto call, int* in) {
      return call(single_out, n, single_type, many(in), is_root ? n : -5, root_type, root, WORLD);
    });
    check_same(FORMS(Gatherv), FORMS(Igatherv), room(size_of()), unless_alone(1), [&](auto call, int* in) {
      return call(single_out, own, single_type, many(in), root_counts, root_offsets, root_type, root, WORLD);
    });
    check_same(FORMS(Scatter), FORMS(Iscatter), room(1), size_of() - 1, [&](auto call, int* in) {
      return call(many(out.data()), is_root ? n : -5, root_type, single_in(in), n, single_type, root, WORLD);
    });
    check_same(FORMS(Scatterv), FORMS(Iscatterv), room(1), unless_alone(1), [&](auto call, int* in) {
      return call(many(out.data()), root_counts, root_offsets, root_type, single_in(in), own, single_type,
                  root, WORLD);
    });
  }
}

TEST_CASE("neighbourhood collectives on grids and graphs, with edges, loops and repeated neighbours",
          "[collectives]") {
  const std::vector<int> out = counting(4 * n, 10);
  const std::vector<int> counts(4, n);
  const std::vector<int> offsets = offsets_for(counts);
  const std::array<MPI_Aint, 4> byte_offsets = {12 * MPI_Aint{n}, 0, 4 * MPI_Aint{n}, 8 * MPI_Aint{n}};
  const std::vector<MPI_Datatype> ints(4, MPI_INT);
  for (MPI_Comm comm : {grid({size_of()}, {0}), grid({size_of(), 1}, {1, 1}), multigraph()}) {
    const int sent = unless_alone(2);
    check_same(FORMS(Neighbor_allgather), FORMS(Ineighbor_allgather), room(2), sent,
               [&](auto call, int* in) { return call(out.data(), n, MPI_INT, in, n, MPI_INT, comm); });
    check_same(FORMS(Neighbor_allgatherv), FORMS(Ineighbor_allgatherv), room(2), sent,
               [&](auto call, int* in) {
                 return call(out.data(), n, MPI_INT, in, counts.data(), offsets.data(), MPI_INT, comm);
               });
    check_same(FORMS(Neighbor_alltoall), FORMS(Ineighbor_alltoall), room(2), sent,
               [&](auto call, int* in) { return call(out.data(), n, MPI_INT, in, n, MPI_INT, comm); });
    check_same(FORMS(Neighbor_alltoallv), FORMS(Ineighbor_alltoallv), room(2), sent, [&](auto call, int* in) {
      return call(out.data(), counts.data(), offsets.data(), MPI_INT, in, counts.data(), offsets.data(),
                  MPI_INT, comm);
    });
    check_same(FORMS(Neighbor_alltoallw), FORMS(Ineighbor_alltoallw), room(2), sent, [&](auto call, int* in) {
      return call(out.data(), counts.data(), byte_offsets.data(), ints.data(), in, counts.data(),
                  byte_offsets.data(), ints.data(), comm);
    });
    MPI_Comm_free(&comm);
  }
}

TEST_CASE("the large-count forms match the ordinary ones, with or without the MPI library's",
          "[collectives]") {
  using Bcast = int(void*, MPI_Count, MPI_Datatype, int, MPI_Comm);
  using Ialltoallv = int(const void*, const MPI_Count*, const MPI_Aint*, MPI_Datatype, void*,
                         const MPI_Count*, const MPI_Aint*, MPI_Datatype, MPI_Comm, MPI_Request*);
  using Gatherv = int(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*, const MPI_Aint*,
                      MPI_Datatype, int, MPI_Comm);
  const bool is_first = rank_in() == 0;
  check_same(FORMS(Bcast), counting(n, 11), unless_alone(1), [&](auto bcast, int* buffer) {
    if (bcast == PLAIN(Bcast) || !is_first) return bcast(buffer, n, MPI_INT, 0, WORLD);
    return mpi_function<Bcast>("MPI_Bcast_c")(buffer, n, MPI_INT, 0, WORLD);
  });

  const std::vector<int> counts = counts_with(rank_in());
  const std::vector<int> offsets = offsets_for(counts);
  const std::vector<MPI_Count> large_counts(counts.begin(), counts.end());
  const std::vector<MPI_Aint> large_offsets(offsets.begin(), offsets.end());
  const std::vector<int> out = counting(offsets.back() + n, 12);
  check_same(FORMS(Alltoallv), room(size_of()), unless_alone(2), [&](auto call, int* in) {
    if (call == PLAIN(Alltoallv))
      return call(out.data(), counts.data(), offsets.data(), MPI_INT, in, counts.data(), offsets.data(),
                  MPI_INT, WORLD);
    return waited(mpi_function<Ialltoallv>("MPI_Ialltoallv_c"))(
        out.data(), large_counts.data(), large_offsets.data(), MPI_INT, in, large_counts.data(),
        large_offsets.data(), MPI_INT, WORLD);
  });
  const int own = count_between(0, rank_in());
  check_same(FORMS(Gatherv), room(size_of()), unless_alone(1), [&](auto call, int* in) {
    if (call == PLAIN(Gatherv))
      return call(out.data(), own, MPI_INT, in, counts.data(), offsets.data(), MPI_INT, 0, WORLD);
    return mpi_function<Gatherv>("MPI_Gatherv_c")(
        out.data(), own, MPI_INT, in, is_first ? large_counts.data() : garbage<const MPI_Count*>(),
        large_offsets.data(), MPI_INT, 0, WORLD);
  });
}

}  // namespace compmpi::test
