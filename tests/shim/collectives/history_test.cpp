#include "tests/shim/collectives/compare.hpp"
#include "tests/shim/steps.hpp"

namespace compmpi::test {
namespace {

constexpr int steps = 20;
constexpr double bound = 1e-9;  // where these run with a lossy setting

bool is_lossy() { return std::getenv("COMPMPI_LOSSY") != nullptr; }

// With loss, the quantiser alone leaves about half.
double expected_share() { return is_lossy() ? 0.36 : share_with_history; }

// Errors must not build up over the steps.
void check_close(const std::vector<double>& found, const std::vector<double>& expected) {
  double worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) worst = std::max(worst, std::abs(found[i] - expected[i]));
  CHECK(worst <= (is_lossy() ? bound : 0));
}

void check_equal_on(MPI_Comm comm, const std::vector<double>& values) {
  if (comm == MPI_COMM_NULL) return;
  std::vector<double> first = values;
  PLAIN(Bcast)(first.data(), static_cast<int>(first.size()), MPI_DOUBLE, 0, comm);
  CHECK(same_bits(first, values));
}

std::vector<double> joined(int step, unsigned first_field, unsigned spacing) {
  std::vector<double> all;
  for (int rank = 0; rank < size_of(); ++rank) {
    const std::vector<double> block = step_of(first_field + spacing * rank, step);
    all.insert(all.end(), block.begin(), block.end());
  }
  return all;
}

}  // namespace

TEST_CASE("a broadcast leans on earlier ones, also where relays lag behind", "[collective_history]") {
  const bool rushed = GENERATE(false, true);
  const int root = rushed ? 1 : 0;
  MPI_Comm receivers = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, rank_in() == root ? MPI_UNDEFINED : 0, 0, &receivers);
  std::vector<std::vector<double>> results;
  {
    const ExpectCompressed expect(steps, rushed ? 0.95 : expected_share());
    for (int step = 0; step < steps; ++step) {
      results.push_back(rank_in() == root ? step_of(root, step) : std::vector<double>(step_values));
      if (rushed && step % 5 == 3 && rank_in() == (root + 1 + step / 5) % size_of()) pause_ms(30);
      MPI_Bcast(results.back().data(), step_values, MPI_DOUBLE, root, WORLD);
      if (!rushed) MPI_Barrier(WORLD);
    }
  }
  for (int step = 0; step < steps; ++step) {
    check_close(results[step], step_of(root, step));
    check_equal_on(receivers, results[step]);
  }
  if (receivers != MPI_COMM_NULL) MPI_Comm_free(&receivers);
}

TEST_CASE("gathers lean on earlier ones", "[collective_history]") {
  const bool blocking = GENERATE(true, false);
  const ExpectCompressed expect(steps, expected_share());
  for (int step = 0; step < steps; ++step) {
    const std::vector<double> own = step_of(10 + rank_in(), step);
    std::vector<double> all(step_values * size_of());
    const auto gather = [&](auto call) {
      call(own.data(), step_values, MPI_DOUBLE, all.data(), step_values, MPI_DOUBLE, WORLD);
    };
    blocking ? gather(MPI_Allgather) : gather(waited(MPI_Iallgather));
    check_close(all, joined(step, 10, 1));
    check_equal_on(WORLD, all);
    MPI_Barrier(WORLD);
  }
}

TEST_CASE("exchanges lean on earlier ones", "[collective_history]") {
  const ExpectCompressed expect(steps, expected_share());
  for (int step = 0; step < steps; ++step) {
    const std::vector<double> out = joined(step, 100 * (rank_in() + 1), 1);
    std::vector<double> in(out.size());
    MPI_Alltoall(out.data(), step_values, MPI_DOUBLE, in.data(), step_values, MPI_DOUBLE, WORLD);
    check_close(in, joined(step, 100 + rank_in(), 100));
    MPI_Barrier(WORLD);
  }
}

TEST_CASE("sums lean on earlier ones", "[collective_history]") {
  constexpr int count = 4 * step_values;
  const ExpectCompressed expect(steps, expected_share());
  for (int step = 0; step < steps; ++step) {
    std::vector<double> sums = step_of(20 + rank_in(), step, count);
    std::vector<double> expected(count);
    PLAIN(Allreduce)(sums.data(), expected.data(), count, MPI_DOUBLE, MPI_SUM, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_DOUBLE, MPI_SUM, WORLD);
    double worst = 0;
    for (int i = 0; i < count; ++i) worst = std::max(worst, std::abs(sums[i] - expected[i]));
    CHECK(worst <= 1e-12 + (is_lossy() ? bound : 0));
    check_equal_on(WORLD, sums);
    MPI_Barrier(WORLD);
  }
}

}  // namespace compmpi::test
