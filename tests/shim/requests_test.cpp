// Waiting, testing, cancelling, freeing and restarting.
#include <deque>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

MPI_Request completed_generalized_request() {
  const auto query = [](void*, MPI_Status* status) {
    status->MPI_TAG = 77;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 5);
  };
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Grequest_start(
      query, [](void*) { return 0; }, [](void*, int) { return 0; }, nullptr, &request);
  MPI_Grequest_complete(request);
  return request;
}

// Completes them all with one kind of call, and returns the statuses by index.
std::vector<MPI_Status> complete_all(int kind, std::vector<MPI_Request>& requests) {
  const auto count = static_cast<int>(requests.size());
  std::vector<MPI_Status> statuses(count);
  std::vector<MPI_Status> latest(count);
  std::vector<int> indices(count);
  int flag = 0;
  if (kind == 0) MPI_Waitall(count, requests.data(), statuses.data());
  while (kind == 1 && flag == 0) {
    const std::vector<MPI_Request> before = requests;
    MPI_Testall(count, requests.data(), &flag, statuses.data());
    if (flag == 0) REQUIRE(requests == before);
  }
  for (int done = 0; kind >= 2 && done != MPI_UNDEFINED;) {
    flag = 1;
    if (kind == 2) MPI_Waitany(count, requests.data(), indices.data(), latest.data());
    if (kind == 3) MPI_Testany(count, requests.data(), indices.data(), &flag, latest.data());
    if (kind <= 3) done = flag == 0 ? 0 : indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
    if (kind == 4) MPI_Waitsome(count, requests.data(), &done, indices.data(), latest.data());
    if (kind == 5) MPI_Testsome(count, requests.data(), &done, indices.data(), latest.data());
    for (int i = 0; i < done; ++i) statuses[indices[i]] = latest[i];
  }
  return statuses;
}

bool was_cancelled(const MPI_Status& status) {
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled != 0;
}

}  // namespace

TEST_CASE("array calls handle null, inactive, shared, generalized and compressed requests together") {
  const int kind = GENERATE(0, 1, 2, 3, 4, 5);
  const int messages = GENERATE(2, 40);
  CAPTURE(kind, messages);
  const ExpectCompressed expect(2 * messages);
  if (rank_in() > 1) return;
  const int peer = 1 - rank_in();
  std::deque<Inbox> inboxes;
  std::deque<Outbox> outboxes;
  std::vector<MPI_Request> requests = {MPI_REQUEST_NULL, completed_generalized_request(), MPI_REQUEST_NULL};
  Inbox never(large);
  MPI_Recv_init(never.data.data(), large, MPI_BYTE, peer, 500, WORLD, &requests[2]);
  for (int i = 0; i < messages; ++i) {
    inboxes.emplace_back(70000).post(peer, i);
    requests.push_back(inboxes.back().request);
  }
  for (int i = messages - 1; i >= 0; --i) {
    outboxes.emplace_back(60000 + i, i).post(peer, i);
    requests.push_back(outboxes.back().request);
    MPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, WORLD,
              &requests.emplace_back());  // these share a handle
  }
  const std::vector<MPI_Status> statuses = complete_all(kind, requests);
  CHECK(statuses[1].MPI_TAG == 77);
  for (int i = 0; i < messages; ++i) {
    inboxes[i].status = statuses[3 + i];
    CHECK(inboxes[i].received(60000 + i, i));
    CHECK(inboxes[i].status.MPI_TAG == i);
  }
  MPI_Request_free(&requests[2]);
  CHECK(std::ranges::count(requests, MPI_REQUEST_NULL) == std::ssize(requests));
}

TEST_CASE("a send completes in an array behind many receives that never do") {
  const ExpectCompressed expect(1);
  if (rank_in() == 1) receive(large, 0, 1);
  if (rank_in() != 0) return;
  std::deque<Inbox> inboxes;
  std::vector<MPI_Request> requests;
  for (int i = 0; i < 30; ++i) {
    inboxes.emplace_back(10000).post(1, 2);
    requests.push_back(inboxes.back().request);
  }
  Outbox outbox(large, 1);
  MPI_Issend(outbox.data.data(), large, MPI_BYTE, 1, 1, WORLD, &requests.emplace_back());
  int index = 0;
  MPI_Waitany(31, requests.data(), &index, MPI_STATUS_IGNORE);
  CHECK(index == 30);
  for (int i = 0; i < 30; ++i) MPI_Cancel(&requests[i]);
  MPI_Waitall(30, requests.data(), MPI_STATUSES_IGNORE);
}

