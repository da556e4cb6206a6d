#include "tests/shim/harness.hpp"

#include <array>
#include <utility>

#include "tests/support/run_tests.hpp"

namespace compmpi::test {
namespace {

int errors_raised = 0;

void count_error(MPI_Comm* /*comm*/, int* /*error*/, ...) { ++errors_raised; }

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

ExpectCompressed::ExpectCompressed(int messages, double share) : messages_(messages), share_(share) {
  tap().compressed_messages = tap().compressed_bytes = tap().chunk_bytes = 0;
  MPI_Barrier(WORLD);
}

ExpectCompressed::~ExpectCompressed() {
  std::array<std::int64_t, 3> sums = {tap().compressed_messages, tap().compressed_bytes, tap().chunk_bytes};
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_INT64_T, MPI_SUM, WORLD);
  const auto [messages, before, after] = sums;
  if (std::getenv("LD_PRELOAD") == nullptr || messages_ == 0 || std::getenv("TEST_UNCOMPRESSED") != nullptr) {
    CHECK(messages == 0);
  } else {
    CHECK(messages >= messages_);
    CHECK(static_cast<double>(after) < share_ * static_cast<double>(before));
  }
}

CountErrors::CountErrors() {
  errors_raised = 0;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Errhandler_free(&handler);
}

CountErrors::~CountErrors() { MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL); }

int CountErrors::take() { return std::exchange(errors_raised, 0); }

int class_of(int error) {
  MPI_Error_class(error, &error);
  return error;
}

int count_of(const MPI_Status& status, MPI_Datatype type) {
  int count = 0;
  MPI_Get_count(&status, type, &count);
  return count;
}

void send(int bytes, int to, int tag, int seed, MPI_Comm comm) {
  MPI_Send(compressible_bytes(bytes, seed < 0 ? tag : seed).data(), bytes, MPI_BYTE, to, tag, comm);
}

void receive(int bytes, int from, int tag, int seed, MPI_Comm comm) {
  Inbox inbox(bytes + 40);
  MPI_Recv(inbox.data.data(), inbox.capacity, MPI_BYTE, from, tag, comm, &inbox.status);
  CAPTURE(bytes, tag, seed);
  CHECK(inbox.received(bytes, seed < 0 ? tag : seed));
}

bool Inbox::has(int bytes, int seed) const {
  Data expected = compressible_bytes(bytes, seed);
  expected.resize(data.size(), untouched);
  return data == expected;
}

}  // namespace compmpi::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv,
                  std::getenv("TEST_THREADS") != nullptr ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  const int failed = run_tests(argc, argv);
  if (failed != 0) MPI_Abort(WORLD, EXIT_FAILURE);
  MPI_Finalize();
}
