// Programs that finish under plain MPI must finish under compmpi.
#include <filesystem>
#include <fstream>
#include <functional>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

// Its chunks are too many and too long to leave without the receiver's help.
constexpr int huge = 34'000'000;

std::string shared_temporary_path() {
  int id = getpid();
  MPI_Bcast(&id, 1, MPI_INT, 0, WORLD);
  return std::filesystem::temp_directory_path() / ("compmpi-test-" + std::to_string(id));
}

void send_around(const std::function<void()>& blocking_call) {
  for (const auto send_call : {MPI_Send, MPI_Ssend}) {
    for (const int bytes : {large, huge}) {
      const ExpectCompressed expect(1);
      Inbox inbox(rank_in() == 1 ? bytes : 0);
      if (rank_in() == 1) {
        inbox.post(0, 1);
        go(0);
      } else if (rank_in() == 0) {
        const Outbox outbox(bytes, 1);
        await_go(1);
        send_call(outbox.data.data(), bytes, MPI_BYTE, 1, 1, WORLD);
      }
      blocking_call();
      inbox.wait();
      if (rank_in() == 1) CHECK(inbox.received(bytes, 1));
    }
  }
}

}  // namespace

TEST_CASE("a receiver may sit in a collective while its peer sends") {
  int value = 0;
  send_around([] { MPI_Barrier(WORLD); });
  send_around([&] { MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD); });
  send_around([] {
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm_split(WORLD, 0, 0, &made);
    MPI_Comm_free(&made);
  });
}

TEST_CASE("a receiver may sit in a window's fence or a collective write while its peer sends") {
  int* value = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &value, &window);
  send_around([&] { MPI_Win_fence(0, window); });
  MPI_Win_free(&window);

  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(WORLD, shared_temporary_path().c_str(),
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  const int zero = 0;
  send_around([&] { MPI_File_write_all(file, &zero, 1, MPI_INT, MPI_STATUS_IGNORE); });
  MPI_File_close(&file);
}

TEST_CASE("a nonblocking send needs no later call of ours") {
  const ExpectCompressed expect(1);
  Outbox outbox(huge, 2);
  if (rank_in() == 0) outbox.post(1, 2);
  if (rank_in() == 1) receive(huge, 0, 2);
  MPI_Barrier(WORLD);
  outbox.wait();
}

TEST_CASE("testing a send does not wait for its receiver") {
  const ExpectCompressed expect(1);
  if (rank_in() == 0) {
    Outbox outbox(huge, 3);
    outbox.post(1, 3);
    int done = 0;
    MPI_Test(&outbox.request, &done, MPI_STATUS_IGNORE);
    go(1);
    outbox.wait();
  } else if (rank_in() == 1) {
    await_go(0);
    receive(huge, 0, 3);
  }
}

TEST_CASE("both ranks may send first, at a size that the MPI library buffers") {
  const int bytes = head_bytes() + 2000;
  const ExpectCompressed expect(2);
  if (rank_in() > 1) return;
  send(bytes, 1 - rank_in(), 4);
  receive(bytes, 1 - rank_in(), 4);
}

TEST_CASE("a sender that goes on to compute does not hold up a late receiver", "[linger]") {
  const int bytes = GENERATE(5000, large, huge);
  const std::string flag = shared_temporary_path();
  const ExpectCompressed expect(1);
  if (rank_in() == 0) {
    send(bytes, 1, 5);
    for (int waited = 0; waited < 2000 && !std::filesystem::exists(flag); ++waited) pause_ms(10);
    CHECK(std::filesystem::remove(flag));
  } else if (rank_in() == 1) {
    pause_ms(200);
    receive(bytes, 0, 5);
    std::ofstream(flag).put('1');
  }
}

TEST_CASE("a nonblocking collective and a send may come in either order") {
  const ExpectCompressed expect(1);
  std::array<int, 8> out{};
  std::array<int, 8> in{};
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 1) receive(large, 0, 6);
  MPI_Ialltoall(out.data(), 1, MPI_INT, in.data(), 1, MPI_INT, WORLD, &request);
  if (rank_in() == 0) send(large, 1, 6);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_CASE("collective file access beside compressed messages writes what it was given") {
  const int ranks = size_of();
  MPI_Datatype interleaved = MPI_DATATYPE_NULL;
  MPI_Type_vector(100, 10'000, 10'000 * ranks, MPI_BYTE, &interleaved);
  MPI_Type_commit(&interleaved);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "romio_cb_write", "enable");
  MPI_Info_set(info, "romio_cb_read", "enable");
  MPI_File file = MPI_FILE_NULL;
  {
    const ExpectCompressed expect(0);
    MPI_File_open(WORLD, shared_temporary_path().c_str(),
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, info, &file);
    MPI_File_set_view(file, MPI_Offset{10'000} * rank_in(), MPI_BYTE, interleaved, "native", info);
    const Outbox outbox(1'000'000, rank_in());
    Inbox inbox(outbox.size());
    MPI_File_write_at_all(file, 0, outbox.data.data(), outbox.size(), MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, inbox.data.data(), inbox.capacity, MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(inbox.has(outbox.size(), rank_in()));
  }
  MPI_File_close(&file);
  MPI_Info_free(&info);
  MPI_Type_free(&interleaved);
}

}  // namespace compmpi::test