TEST_CASE("once a request is seen to be complete, its buffer is the program's") {
  const ExpectCompressed expect(1);
  if (rank_in() == 0) send(large, 1, 1);
  if (rank_in() != 1) return;
  Inbox inbox(large + 1);
  inbox.post(0, 1);
  for (int done = 0; done == 0;) MPI_Request_get_status(inbox.request, &done, &inbox.status);
  CHECK(inbox.received(large, 1));
  std::ranges::fill(inbox.data, Inbox::untouched);
  inbox.status = {};
  inbox.status.MPI_ERROR = 1234;
  inbox.wait();
  CHECK(inbox.has(0, 0));
  CHECK(count_of(inbox.status) == large);
  CHECK(inbox.status.MPI_ERROR == 1234);
}

TEST_CASE("the array forms of getting a status report true sizes", "[ours]") {
  const ExpectCompressed expect(1);
  if (rank_in() == 0) send(large, 1, 1);
  if (rank_in() != 1) return;
  Inbox inbox(large);
  inbox.post(0, 1);
  std::array requests = {MPI_REQUEST_NULL, inbox.request};
  std::array<MPI_Status, 2> statuses{};
  std::array<int, 2> indices{};
  int done = 0;
  while (done == 0)
    mpi_function<decltype(MPI_Testany)>("MPI_Request_get_status_any")(2, requests.data(), indices.data(),
                                                                      &done, &inbox.status);
  CHECK((indices[0] == 1 && inbox.received(large, 1)));
  mpi_function<decltype(MPI_Testsome)>("MPI_Request_get_status_some")(2, requests.data(), &done,
                                                                      indices.data(), statuses.data());
  CHECK((done == 1 && count_of(statuses[0]) == large));
  mpi_function<decltype(MPI_Testall)>("MPI_Request_get_status_all")(2, requests.data(), &done,
                                                                    statuses.data());
  CHECK((done == 1 && count_of(statuses[1]) == large));
  inbox.wait();
}

TEST_CASE("cancelling a receive succeeds before it has matched and fails after") {
  const ExpectCompressed expect(1);
  if (rank_in() == 0) {
    await_go(1);
    Outbox outbox(large, 1);
    outbox.post(1, 1);
    go(1);
    outbox.wait();
  } else if (rank_in() == 1) {
    Inbox inbox(large);
    MPI_Recv_init(inbox.data.data(), large, MPI_BYTE, 0, 1, WORLD, &inbox.request);
    MPI_Start(&inbox.request);
    MPI_Cancel(&inbox.request);
    inbox.wait();
    CHECK((was_cancelled(inbox.status) && inbox.has(0, 0)));
    MPI_Start(&inbox.request);
    go(0);
    await_go(0);
    MPI_Cancel(&inbox.request);
    inbox.wait();
    CHECK((!was_cancelled(inbox.status) && inbox.received(large, 1)));
    MPI_Request_free(&inbox.request);
  }
}

TEST_CASE("cancelling a compressed send fails, and the message arrives", "[ours]") {
  const ExpectCompressed expect(1);
  if (rank_in() == 0) {
    Outbox outbox(large, 1);
    outbox.post(1, 1);
    MPI_Cancel(&outbox.request);
    MPI_Status status;
    MPI_Wait(&outbox.request, &status);
    CHECK_FALSE(was_cancelled(status));
  }
  MPI_Barrier(WORLD);
  if (rank_in() == 1) receive(large, 0, 1);
}

TEST_CASE("active sends and receives may be freed") {
  const bool persistent = GENERATE(false, true);
  const ExpectCompressed expect(2);
  Outbox outbox(large, 1);
  Inbox inbox(large);
  if (rank_in() == 0) {
    (persistent ? MPI_Send_init : MPI_Isend)(outbox.data.data(), large, MPI_BYTE, 1, 1, WORLD,
                                             &outbox.request);
    if (persistent) MPI_Start(&outbox.request);
    MPI_Request_free(&outbox.request);
    receive(large, 1, 1);
    MPI_Ssend(outbox.data.data(), large, MPI_BYTE, 1, 2, WORLD);
    go(1);
  } else if (rank_in() == 1) {
    (persistent ? MPI_Recv_init : MPI_Irecv)(inbox.data.data(), large, MPI_BYTE, 0, 2, WORLD, &inbox.request);
    if (persistent) MPI_Start(&inbox.request);
    MPI_Request_free(&inbox.request);
    CHECK(inbox.request == MPI_REQUEST_NULL);
    receive(large, 0, 1);
    send(large, 0, 1);
    await_go(0);
    CHECK(inbox.has(large, 1));
  }
}

