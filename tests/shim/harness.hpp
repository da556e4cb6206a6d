// For tests that every rank of an MPI job runs together. They also run without compmpi, which shows that what
// they expect is what MPI does.
#pragma once

#include <dlfcn.h>
#include <mpi.h>

#include <chrono>
#include <thread>

#include "tests/shim/tap.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace compmpi::test {

#define WORLD MPI_COMM_WORLD

// Several chunks long, and above every eager limit.
constexpr int large = 300'000;

int rank_in(MPI_Comm comm = WORLD);
inline int size_of(MPI_Comm comm = WORLD) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}
inline void pause_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

// Null if there is none. For calls that not every mpi.h declares.
template <class Function>
Function* mpi_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// Fails unless, while it lived, the job sent at least this many messages compressed, in less than this share
// of their bytes. With 0, fails if it sent any.
class ExpectCompressed {
 public:
  explicit ExpectCompressed(int messages, double share = 0.9);
  ~ExpectCompressed();
  ExpectCompressed(const ExpectCompressed&) = delete;
  ExpectCompressed& operator=(const ExpectCompressed&) = delete;

 private:
  int messages_;
  double share_;
};

// Counts the errors raised on any communicator made or used while it lives, in place of ending the job.
class CountErrors {
 public:
  CountErrors();
  ~CountErrors();
  CountErrors(const CountErrors&) = delete;
  CountErrors& operator=(const CountErrors&) = delete;

  static int take();
};

int class_of(int error);
int count_of(const MPI_Status& status, MPI_Datatype type = MPI_BYTE);

// A message is known by its size and seed. The tag doubles as the seed unless one is given.
void send(int bytes, int to, int tag, int seed = -1, MPI_Comm comm = WORLD);
void receive(int bytes, int from, int tag, int seed = -1, MPI_Comm comm = WORLD);
inline void go(int to) { MPI_Send(nullptr, 0, MPI_BYTE, to, 999, WORLD); }
inline void await_go(int from) { MPI_Recv(nullptr, 0, MPI_BYTE, from, 999, WORLD, MPI_STATUS_IGNORE); }

struct Outbox {
  Outbox(int bytes, int seed) : data(compressible_bytes(bytes, seed)) {}
  int size() const { return static_cast<int>(data.size()); }
  void post(int to, int tag, MPI_Comm comm = WORLD) {
    MPI_Isend(data.data(), size(), MPI_BYTE, to, tag, comm, &request);
  }
  void wait() { MPI_Wait(&request, MPI_STATUS_IGNORE); }

  Data data;
  MPI_Request request = MPI_REQUEST_NULL;
};

struct Inbox {
  static constexpr std::byte untouched{0xee};

  explicit Inbox(int room) : data(room + 64, untouched), capacity(room) {}
  void post(int from, int tag, MPI_Comm comm = WORLD) {
    MPI_Irecv(data.data(), capacity, MPI_BYTE, from, tag, comm, &request);
  }
  void wait() { MPI_Wait(&request, &status); }

  // That message, and nothing written past it.
  bool has(int bytes, int seed) const;
  // The same, and the status says so.
  bool received(int bytes, int seed) const { return has(bytes, seed) && count_of(status) == bytes; }

  Data data;
  int capacity;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status{};
};

}  // namespace compmpi::test
