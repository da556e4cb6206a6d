// Under COMPMPI_LOSSY=abs:1e-3, rel:1e-3 or bits:10.
#include <bit>
#include <cfenv>

#include "tests/shim/collectives/compare.hpp"

namespace compmpi::test {
namespace {

constexpr int n = 2 * block_items;

// Where the values are special. All ranks have a zero, but only one has each of the others.
enum Special { zero = 100, nan, infinity, subnormal };

template <class Float>
std::vector<Float> contribution_of(int rank, Float offset = 0) {
  std::vector<Float> values = smooth_field<Float>(n, 17 * rank);
  for (Float& value : values) value = (value - 2) * static_cast<Float>(1 + rank % 3) + offset;
  std::fill_n(values.begin() + zero, 4, Float{0});
  if (rank != size_of() / 2) return values;
  values[nan] = std::numeric_limits<Float>::quiet_NaN();
  values[infinity] = std::numeric_limits<Float>::infinity();
  values[subnormal] = 77 * std::numeric_limits<Float>::denorm_min();
  return values;
}

template <class Float>
double range_of(std::vector<Float> values) {
  std::erase_if(values, [](Float value) { return !std::isfinite(value); });
  return static_cast<double>(std::ranges::max(values)) - std::ranges::min(values);
}

double allowed_error(double range, double magnitude) {
  const std::string_view loss = std::getenv("COMPMPI_LOSSY");
  return loss.starts_with("abs") ? 1e-3 : loss.starts_with("rel") ? 1e-3 * range : magnitude / 1024;
}

template <class Float>
MPI_Datatype type_of() {
  return sizeof(Float) == 4 ? MPI_FLOAT : MPI_DOUBLE;
}

template <class Float>
void check_same_everywhere(const std::vector<Float>& values, int as_on = 0, bool compare = true) {
  std::vector<Float> theirs = values;
  PLAIN(Bcast)(theirs.data(), static_cast<int>(values.size()), type_of<Float>(), as_on, WORLD);
  if (compare) CHECK(std::ranges::equal(bytes_of(values), bytes_of(theirs)));
}

// Returns the largest share of its allowance that an error takes.
template <class Float>
double share_used(std::span<const Float> sent, const Float* received, double range) {
  double worst = 0;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (std::ranges::equal(std::as_bytes(sent.subspan(i, 1)), std::as_bytes(std::span(received + i, 1))))
      continue;
    const double error =
        std::isnormal(sent[i]) ? std::abs(static_cast<double>(received[i]) - sent[i]) : HUGE_VAL;
    worst = std::max(worst, error / allowed_error(range, std::abs(sent[i])));
  }
  return worst;
}

// Checks values [first, first + count) of a reduction, and returns how many differ from the exact ones.
template <class Float>
int check_reduced(MPI_Op op, const Float* result, int first, int count, Float offset = 0) {
  std::vector<long double> exact(n, op == MPI_SUM ? 0 : -HUGE_VALL);
  std::vector<double> magnitudes(n);
  double range = 0;
  for (int rank = 0; rank < size_of(); ++rank) {
    const std::vector<Float> values = contribution_of(rank, offset);
    range = std::max(range, range_of(values));
    for (int i = 0; i < n; ++i) {
      exact[i] = op == MPI_SUM ? exact[i] + values[i] : std::max<long double>(exact[i], values[i]);
      magnitudes[i] += std::abs(values[i]);
    }
  }
  int wrong = 0;
  int changed = 0;
  for (int i = first; i < first + count; ++i) {
    const Float value = result[i - first];
    const double rounding = size_of() * std::numeric_limits<Float>::epsilon() * magnitudes[i];
    const long double error = std::abs(value - exact[i]);
    if (i == nan) {
      wrong += op == MPI_SUM && !std::isnan(value) ? 1 : 0;
    } else if (i >= zero && i <= subnormal) {
      wrong += value == exact[i] ? 0 : 1;
    } else {
      wrong += error <= allowed_error(range, magnitudes[i]) + rounding ? 0 : 1;
      changed += error > rounding ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
  return changed;
}

}  // namespace

TEST_CASE("a broadcast's receivers get the same bits, within the bound, and its root keeps its own",
          "[bounds]") {
  const int root = size_of() / 2;
  const std::vector<float> sent = contribution_of<float>(root);
  std::vector<float> values = rank_in() == root ? sent : std::vector<float>(n);
  {
    const ExpectCompressed expect(unless_alone(1), 0.5);
    MPI_Bcast(values.data(), n, MPI_FLOAT, root, WORLD);
  }
  const double used = share_used<float>(sent, values.data(), range_of(sent));
  CHECK((rank_in() == root ? used == 0 : used > 0.4 && used <= 1));
  check_same_everywhere(values, 0, rank_in() != root);
}

TEST_CASE("what the root declares as bytes stays exact, whatever the others call it", "[bounds]") {
  const std::vector<float> sent = smooth_field<float>(8 * n, 1);
  std::vector<float> values = rank_in() == 0 ? sent : std::vector<float>(sent.size());
  const ExpectCompressed expect(unless_alone(1));
  MPI_Bcast(values.data(), rank_in() == 0 ? 32 * n : 8 * n, rank_in() == 0 ? MPI_PACKED : MPI_FLOAT, 0,
            WORLD);
  CHECK(std::ranges::equal(values, sent));
}

TEST_CASE("an allgather gives every rank the same bits, its own block's too", "[bounds]") {
  const std::vector<double> own = contribution_of<double>(rank_in());
  const auto check = [&](auto allgather, bool in_place) {
    std::vector<double> all(std::size_t{n} * size_of());
    if (in_place) std::ranges::copy(own, all.begin() + std::ptrdiff_t{n} * rank_in());
    {
      const ExpectCompressed expect(unless_alone(size_of()), 0.3);
      allgather(in_place ? MPI_IN_PLACE : own.data(), n, MPI_DOUBLE, all.data(), n, MPI_DOUBLE, WORLD);
    }
    check_same_everywhere(all);
    for (int rank = 0; rank < size_of(); ++rank) {
      const std::vector<double> sent = contribution_of<double>(rank);
      CHECK(share_used<double>(sent, &all[std::size_t{n} * rank], range_of(sent)) <= 1);
    }
  };
  for (const bool in_place : {false, true}) {
    check(MPI_Allgather, in_place);
    check(waited(MPI_Iallgather), in_place);
  }
  CHECK(std::ranges::equal(bytes_of(own), bytes_of(contribution_of<double>(rank_in()))));
}

TEST_CASE("an alltoall holds the bound", "[bounds]") {
  const int each = n / size_of();
  std::vector<float> in(n);
  {
    const ExpectCompressed expect(unless_alone(2), 0.5);
    MPI_Alltoall(contribution_of<float>(rank_in()).data(), each, MPI_FLOAT, in.data(), each, MPI_FLOAT,
                 WORLD);
  }
  for (int rank = 0; rank < size_of(); ++rank) {
    const std::vector<float> sent = contribution_of<float>(rank);
    const std::span<const float> block = std::span(sent).subspan(each * rank_in(), each);
    CHECK(share_used<float>(block, &in[each * rank], range_of(sent)) <= 1);
  }
}

TEMPLATE_TEST_CASE("sums and maxima hold the bound, and are the same on all ranks and every time", "[bounds]",
                   float, double) {
  const std::vector<TestType> own = contribution_of<TestType>(rank_in());
  for (MPI_Op op : {MPI_Op(MPI_SUM), MPI_Op(MPI_MAX)}) {
    std::vector<TestType> result(n);
    std::vector<TestType> in_place = own;
    {
      const ExpectCompressed expect(unless_alone(2), 0.6);
      MPI_Allreduce(own.data(), result.data(), n, type_of<TestType>(), op, WORLD);
      if (rank_in() == 0) pause_ms(10);
      MPI_Allreduce(MPI_IN_PLACE, in_place.data(), n, type_of<TestType>(), op, WORLD);
    }
    CHECK(check_reduced(op, result.data(), 0, n) >= unless_alone(n / 2));
    check_same_everywhere(result);
    CHECK(std::ranges::equal(bytes_of(result), bytes_of(in_place)));
  }
}

TEST_CASE("reduce and reduce-scatter hold the bound", "[bounds]") {
  const std::vector<double> own = contribution_of<double>(rank_in());
  std::vector<double> result(n);
  const ExpectCompressed expect(unless_alone(2), 0.4);
  MPI_Reduce(own.data(), result.data(), n, MPI_DOUBLE, MPI_SUM, size_of() - 1, WORLD);
  if (rank_in() == size_of() - 1) CHECK(check_reduced(MPI_SUM, result.data(), 0, n) >= unless_alone(n / 2));
  const int each = n / size_of();
  MPI_Reduce_scatter_block(own.data(), result.data(), each, MPI_DOUBLE, MPI_SUM, WORLD);
  check_reduced(MPI_SUM, result.data(), each * rank_in(), each);
}

TEST_CASE("sums of more steps than an integer holds do not overflow", "[bounds]") {
  for (const float offset : {900.0F, 1e9F, 1e37F}) {
    std::vector<float> values = contribution_of(rank_in(), offset);
    const ExpectCompressed expect(unless_alone(1), 1.01);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), n, MPI_FLOAT, MPI_SUM, WORLD);
    check_reduced(MPI_SUM, values.data(), 0, n, offset);
    check_same_everywhere(values);
  }
}

TEST_CASE("whole numbers add up exactly, products stay exact, and neither raises a floating-point flag",
          "[bounds]") {
  std::vector<double> sums(n);
  std::vector<double> products(n);
  for (int i = 0; i < n; ++i) {
    sums[i] = i / 1000 % 9 + rank_in();
    products[i] = rank_in() == 0 ? 1 + 0x1p-30 * i : 2;
  }
  {
    const ExpectCompressed expect(unless_alone(4));
    std::feclearexcept(FE_ALL_EXCEPT);
    MPI_Allreduce(MPI_IN_PLACE, products.data(), n, MPI_DOUBLE, MPI_PROD, WORLD);
    const int flags = std::fetestexcept(FE_ALL_EXCEPT);
    CHECK(flags == 0);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), n, MPI_DOUBLE, MPI_SUM, WORLD);
  }
  int wrong = 0;
  for (int i = 0; i < n; ++i) {
    const int sum = i / 1000 % 9 * size_of() + size_of() * (size_of() - 1) / 2;
    wrong += sums[i] == sum && products[i] == std::ldexp(1 + 0x1p-30 * i, size_of() - 1) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace compmpi::test
