#include "benchmarks/cases.hpp"

#include "benchmarks/unwrapped.hpp"

namespace compmpi {
namespace {

template <class Function, class Call>
Forms forms(Function* plain, Function* wrapped, Call call) {
  return {[=](const Arguments& a) { call(plain, a); }, [=](const Arguments& a) { call(wrapped, a); }};
}

#define BLOCKING(name, ...)                                                                                \
  {                                                                                                        \
#name, forms(COMPMPI_UNWRAPPED(name), MPI_##name, [](auto* f, const Arguments& a) { f(__VA_ARGS__); }) \
  }
#define IMMEDIATE(name, ...)                                                            \
  {                                                                                     \
#name, forms(COMPMPI_UNWRAPPED(name), MPI_##name, [](auto* f, const Arguments& a) { \
      MPI_Request request = MPI_REQUEST_NULL;                                           \
      f(__VA_ARGS__, &request);                                                         \
      MPI_Wait(&request, MPI_STATUS_IGNORE);                                            \
    })                                                                                  \
  }
#define BOTH(name, immediate, ...) BLOCKING(name, __VA_ARGS__), IMMEDIATE(immediate, __VA_ARGS__)

struct Library {
  decltype(&MPI_Send) send = MPI_Send;
  decltype(&MPI_Recv) recv = MPI_Recv;
  decltype(&MPI_Probe) probe = MPI_Probe;
  decltype(&MPI_Isend) isend = MPI_Isend;
  decltype(&MPI_Irecv) irecv = MPI_Irecv;
  decltype(&MPI_Waitall) waitall = MPI_Waitall;
  decltype(&MPI_Send_init) send_init = MPI_Send_init;
  decltype(&MPI_Recv_init) recv_init = MPI_Recv_init;
  decltype(&MPI_Startall) startall = MPI_Startall;
  decltype(&MPI_Request_free) request_free = MPI_Request_free;
};

Forms forms(void (*pattern)(const Library&, const Arguments&)) {
  static const Library plain{COMPMPI_UNWRAPPED(Send),      COMPMPI_UNWRAPPED(Recv),
                             COMPMPI_UNWRAPPED(Probe),     COMPMPI_UNWRAPPED(Isend),
                             COMPMPI_UNWRAPPED(Irecv),     COMPMPI_UNWRAPPED(Waitall),
                             COMPMPI_UNWRAPPED(Send_init), COMPMPI_UNWRAPPED(Recv_init),
                             COMPMPI_UNWRAPPED(Startall),  COMPMPI_UNWRAPPED(Request_free)};
  static const Library wrapped;
  return forms(&plain, &wrapped, [=](const Library* mpi, const Arguments& a) { pattern(*mpi, a); });
}

// One way, with an empty answer.
template <bool Probed, bool Strided>
void send(const Library& mpi, const Arguments& a) {
  const int count = Strided ? a.all / 16 : a.all;
  MPI_Datatype type = Strided ? a.strided : a.type;
  if (a.rank < a.peer) {
    mpi.send(a.out, count, type, a.peer, 0, MPI_COMM_WORLD);
    mpi.recv(nullptr, 0, MPI_BYTE, a.peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (a.rank > a.peer) {
    if (Probed) mpi.probe(a.peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    mpi.recv(a.in, count, type, a.peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    mpi.send(nullptr, 0, MPI_BYTE, a.peer, 1, MPI_COMM_WORLD);
  }
}

template <bool Persistent>
void exchange(const Library& mpi, const Arguments& a) {
  std::array<MPI_Request, 2> requests{};
  (Persistent ? mpi.recv_init : mpi.irecv)(a.in, a.all, a.type, a.peer, 0, MPI_COMM_WORLD, &requests[0]);
  (Persistent ? mpi.send_init : mpi.isend)(a.out, a.all, a.type, a.peer, 0, MPI_COMM_WORLD, &requests[1]);
  if (Persistent) mpi.startall(2, requests.data());
  mpi.waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  for (int i = 0; i < 2 && Persistent; ++i) mpi.request_free(&requests[i]);
}

void exchange_send_first(const Library& mpi, const Arguments& a) {
  MPI_Request request = MPI_REQUEST_NULL;
  mpi.isend(a.out, a.all, a.type, a.peer, 0, MPI_COMM_WORLD, &request);
  mpi.recv(a.in, a.all, a.type, a.peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  mpi.waitall(1, &request, MPI_STATUSES_IGNORE);
}

}  // namespace

std::map<std::string, Forms> all_cases() {
  return {
      {"Send", forms(send<false, false>)},
      {"Probe", forms(send<true, false>)},
      {"Send_strided", forms(send<false, true>)},
      {"Isend", forms(exchange<false>)},
      {"Isend_first", forms(exchange_send_first)},
      {"Start", forms(exchange<true>)},
      BLOCKING(Sendrecv, a.out, a.all, a.type, a.peer, 0, a.in, a.all, a.type, a.peer, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE),
      BLOCKING(Bcast, a.in, a.all, a.type, 0, MPI_COMM_WORLD),
      BLOCKING(Allreduce, a.out, a.in, a.all, a.type, a.op, MPI_COMM_WORLD),
      BLOCKING(Reduce, a.out, a.in, a.all, a.type, a.op, 0, MPI_COMM_WORLD),
      BLOCKING(Reduce_scatter, a.out, a.in, a.counts, a.type, a.op, MPI_COMM_WORLD),
      BOTH(Allgather, Iallgather, a.out, a.each, a.type, a.in, a.each, a.type, MPI_COMM_WORLD),
      BOTH(Allgatherv, Iallgatherv, a.out, a.each, a.type, a.in, a.counts, a.offsets, a.type, MPI_COMM_WORLD),
      BOTH(Alltoall, Ialltoall, a.out, a.each, a.type, a.in, a.each, a.type, MPI_COMM_WORLD),
      BOTH(Alltoallv, Ialltoallv, a.out, a.counts, a.offsets, a.type, a.in, a.counts, a.offsets, a.type,
           MPI_COMM_WORLD),
      BOTH(Gather, Igather, a.out, a.each, a.type, a.in, a.each, a.type, 0, MPI_COMM_WORLD),
      BOTH(Gatherv, Igatherv, a.out, a.each, a.type, a.in, a.counts, a.offsets, a.type, 0, MPI_COMM_WORLD),
      BOTH(Scatter, Iscatter, a.out, a.each, a.type, a.in, a.each, a.type, 0, MPI_COMM_WORLD),
      BOTH(Scatterv, Iscatterv, a.out, a.counts, a.offsets, a.type, a.in, a.each, a.type, 0, MPI_COMM_WORLD),
      BOTH(Neighbor_allgather, Ineighbor_allgather, a.out, a.each, a.type, a.in, a.each, a.type, a.ring),
      BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, a.out, a.each, a.type, a.in, a.counts, a.offsets,
           a.type, a.ring),
      BOTH(Neighbor_alltoall, Ineighbor_alltoall, a.out, a.each, a.type, a.in, a.each, a.type, a.ring),
      BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, a.out, a.counts, a.offsets, a.type, a.in, a.counts,
           a.offsets, a.type, a.ring),
  };
}

}  // namespace compmpi