TEST_CASE("a persistent wildcard receive, polled, gets plain, compressed and head-sized messages in turn") {
  const std::array sizes = {100, large, head_bytes(), 0, large - 4, head_bytes(), 9000};
  const ExpectCompressed expect(3);
  for (int tag = 0; tag < std::ssize(sizes) && rank_in() == 0; ++tag) send(sizes[tag], 1, tag);
  if (rank_in() != 1) return;
  Inbox inbox(large);
  MPI_Recv_init(inbox.data.data(), large, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &inbox.request);
  for (int tag = 0; tag < std::ssize(sizes); ++tag) {
    std::ranges::fill(inbox.data, Inbox::untouched);
    MPI_Start(&inbox.request);
    for (int done = 0, index = 0; done == 0;) MPI_Testany(1, &inbox.request, &index, &done, &inbox.status);
    CHECK((inbox.status.MPI_TAG == tag && inbox.received(sizes[tag], tag)));
  }
  MPI_Request_free(&inbox.request);
}

TEST_CASE("persistent sends carry what their buffers hold at each start") {
  const ExpectCompressed expect(10);
  if (rank_in() > 1) return;
  Outbox outbox(large, 0);
  Inbox inbox(large);
  std::vector<MPI_Request> requests(2);
  MPI_Recv_init(inbox.data.data(), large, MPI_BYTE, 1 - rank_in(), 1, WORLD, requests.data());
  MPI_Send_init(outbox.data.data(), large, MPI_BYTE, 1 - rank_in(), 1, WORLD, &requests[1]);
  for (int step = 0; step < 5; ++step) {
    std::ranges::copy(compressible_bytes(large, step), outbox.data.begin());
    MPI_Startall(2, requests.data());
    inbox.status = complete_all(step, requests)[0];
    CHECK(inbox.received(large, step));
    CHECK((inbox.status.MPI_SOURCE == 1 - rank_in() && inbox.status.MPI_TAG == 1));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

// The standard forbids it, but the usual bandwidth benchmarks do it.
TEST_CASE("a window of receives may share one buffer", "[shared_buffer]") {
  constexpr int window = 24;
  const bool persistent = GENERATE(false, true);
  const int tag_step = GENERATE(0, 1);
  const ExpectCompressed expect(window / 2);
  Outbox out(large, 1);
  Inbox in(large);
  std::vector<MPI_Request> requests(window + 1, MPI_REQUEST_NULL);
  std::vector<MPI_Status> statuses(window);
  for (int i = 0; i <= window && rank_in() == 1; ++i) {
    (persistent ? MPI_Recv_init : MPI_Irecv)(in.data.data(), large, MPI_BYTE, 0, i * tag_step, WORLD,
                                             &requests[i]);
    if (persistent) MPI_Start(&requests[i]);
  }
  MPI_Barrier(WORLD);
  // Some are too short to compress.
  const auto bytes_of_message = [](int i) { return i % 4 == 1 ? 50 : large; };
  for (int i = 0; i < window && rank_in() == 0; ++i)
    MPI_Isend(out.data.data(), bytes_of_message(i), MPI_BYTE, 1, i * tag_step, WORLD, &requests[i]);
  if (rank_in() == 1) pause_ms(10);
  MPI_Waitall(window, requests.data(), statuses.data());
  if (rank_in() != 1) return;
  CHECK(in.has(large, 1));
  for (int i = 0; i < window; ++i) CHECK(count_of(statuses[i]) == bytes_of_message(i));
  int cancelled = 0;
  MPI_Cancel(&requests[window]);
  MPI_Wait(&requests[window], &in.status);
  MPI_Test_cancelled(&in.status, &cancelled);
  CHECK(cancelled == 1);
  for (int i = 0; i <= window && persistent; ++i) MPI_Request_free(&requests[i]);
}

}  // namespace compmpi::test
