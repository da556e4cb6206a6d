// Collectives with mistakes in them.
#include "tests/shim/collectives/compare.hpp"

namespace compmpi::test {
namespace {

constexpr int n = block_items;

}  // namespace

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

}  // namespace compmpi::test
