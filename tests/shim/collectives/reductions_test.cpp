// Reductions that lose nothing.
#include <bit>

#include "tests/shim/collectives/compare.hpp"

namespace compmpi::test {
namespace {

constexpr int n = 3 * block_items;

// Sums of these depend on the order. So do the NaNs' payloads, and the extremes of the zeros.
std::vector<double> awkward_doubles() {
  std::vector<double> values = smooth_field<double>(n, rank_in());
  values[5] = std::bit_cast<double>(0x7ff8'0000'0000'0001ULL + rank_in());
  values[6] = rank_in() % 2 == 0 ? 0.0 : -0.0;
  values[n - 1] = values[5];
  return values;
}

}  // namespace

TEST_CASE("integer reductions are ours, and give what the MPI library gives", "[collectives][reductions]") {
  const std::vector<int> out = counting(2 * n, 1);
  const std::vector<std::tuple<MPI_Op, MPI_Datatype, int>> cases = {
      {MPI_SUM, MPI_INT, n},           {MPI_PROD, MPI_UNSIGNED, n},     {MPI_MAX, MPI_INT64_T, n},
      {MPI_BXOR, MPI_BYTE, 4 * n + 3}, {MPI_MIN, MPI_SHORT, 2 * n + 1}, {MPI_LAND, MPI_INT, 1030},
      {MPI_MAXLOC, MPI_2INT, n}};
  for (const auto& one : cases) {
    check_same(FORMS(Allreduce), counting(2 * n, 2), unless_alone(2), [&one, &out](auto call, int* in) {
      return std::apply([&](MPI_Op o, MPI_Datatype t, int c) { return call(out.data(), in, c, t, o, WORLD); },
                        one);
    });
  }
}

TEST_CASE("reductions in place, and to any root", "[collectives][reductions]") {
  check_same(FORMS(Allreduce), counting(4 * n, 3), unless_alone(2), [&](auto call, int* both) {
    return call(MPI_IN_PLACE, both, 4 * n - 1, MPI_INT, MPI_SUM, WORLD);
  });
  const std::vector<int> out = counting(n, 4);
  for (const int root : {0, size_of() - 1}) {
    for (const bool in_place : {false, true}) {
      check_same(FORMS(Reduce), out, unless_alone(1), [&](auto call, int* in) {
        const bool is_root = rank_in() == root;
        const void* from = in_place && is_root && call != PLAIN(Reduce) ? MPI_IN_PLACE : out.data();
        return call(from, is_root ? in : nullptr, n, MPI_INT, MPI_SUM, root, WORLD);
      });
    }
  }
}

TEST_CASE("reduce-scatter of even and uneven blocks", "[collectives][reductions]") {
  std::vector<int> counts(size_of());
  for (int rank = 0; rank < size_of(); ++rank) counts[rank] = std::array{n, 7, 0}[rank % 3];
  const std::vector<int> out = counting(std::size_t{n} * size_of(), 6);
  for (const bool in_place : {false, true}) {
    // In place, what follows the result is undefined.
    const auto tidied = [&](int error, int* in, int count) {
      std::fill(in + count, in + out.size(), 0);
      return error;
    };
    const void* from = in_place ? MPI_IN_PLACE : out.data();
    check_same(FORMS(Reduce_scatter), out, unless_alone(1), [&](auto call, int* in) {
      return tidied(call(from, in, counts.data(), MPI_INT, MPI_SUM, WORLD), in, counts[rank_in()]);
    });
    check_same(FORMS(Reduce_scatter_block), out, unless_alone(2),
               [&](auto call, int* in) { return tidied(call(from, in, n, MPI_INT, MPI_BOR, WORLD), in, n); });
  }
}

TEST_CASE("floating-point, user-defined and 8-bit reductions keep the MPI library's bits", "[collectives]") {
  const std::vector<double> out = awkward_doubles();
  MPI_Op own = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* both, int* count, MPI_Datatype*) {
        for (int i = 0; i < *count; ++i) static_cast<double*>(both)[i] += 0.5 * static_cast<double*>(in)[i];
      },
      0, &own);
  for (MPI_Op op : {MPI_Op(MPI_SUM), MPI_Op(MPI_MAX), own}) {
    check_same(FORMS(Allreduce), out, 0,
               [&](auto call, double* in) { return call(out.data(), in, n, MPI_DOUBLE, op, WORLD); });
  }
  MPI_Op_free(&own);
  check_same(FORMS(Allreduce), out, 0, [&](auto call, double* in) {
    return call(out.data(), in, n, MPI_UNSIGNED_CHAR, MPI_SUM, WORLD);
  });
}

TEST_CASE("reordered sums are right to rounding, and the same on all ranks however late one is",
          "[reorder]") {
  const std::vector<double> out = awkward_doubles();
  std::vector<double> expected(n);
  PLAIN(Allreduce)(out.data(), expected.data(), n, MPI_DOUBLE, MPI_SUM, WORLD);
  std::vector<double> first;
  for (int late = 0; late < size_of(); late += 2) {
    std::vector<double> sums(n);
    const ExpectCompressed expect(unless_alone(2), 0.99);
    if (rank_in() == late) pause_ms(20);
    MPI_Allreduce(out.data(), sums.data(), n, MPI_DOUBLE, MPI_SUM, WORLD);
    if (first.empty()) {
      first = sums;
      PLAIN(Bcast)(first.data(), n, MPI_DOUBLE, 0, WORLD);
    }
    CHECK(std::ranges::equal(bytes_of(sums), bytes_of(first)));
  }
  CHECK(std::ranges::equal(first, expected, [](double a, double b) {
    return std::isnan(b) ? std::isnan(a) : std::abs(a - b) <= 1e-14 * b;
  }));
}

}  // namespace compmpi::test
