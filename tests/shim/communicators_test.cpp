#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

// With a probe, which only works if both ends have given the communicator the same id.
void pass_message(MPI_Comm comm, int bytes = large) {
  if (comm == MPI_COMM_NULL) return;
  if (rank_in(comm) == 0) send(bytes, 1, 1, 1, comm);
  if (rank_in(comm) != 1) return;
  MPI_Status status;
  MPI_Probe(0, 1, comm, &status);
  CHECK(count_of(status) == bytes);
  receive(bytes, 0, 1, 1, comm);
}

int copies = 0;
int deletions = 0;

}  // namespace

TEST_CASE("messages are compressed on communicators from every constructor") {
  const int size = size_of();
  const std::array first_two = {1, 0};
  const std::vector<int> zeros(size);
  const int one = 1;
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group pair = MPI_GROUP_NULL;
  MPI_Comm_group(WORLD, &everyone);
  MPI_Group_incl(everyone, 2, first_two.data(), &pair);
  std::vector<MPI_Comm> made(12, MPI_COMM_NULL);
  MPI_Comm_split(WORLD, 0, -rank_in(), made.data());
  if (rank_in() < 2) MPI_Comm_create_group(WORLD, pair, 3, &made[1]);
  MPI_Comm_dup(made[0], &made[2]);
  MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &made[3]);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(WORLD, &made[4], &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[5]);
  MPI_Comm_create(WORLD, pair, &made[6]);
  MPI_Cart_create(WORLD, 1, &size, zeros.data(), 1, &made[7]);
  MPI_Cart_sub(made[7], &one, &made[8]);
  MPI_Graph_create(WORLD, size, zeros.data(), zeros.data(), 0, &made[9]);
  MPI_Dist_graph_create(WORLD, 0, &one, &one, &one, &one, MPI_INFO_NULL, 0, &made[10]);
  MPI_Dist_graph_create_adjacent(WORLD, 0, &one, &one, 0, &one, &one, MPI_INFO_NULL, 0, &made[11]);
  for (MPI_Comm& comm : made) {
    const ExpectCompressed expect(1);
    pass_message(comm);
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
  }
  MPI_Group_free(&pair);
  MPI_Group_free(&everyone);
}

TEST_CASE("a probe does not confuse two communicators") {
  const ExpectCompressed expect(2);
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &other);
  Outbox outbox(2 * large, 1);
  if (rank_in() == 0) outbox.post(1, 1);
  pass_message(other);
  if (rank_in() == 1) receive(2 * large, 0, 1);
  outbox.wait();
  MPI_Comm_free(&other);
}

TEST_CASE("intercommunicators and their descendants carry messages untouched") {
  const int bytes = GENERATE(int{large}, head_bytes());
  const ExpectCompressed expect(0);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, rank_in() % 2, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, 1 - rank_in() % 2, 7, &between);
  if (rank_in() == 0) send(bytes, 0, 1, 1, between);
  if (rank_in() == 1) receive(bytes, 0, 1, 1, between);
  MPI_Intercomm_merge(between, rank_in() % 2, &merged);
  pass_message(merged, bytes);
  for (MPI_Comm comm : {merged, between, half}) MPI_Comm_free(&comm);
}

TEST_CASE("2000 communicators fit, and attribute callbacks run as often as ever", "[alone]") {
  const auto copy = [](MPI_Comm, int, void*, void*, void*, int* keep) {
    ++copies;
    *keep = 1;
    return 0;
  };
  const auto erase = [](MPI_Comm, int, void*, void*) {
    ++deletions;
    return 0;
  };
  int keyval = 0;
  MPI_Comm_create_keyval(copy, erase, &keyval, nullptr);
  MPI_Comm_set_attr(WORLD, keyval, nullptr);
  const ExpectCompressed expect(2000);
  std::vector<MPI_Comm> made(2000);
  for (MPI_Comm& comm : made) MPI_Comm_dup(WORLD, &comm);
  for (MPI_Comm comm : made) pass_message(comm, 5000);
  for (MPI_Comm& comm : made) MPI_Comm_free(&comm);
  MPI_Comm_delete_attr(WORLD, keyval);
  MPI_Comm_free_keyval(&keyval);
  CHECK(copies == 2000);
  CHECK(deletions == 2001);
}

TEST_CASE("an attribute callback may end in an MPI call") {
  static Inbox inbox(large);
  static MPI_Comm duplicate = MPI_COMM_NULL;
  static int value = 0;
  const std::array<MPI_Comm_delete_attr_function*, 3> callbacks = {
      [](MPI_Comm, int, void*, void*) { return MPI_Wait(&inbox.request, &inbox.status); },
      [](MPI_Comm, int, void*, void*) { return MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); },
      [](MPI_Comm, int, void*, void*) { return MPI_Comm_dup(WORLD, &duplicate); }};
  const ExpectCompressed expect(2);
  Outbox outbox(large, 1);
  if (rank_in() == 0) outbox.post(1, 1);
  if (rank_in() == 1) inbox.post(0, 1);
  value = 5 + rank_in();
  for (MPI_Comm_delete_attr_function* callback : callbacks) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(WORLD, &comm);
    int keyval = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &keyval, nullptr);
    MPI_Comm_set_attr(comm, keyval, nullptr);
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&keyval);
  }
  outbox.wait();
  if (rank_in() == 1) CHECK(inbox.received(large, 1));
  CHECK(value == 5);
  pass_message(duplicate);
  MPI_Comm_free(&duplicate);
}

}  // namespace compmpi::test
