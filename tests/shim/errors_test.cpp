#include "shim/transfer/wire.hpp"
#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

// Receives with one kind of call, and returns the class of the message's error.
int failure_of_receive(int kind, Inbox& inbox, MPI_Comm comm = WORLD) {
  if (kind == 0)
    return class_of(MPI_Recv(inbox.data.data(), inbox.capacity, MPI_BYTE, 0, 1, comm, &inbox.status));
  inbox.post(0, 1, comm);
  if (kind == 1) return class_of(MPI_Wait(&inbox.request, &inbox.status));
  std::array requests = {MPI_REQUEST_NULL, inbox.request};
  std::array<MPI_Status, 2> statuses{};
  CHECK(class_of(MPI_Waitall(2, requests.data(), statuses.data())) == MPI_ERR_IN_STATUS);
  CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS);
  return class_of(statuses[1].MPI_ERROR);
}

void expect_intact_sequel() {
  MPI_Status status;
  MPI_Probe(0, 1, WORLD, &status);
  CHECK(count_of(status) == large + 40);
  receive(large + 40, 0, 1, 2);
}

}  // namespace

// Open MPI 4 over TCP writes past the buffer here, so it is no reference.
TEST_CASE("truncation runs the handler once, writes nothing past the buffer and spares the next message",
          "[ours][truncation]") {
  const int capacity = GENERATE(16, head_bytes() - 1, head_bytes(), 100001, large - 1);
  const int kind = GENERATE(0, 1, 2);
  CAPTURE(capacity, kind);
  const CountErrors errors;
  const ExpectCompressed expect(2);
  if (rank_in() == 0) {
    send(large, 1, 1);
    send(large + 40, 1, 1, 2);
  } else if (rank_in() == 1) {
    Inbox inbox(capacity);
    CHECK(failure_of_receive(kind, inbox) == MPI_ERR_TRUNCATE);
    CHECK(CountErrors::take() == 1);
    CHECK(std::count(inbox.data.begin() + capacity, inbox.data.end(), Inbox::untouched) == 64);
    if (capacity >= head_bytes()) CHECK(inbox.has(capacity, 1));
    expect_intact_sequel();
  }
}

TEST_CASE("truncating a plain message runs the handler once", "[truncation]") {
  const int kind = GENERATE(0, 1, 2);
  const CountErrors errors;
  if (rank_in() == 0) {
    Data buffer(large);
    int size = large;
    MPI_Buffer_attach(buffer.data(), size);
    MPI_Bsend(compressible_bytes(3000, 1).data(), 3000, MPI_BYTE, 1, 1, WORLD);
    void* detached = nullptr;
    MPI_Buffer_detach(&detached, &size);
  } else if (rank_in() == 1) {
    Inbox inbox(2000);
    CHECK(failure_of_receive(kind, inbox) == MPI_ERR_TRUNCATE);
    CHECK(CountErrors::take() == 1);
  }
}

TEST_CASE("a blocking receive reports to its own communicator while other receives are pending",
          "[truncation]") {
  MPI_Comm lenient = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &lenient);
  MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
  const ExpectCompressed expect(1);
  if (rank_in() == 0) {
    send(20, 1, 1, 1, lenient);
    await_go(1);
    send(large, 1, 2);
  } else if (rank_in() == 1) {
    Inbox pending(large);
    pending.post(0, 2);
    Inbox inbox(10);
    CHECK(failure_of_receive(0, inbox, lenient) == MPI_ERR_TRUNCATE);
    go(0);
    pending.wait();
    CHECK(pending.received(large, 2));
  }
  MPI_Comm_free(&lenient);
}

TEST_CASE("a damaged chunk or head is an error, and the next message is intact", "[ours]") {
  const int damage = GENERATE(0, 1, 2, 3, 4);
  const int kind = GENERATE(0, 2);
  CAPTURE(damage, kind);
  const CountErrors errors;
  const ExpectCompressed expect(2);
  if (rank_in() == 0) {
    if (damage == 0)
      tap().damage_chunk = [](std::byte* chunk, int& bytes) { chunk[bytes / 2] ^= std::byte{4}; };
    if (damage == 1) tap().damage_chunk = [](std::byte*, int& bytes) { bytes -= 1; };
    if (damage == 2) tap().damage_chunk = [](std::byte*, int& bytes) { bytes = 0; };
    if (damage == 3)
      tap().damage_head = [](std::byte* head) {
        head[sizeof(transfer::Descriptor) + 8] ^= std::byte{1};
      };  // the chunk's length
    if (damage == 4) tap().damage_head = [](std::byte* head) { head[27] ^= std::byte{1}; };  // the message's
    send(large, 1, 1, 100 + 3 * damage + kind);  // a repeat would need no chunk
    send(large + 40, 1, 1, 2);
  } else if (rank_in() == 1) {
    Inbox inbox(large);
    CHECK(failure_of_receive(kind, inbox) == MPI_ERR_OTHER);
    CHECK(CountErrors::take() == 1);
    CHECK(std::count(inbox.data.begin() + large, inbox.data.end(), Inbox::untouched) == 64);
    expect_intact_sequel();
  }
}

TEST_CASE("bad arguments get the MPI library's own errors", "[checked]") {
  const CountErrors errors;
  const ExpectCompressed expect(0);
  Data data = compressible_bytes(large, 1);
  const int peer = rank_in() == 0 ? 1 : 0;
  CHECK(class_of(MPI_Send(data.data(), large, MPI_BYTE, 99, 1, WORLD)) == MPI_ERR_RANK);
  CHECK(class_of(MPI_Send(data.data(), large, MPI_BYTE, peer, -5, WORLD)) == MPI_ERR_TAG);
  CHECK(class_of(MPI_Send(data.data(), -1, MPI_BYTE, peer, 1, WORLD)) == MPI_ERR_COUNT);
  CHECK(class_of(MPI_Send(data.data(), large, MPI_DATATYPE_NULL, peer, 1, WORLD)) == MPI_ERR_TYPE);
  CHECK(class_of(MPI_Send(nullptr, large, MPI_BYTE, peer, 1, WORLD)) == MPI_ERR_BUFFER);
  CHECK(class_of(MPI_Send(data.data(), large, MPI_BYTE, peer, 1, MPI_COMM_NULL)) == MPI_ERR_COMM);
  CHECK(class_of(MPI_Recv(data.data(), large, MPI_BYTE, 99, 1, WORLD, MPI_STATUS_IGNORE)) == MPI_ERR_RANK);
  CHECK(class_of(MPI_Sendrecv_replace(data.data(), large, MPI_BYTE, 99, 1, peer, 1, WORLD,
                                      MPI_STATUS_IGNORE)) == MPI_ERR_RANK);
  CHECK(CountErrors::take() == 8);
}

}  // namespace compmpi::test
