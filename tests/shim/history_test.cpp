#include <atomic>

#include "tests/shim/steps.hpp"

namespace compmpi::test {
namespace {

// Each test has a size of its own, and so a series of its own.
void send_step(unsigned field, int step, int count, int tag = 0) {
  MPI_Send(step_of(field, step, count).data(), count, MPI_DOUBLE, 1, tag, WORLD);
}

bool receive_step(unsigned field, int step, int count, int tag = 0) {
  std::vector<double> values(count);
  MPI_Recv(values.data(), count, MPI_DOUBLE, 0, tag, WORLD, MPI_STATUS_IGNORE);
  return same_bits(values, step_of(field, step, count));
}

void pass_step(unsigned field, int step, int count) {
  if (rank_in() == 0) send_step(field, step, count);
  if (rank_in() == 1) CHECK(receive_step(field, step, count));
  MPI_Barrier(WORLD);
}

}  // namespace

TEST_CASE("fields that share a peer, tag and size are each predicted from their own steps", "[history]") {
  const ExpectCompressed expect(60, share_with_history);
  for (int step = 0; step < 20; ++step) {
    for (unsigned field = 0; field < 3; ++field) pass_step(field, step, step_values);
  }
}

TEST_CASE("a repeated message of random bytes costs next to nothing", "[history]") {
  const Data noise = random_bytes(large + 8, 5);
  const auto pass = [&] {
    Data buffer = rank_in() == 0 ? noise : Data(noise.size());
    if (rank_in() == 0) MPI_Send(buffer.data(), large + 8, MPI_BYTE, 1, 0, WORLD);
    if (rank_in() == 1) MPI_Recv(buffer.data(), large + 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank_in() <= 1) CHECK(std::ranges::equal(buffer, noise));
    MPI_Barrier(WORLD);
  };
  for (int i = 0; i < 3; ++i) pass();
  const ExpectCompressed expect(10, 0.02);
  for (int i = 0; i < 10; ++i) pass();
}

TEST_CASE("steps may be received in any order, by wildcards, and after cancelled receives", "[history]") {
  constexpr int count = step_values + 1;
  constexpr int burst = 4;
  const ExpectCompressed expect(15 * burst, 0.75);
  for (int first = 0; first < 15 * burst; first += burst) {
    std::array<std::vector<double>, burst> buffers;
    std::array<MPI_Request, burst> requests{};
    for (int i = 0; i < burst && rank_in() == 0; ++i) {
      buffers[i] = step_of(7, first + i, count);
      MPI_Isend(buffers[i].data(), count, MPI_DOUBLE, 1, i, WORLD, &requests[i]);
    }
    if (rank_in() == 0) MPI_Waitall(burst, requests.data(), MPI_STATUSES_IGNORE);
    if (rank_in() == 1) {
      buffers[0].resize(count);
      MPI_Irecv(buffers[0].data(), count, MPI_DOUBLE, 0, 99, WORLD, requests.data());
      MPI_Cancel(requests.data());
      MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
      for (const int i : {3, 1}) CHECK(receive_step(7, first + i, count, i));
      for (const int i : {0, 2}) CHECK(receive_step(7, first + i, count, MPI_ANY_TAG));
    }
    MPI_Barrier(WORLD);
  }
}

TEST_CASE("a step that is cut short or damaged does not spoil later ones", "[history][ours][truncation]") {
  constexpr int count = step_values + 2;
  const CountErrors errors;
  const ExpectCompressed expect(24, share_with_history);
  for (int step = 0; step < 24; ++step) {
    const bool cut = step == 6;
    const bool damaged = step == 9;
    if (rank_in() == 0 && damaged)
      tap().damage_chunk = [](std::byte* chunk, int&) { *chunk ^= std::byte{1}; };
    if (rank_in() == 0) send_step(1, step, count);
    if (rank_in() == 1) CHECK((receive_step(1, step, cut ? count / 2 : count) || cut || damaged));
    CHECK(CountErrors::take() == (rank_in() == 1 && (cut || damaged) ? 1 : 0));
    MPI_Barrier(WORLD);
  }
}

TEST_CASE("history goes on working after far more series than its budget holds", "[history][many]") {
  for (int series = 0; series < 120; ++series) {
    for (int step = 0; step < 3; ++step) pass_step(series, step, step_values + 10 + series);
  }
  const ExpectCompressed expect(30, share_with_history);
  for (int step = 0; step < 30; ++step) pass_step(1, step, step_values + 3);
}

TEST_CASE("threads may send steps of one series at once", "[history][threads]") {
  constexpr int count = step_values + 4;
  constexpr int steps = 40;
  const ExpectCompressed expect(3 * steps, 0.8);
  std::atomic<int> wrong = 0;
  const int rank = rank_in();
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int field = 0; field < 3; ++field) {
    threads.emplace_back([&, field] {
      for (int step = 0; step < steps && rank <= 1; ++step) {
        if (rank == 0) send_step(field, step, count, field);
        if (rank == 1 && !receive_step(field, step, count, field)) ++wrong;
        MPI_Sendrecv(nullptr, 0, MPI_BYTE, 1 - rank, 10 + field, nullptr, 0, MPI_BYTE, 1 - rank, 10 + field,
                     WORLD, MPI_STATUS_IGNORE);
      }
    });
  }
  threads.clear();
  CHECK(wrong == 0);
}

}  // namespace compmpi::test
