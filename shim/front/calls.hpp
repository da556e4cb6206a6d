// The one list of intercepted calls, with the number of arguments of each, and how the front and a back end
// meet. No mpi.h: handles are integers in one MPI and pointers in another.
#pragma once

#include <cstddef>

// A call and its large-count twin.
#define COMPMPI_WITH_LARGE(X, name, arity) X(name, arity) X(name##_c, arity)

// clang-format off
#define COMPMPI_COLLECTIVES(X)                                                                  \
  COMPMPI_WITH_LARGE(X, Bcast, 5)                                                               \
  COMPMPI_WITH_LARGE(X, Allreduce, 6) COMPMPI_WITH_LARGE(X, Reduce, 7)                          \
  COMPMPI_WITH_LARGE(X, Reduce_scatter, 6) COMPMPI_WITH_LARGE(X, Reduce_scatter_block, 6)       \
  COMPMPI_WITH_LARGE(X, Allgather, 7) COMPMPI_WITH_LARGE(X, Iallgather, 8)                      \
  COMPMPI_WITH_LARGE(X, Allgatherv, 8) COMPMPI_WITH_LARGE(X, Iallgatherv, 9)                    \
  COMPMPI_WITH_LARGE(X, Alltoall, 7) COMPMPI_WITH_LARGE(X, Ialltoall, 8)                        \
  COMPMPI_WITH_LARGE(X, Alltoallv, 9) COMPMPI_WITH_LARGE(X, Ialltoallv, 10)                     \
  COMPMPI_WITH_LARGE(X, Alltoallw, 9) COMPMPI_WITH_LARGE(X, Ialltoallw, 10)                     \
  COMPMPI_WITH_LARGE(X, Gather, 8) COMPMPI_WITH_LARGE(X, Igather, 9)                            \
  COMPMPI_WITH_LARGE(X, Gatherv, 9) COMPMPI_WITH_LARGE(X, Igatherv, 10)                         \
  COMPMPI_WITH_LARGE(X, Scatter, 8) COMPMPI_WITH_LARGE(X, Iscatter, 9)                          \
  COMPMPI_WITH_LARGE(X, Scatterv, 9) COMPMPI_WITH_LARGE(X, Iscatterv, 10)                       \
  COMPMPI_WITH_LARGE(X, Neighbor_allgather, 7)                                                  \
  COMPMPI_WITH_LARGE(X, Ineighbor_allgather, 8)                                                 \
  COMPMPI_WITH_LARGE(X, Neighbor_allgatherv, 8)                                                 \
  COMPMPI_WITH_LARGE(X, Ineighbor_allgatherv, 9)                                                \
  COMPMPI_WITH_LARGE(X, Neighbor_alltoall, 7)                                                   \
  COMPMPI_WITH_LARGE(X, Ineighbor_alltoall, 8)                                                  \
  COMPMPI_WITH_LARGE(X, Neighbor_alltoallv, 9)                                                  \
  COMPMPI_WITH_LARGE(X, Ineighbor_alltoallv, 10)                                                \
  COMPMPI_WITH_LARGE(X, Neighbor_alltoallw, 9)                                                  \
  COMPMPI_WITH_LARGE(X, Ineighbor_alltoallw, 10)

#define COMPMPI_OTHER_CALLS(X)                                                                  \
  X(Init, 2) X(Init_thread, 4)                                                                  \
  COMPMPI_WITH_LARGE(X, Send, 6) COMPMPI_WITH_LARGE(X, Ssend, 6)                                \
  COMPMPI_WITH_LARGE(X, Rsend, 6) COMPMPI_WITH_LARGE(X, Bsend, 6)                               \
  COMPMPI_WITH_LARGE(X, Isend, 7) COMPMPI_WITH_LARGE(X, Issend, 7)                              \
  COMPMPI_WITH_LARGE(X, Irsend, 7) COMPMPI_WITH_LARGE(X, Ibsend, 7)                             \
  COMPMPI_WITH_LARGE(X, Send_init, 7) COMPMPI_WITH_LARGE(X, Ssend_init, 7)                      \
  COMPMPI_WITH_LARGE(X, Rsend_init, 7) COMPMPI_WITH_LARGE(X, Bsend_init, 7)                     \
  COMPMPI_WITH_LARGE(X, Recv, 7) COMPMPI_WITH_LARGE(X, Irecv, 7)                                \
  COMPMPI_WITH_LARGE(X, Recv_init, 7)                                                           \
  COMPMPI_WITH_LARGE(X, Mrecv, 5) COMPMPI_WITH_LARGE(X, Imrecv, 5)                              \
  COMPMPI_WITH_LARGE(X, Sendrecv, 12) COMPMPI_WITH_LARGE(X, Sendrecv_replace, 9)                \
  COMPMPI_WITH_LARGE(X, Isendrecv, 12) COMPMPI_WITH_LARGE(X, Isendrecv_replace, 9)              \
  X(Probe, 4) X(Iprobe, 5) X(Mprobe, 5) X(Improbe, 6)                                           \
  X(Start, 1) X(Startall, 2) X(Request_free, 1) X(Cancel, 1)                                    \
  X(Wait, 2) X(Waitany, 4) X(Waitall, 3) X(Waitsome, 5)                                         \
  X(Test, 3) X(Testany, 5) X(Testall, 4) X(Testsome, 5)                                         \
  X(Request_get_status, 3) X(Request_get_status_any, 5)                                         \
  X(Request_get_status_all, 4) X(Request_get_status_some, 5)                                    \
  X(Comm_dup, 2) X(Comm_dup_with_info, 3) X(Comm_idup, 3) X(Comm_split, 4)                      \
  X(Comm_split_type, 5) X(Comm_create, 3) X(Comm_create_group, 4)                               \
  X(Cart_create, 6) X(Cart_sub, 3) X(Graph_create, 6)                                           \
  X(Dist_graph_create, 9) X(Dist_graph_create_adjacent, 10)                                     \
  X(Comm_free, 1) X(Comm_disconnect, 1) X(Comm_set_errhandler, 2)                               \
  X(Type_free, 1) X(File_open, 5) X(Barrier, 1)

// Only a trace needs to see these.
#define COMPMPI_RECORDED_CALLS(X)                                                               \
  X(Ibarrier, 2) X(Ibcast, 6) X(Iallreduce, 7) X(Ireduce, 8)                                    \
  X(Ireduce_scatter, 7) X(Ireduce_scatter_block, 7)                                             \
  X(Scan, 6) X(Exscan, 6) X(Iscan, 7) X(Iexscan, 7)
// clang-format on

#define COMPMPI_WRAPPED_CALLS(X) COMPMPI_OTHER_CALLS(X) COMPMPI_COLLECTIVES(X)
#define COMPMPI_CALLS(X) COMPMPI_WRAPPED_CALLS(X) COMPMPI_RECORDED_CALLS(X)

namespace compmpi::front {

enum Call : unsigned char {
#define COMPMPI_INDEX(name, arity) name,
  COMPMPI_CALLS(COMPMPI_INDEX)
#undef COMPMPI_INDEX
      call_count
};

using Function = void (*)();

// A back end's one export, "compmpi_attach". It gets the MPI library's functions by Call (null where there is
// none) and fills in its own. Until it calls `engage`, it only sees Init and the calls that the library
// lacks. It returns a function for the front to call whenever something may have been loaded.
using Attach = Function(const Function* native, Function* wrappers, void (*engage)());

}  // namespace compmpi::front
