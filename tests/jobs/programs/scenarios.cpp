// Small whole programs, for what happens at a job's start and end. Each prints "intact" for a message that
// is.
#include <dlfcn.h>
#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#include "tests/support/data.hpp"

namespace {

using namespace compmpi::test;

constexpr int bytes = 400'000;
int rank = 0;
char** arguments = nullptr;

void send(int to = 1, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Send(compressible_bytes(bytes, 1).data(), bytes, MPI_BYTE, to, 0, comm);
}

void receive(int from = 0, MPI_Comm comm = MPI_COMM_WORLD) {
  Data data(bytes);
  MPI_Recv(data.data(), bytes, MPI_BYTE, from, 0, comm, MPI_STATUS_IGNORE);
  std::puts(data == compressible_bytes(bytes, 1) ? "intact" : "changed");
  std::fflush(stdout);
}

void pass() { rank == 0 ? send() : receive(); }

void mixed() {
  pass();
  Data noise = random_bytes(bytes, rank);
  for (const int count : {8, bytes})
    MPI_Sendrecv_replace(noise.data(), count, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

// As bandwidth benchmarks do.
void share_a_buffer() {
  Data data = rank == 0 ? compressible_bytes(bytes, 1) : Data(bytes);
  std::array<MPI_Request, 16> requests{};
  for (int window = 0; window < 20; ++window) {
    for (MPI_Request& request : requests) {
      rank == 0 ? MPI_Isend(data.data(), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request)
                : MPI_Irecv(data.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (rank == 1) std::puts(data == compressible_bytes(bytes, 1) ? "intact" : "changed");
}

// Too long to leave without the receiver's help.
void swap(bool barrier_in_rank_1) {
  constexpr int long_bytes = 40'000'000;
  const Data sent = compressible_bytes(long_bytes, 1);
  Data received(long_bytes);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(received.data(), long_bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
  if (barrier_in_rank_1 && rank == 1) MPI_Barrier(MPI_COMM_WORLD);
  if (barrier_in_rank_1 && rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  MPI_Send(sent.data(), long_bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
  if (barrier_in_rank_1 && rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  std::puts(received == sent ? "intact" : "changed");
}

void late_receiver() {
  static const Data data = compressible_bytes(bytes, 1);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    MPI_Isend(data.data(), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  } else {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    receive();
  }
}

// The other ranks go straight to MPI_Finalize.
void two_stay_behind() {
  if (rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  if (rank < 2) mixed();
}

void in_finalize() {
  int keyval = 0;
  MPI_Comm_create_keyval(
      MPI_COMM_NULL_COPY_FN, [](MPI_Comm, int, void*, void*) { return pass(), 0; }, &keyval, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
}

void at_exit() {
  pass();
  std::atexit([] { pass(), MPI_Finalize(); });
  std::exit(EXIT_SUCCESS);
}

void spawn() {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_get_parent(&other);
  if (other != MPI_COMM_NULL) {
    receive(0, other);
  } else {
    MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
    if (rank == 0) send(0, other);
    pass();
  }
  MPI_Comm_disconnect(&other);
}

// By name, as a program built against an older header can meet a library that has them.
void through_session() {
  const auto call = [](const char* name, auto... values) {
    reinterpret_cast<int (*)(decltype(values)...)>(dlsym(RTLD_DEFAULT, name))(values...);
  };
  if (dlsym(RTLD_DEFAULT, "MPI_Session_init") == nullptr) return static_cast<void>(std::puts("no sessions"));
  MPI_Comm session{};  // handles are of one size within an ABI
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  call("MPI_Session_init", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  call("MPI_Group_from_session_pset", session, "mpi://WORLD", &group);
  call("MPI_Comm_create_from_group", group, "scenario", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &rank);
  rank == 0 ? send(1, comm) : receive(0, comm);
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  call("MPI_Session_finalize", &session);
}

// The rank that the next argument names is killed once the first part of a long message has arrived or left.
void killed() {
  constexpr int long_bytes = 40'000'000;
  const Data data = rank == 0 ? compressible_bytes(long_bytes, 1) : Data(long_bytes);
  const GuardedBytes buffer(data, GuardedBytes::Against::start);
  pass();
  if (rank == std::atoi(arguments[2])) {
    std::signal(SIGSEGV, [](int) { std::raise(SIGKILL); });
    mprotect(buffer.bytes().data() + 16 * compmpi::MiB, 16 * compmpi::MiB, PROT_NONE);
  }
  if (rank == 0) MPI_Send(buffer.bytes().data(), long_bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1)
    MPI_Recv(buffer.bytes().data(), long_bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  std::puts("survived");
}

// Rank 1 loads the library that the next argument names, between two messages each way.
void load_library() {
  for (int round = 0; round < 2; ++round) {
    pass();
    rank == 1 ? send(0) : receive(1);
    if (rank == 1 && dlopen(arguments[2], RTLD_NOW) == nullptr) std::abort();
  }
}

// As Python's ctypes calls a library.
void receive_through_handle() {
  if (rank == 0) return send();
  Dl_info library{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &library);
  const auto recv =
      reinterpret_cast<decltype(&MPI_Recv)>(dlsym(dlopen(library.dli_fname, RTLD_LAZY), "MPI_Recv"));
  Data data(bytes);
  recv(data.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  std::puts(data == compressible_bytes(bytes, 1) ? "intact" : "changed");
}

// Two ranks move the same field in several ways. Rank 1 names each call whose result is not exact.
template <class Float>
void move_field(MPI_Datatype type) {
  constexpr int half = 300'000;
  const std::vector<Float> field = smooth_field<Float>(2 * half, 1);
  std::vector<Float> in(field.size());
  const auto check = [&](const char* call, int first, Float factor) {
    Float worst = 0;
    for (int i = 0; i < half; ++i) worst = std::max(worst, std::abs(in[i] / factor - field[first + i]));
    if (rank == 1 && worst > 0) std::printf("%s is %s\n", call, worst < 0.5 ? "close" : "wrong");
  };
  MPI_Sendrecv(field.data(), half, type, 1 - rank, 0, in.data(), half, type, 1 - rank, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  check("send", 0, 1);
  MPI_Alltoall(field.data(), half, type, in.data(), half, type, MPI_COMM_WORLD);
  check("alltoall", half, 1);
  MPI_Allgather(field.data(), half, type, in.data(), half, type, MPI_COMM_WORLD);
  check("allgather", 0, 1);
  MPI_Reduce_scatter_block(field.data(), in.data(), half, type, MPI_SUM, MPI_COMM_WORLD);
  check("reduce_scatter", half, 2);
  MPI_Allreduce(field.data(), in.data(), half, type, MPI_SUM, MPI_COMM_WORLD);
  check("allreduce", 0, 2);
}

void float_traffic() {
  move_field<float>(MPI_FLOAT);
  move_field<double>(MPI_DOUBLE);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int run_scenario(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios = {{"pass", pass},
                                                       {"swap", [] { swap(false); }},
                                                       {"swap_around_barrier", [] { swap(true); }},
                                                       {"mixed", mixed},
                                                       {"share_a_buffer", share_a_buffer},
                                                       {"through_handle", receive_through_handle},
                                                       {"float_traffic", float_traffic},
                                                       {"late_receiver", late_receiver},
                                                       {"in_finalize", in_finalize},
                                                       {"at_exit", at_exit},
                                                       {"two_stay_behind", two_stay_behind},
                                                       {"spawn", spawn},
                                                       {"session", [] { pass(), through_session(); }},
                                                       {"killed", killed},
                                                       {"load_library", load_library}};
  arguments = argv;
  if (argv[1] == std::string("session_alone")) return through_session(), EXIT_SUCCESS;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  scenarios.at(argv[1])();
  return MPI_Finalize();
}
