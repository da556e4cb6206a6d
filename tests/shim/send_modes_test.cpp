#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

using Immediate = decltype(&MPI_Isend);
constexpr int mode_count = 12;

// Modes 2, 6 and 10 are ready sends, which need the receive posted.
void send_in_mode(int mode, const Outbox& outbox, int tag) {
  const std::array blocking = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
  const std::array<Immediate, 8> others = {MPI_Isend,     MPI_Issend,     MPI_Irsend,     MPI_Ibsend,
                                           MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
  if (mode < 4) {
    blocking[mode](outbox.data.data(), outbox.size(), MPI_BYTE, 1, tag, WORLD);
    return;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  others[mode - 4](outbox.data.data(), outbox.size(), MPI_BYTE, 1, tag, WORLD, &request);
  if (mode >= 8) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK((request != MPI_REQUEST_NULL) == (mode >= 8));
  if (mode >= 8) MPI_Request_free(&request);
}

// With just the room that MPI asks for.
void send_with_buffer_attached(int mode, int bytes, int seed) {
  Data buffer(bytes + MPI_BSEND_OVERHEAD);
  int size = static_cast<int>(buffer.size());
  MPI_Buffer_attach(buffer.data(), size);
  send_in_mode(mode, Outbox(bytes, seed), 1);
  void* detached = nullptr;
  MPI_Buffer_detach(&detached, &size);
}

void transfer(int mode, int bytes, bool probe_first) {
  const int seed = mode + bytes;
  if (rank_in() == 0) {
    if (!probe_first) await_go(1);
    send_with_buffer_attached(mode, bytes, seed);
  } else if (rank_in() == 1) {
    CAPTURE(mode, bytes, probe_first);
    Inbox inbox(probe_first ? bytes : bytes + 100);
    if (probe_first) {
      MPI_Probe(0, 1, WORLD, &inbox.status);
      CHECK(count_of(inbox.status) == bytes);
    }
    inbox.post(0, 1);
    if (!probe_first) go(0);
    inbox.wait();
    CHECK(inbox.received(bytes, seed));
  }
}

}  // namespace

TEST_CASE("every size near a head's arrives in every send mode, probed or not", "[many]") {
  const ExpectCompressed expect(32 * 15);
  for (int bytes = head_bytes() - 32; bytes <= head_bytes() + 32; ++bytes) {
    for (int mode = 0; mode < mode_count; ++mode) {
      transfer(mode, bytes, false);
      if (mode % 4 != 2) transfer(mode, bytes, true);
    }
  }
}

TEST_CASE("every send mode but the buffered one is compressed") {
  for (int mode = 0; mode < mode_count; ++mode) {
    const ExpectCompressed expect(mode % 4 == 3 ? 0 : 1);
    transfer(mode, large, false);
  }
}

TEST_CASE("ranks exchange in a ring, with and without replacing") {
  const int bytes = GENERATE(8, head_bytes(), large);
  const int ranks = size_of();
  const int next = (rank_in() + 1) % ranks;
  const int previous = (rank_in() + ranks - 1) % ranks;
  const ExpectCompressed expect(bytes == large ? 2 * ranks : 0);
  const Outbox outbox(bytes, rank_in());
  Inbox inbox(bytes);
  MPI_Sendrecv(outbox.data.data(), bytes, MPI_BYTE, next, 1, inbox.data.data(), bytes, MPI_BYTE, previous, 1,
               WORLD, &inbox.status);
  CHECK(inbox.received(bytes, previous));
  MPI_Sendrecv_replace(inbox.data.data(), bytes, MPI_BYTE, previous, 2, MPI_ANY_SOURCE, 2, WORLD,
                       &inbox.status);
  CHECK(inbox.received(bytes, rank_in()));
  CHECK(inbox.status.MPI_SOURCE == next);
}

TEST_CASE("an exchange may have nobody on one side") {
  const ExpectCompressed expect(1);
  const Outbox outbox(large, 1);
  Inbox inbox(large);
  MPI_Sendrecv(outbox.data.data(), large, MPI_BYTE, rank_in() == 0 ? 1 : MPI_PROC_NULL, 1, inbox.data.data(),
               large, MPI_BYTE, rank_in() == 1 ? 0 : MPI_PROC_NULL, 1, WORLD, &inbox.status);
  CHECK(inbox.received(rank_in() == 1 ? large : 0, 1));
  CHECK(inbox.status.MPI_SOURCE == (rank_in() == 1 ? 0 : MPI_PROC_NULL));
}

// MPICH's own give no status, and Open MPI 4 has none.
TEST_CASE("nonblocking exchanges take wildcards", "[ours]") {
  const auto isendrecv = mpi_function<int(const void*, int, MPI_Datatype, int, int, void*, int, MPI_Datatype,
                                          int, int, MPI_Comm, MPI_Request*)>("MPI_Isendrecv");
  const auto replace =
      mpi_function<int(void*, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Request*)>(
          "MPI_Isendrecv_replace");
  const int bytes = GENERATE(8, head_bytes(), large);
  const ExpectCompressed expect(bytes == large ? 4 : 0);
  if (rank_in() > 1) return;
  const int peer = 1 - rank_in();
  const Outbox outbox(bytes, rank_in());
  Inbox inbox(bytes + 9);
  isendrecv(outbox.data.data(), bytes, MPI_BYTE, peer, 5, inbox.data.data(), inbox.capacity, MPI_BYTE,
            MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &inbox.request);
  inbox.wait();
  CHECK(inbox.received(bytes, peer));
  CHECK(inbox.status.MPI_SOURCE == peer);
  CHECK(inbox.status.MPI_TAG == 5);
  replace(inbox.data.data(), bytes, MPI_BYTE, peer, 6, peer, MPI_ANY_TAG, WORLD, &inbox.request);
  inbox.wait();
  CHECK(inbox.received(bytes, rank_in()));
}

TEST_CASE("a rank may send to itself, and use the highest tag") {
  int* highest_tag = nullptr;
  int found = 0;
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &highest_tag, &found);
  for (const int bytes : {head_bytes(), large}) {
    const ExpectCompressed expect(0);
    Outbox outbox(bytes, 1);
    outbox.post(rank_in(), 1);
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, &status);
    CHECK(count_of(status) == bytes);
    receive(bytes, MPI_ANY_SOURCE, 1);
    outbox.wait();
  }
  const ExpectCompressed expect(1);
  if (rank_in() == 0) send(large, 1, *highest_tag, 1);
  if (rank_in() == 1) receive(large, 0, *highest_tag, 1);
}

TEST_CASE("a read-only send buffer and unaligned buffers next to unmapped pages are safe") {
  const auto side = GENERATE(GuardedBytes::Against::start, GuardedBytes::Against::end);
  const ExpectCompressed expect(1);
  const Data data = compressible_bytes(large + 3, 1);
  GuardedBytes guarded(rank_in() == 0 ? data : Data(data.size()), side);
  const MutableBytes bytes =
      side == GuardedBytes::Against::start ? guarded.bytes().first(large) : guarded.bytes().first(large + 3);
  if (rank_in() == 0) {
    guarded.protect(PROT_READ);
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR, 1, 1, WORLD);
  } else if (rank_in() == 1) {
    MPI_Recv(bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR, 0, 1, WORLD, MPI_STATUS_IGNORE);
    CHECK(std::ranges::equal(bytes, Bytes(data).first(bytes.size())));
  }
}

}  // namespace compmpi::test
