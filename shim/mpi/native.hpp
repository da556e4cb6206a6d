// The MPI library's own versions of the calls that we intercept. Calling PMPI_Send and the like by name would
// come back to us; the calls that are not in the list are called as PMPI_X.
#pragma once

#include <mpi.h>

#include <type_traits>

#include "shim/front/calls.hpp"

namespace compmpi {

// Spelled out, because not every mpi.h declares every call.
namespace signature {

template <class Count>
using BlockingSend = int(const void*, Count, MPI_Datatype, int, int, MPI_Comm);
template <class Count>
using RequestSend = int(const void*, Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
template <class Count, class Result>
using Receive = int(void*, Count, MPI_Datatype, int, int, MPI_Comm, Result*);
template <class Count, class Result>
using MatchedReceive = int(void*, Count, MPI_Datatype, MPI_Message*, Result*);
template <class Count, class Result>
using Exchange = int(const void*, Count, MPI_Datatype, int, int, void*, Count, MPI_Datatype, int, int,
                     MPI_Comm, Result*);
template <class Count, class Result>
using Replace = int(void*, Count, MPI_Datatype, int, int, int, int, MPI_Comm, Result*);

// Collectives. `Tail` is the root, the communicator and the request, as far as the call has them.
template <class Count>
using Displacement = std::conditional_t<std::is_same_v<Count, int>, int, MPI_Aint>;
template <class Count>
using Broadcast = int(void*, Count, MPI_Datatype, int, MPI_Comm);
template <class Count, class... Root>
using Reduction = int(const void*, void*, Count, MPI_Datatype, MPI_Op, Root..., MPI_Comm);
template <class Count>
using ScatteredReduction = Reduction<const Count*>;
template <class Count, class... Tail>
using Even = int(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, Tail...);
template <class Count, class... Tail>
using UnevenIn = int(const void*, Count, MPI_Datatype, void*, const Count*, const Displacement<Count>*,
                     MPI_Datatype, Tail...);
template <class Count, class... Tail>
using UnevenOut = int(const void*, const Count*, const Displacement<Count>*, MPI_Datatype, void*, Count,
                      MPI_Datatype, Tail...);
template <class Count, class Offset, class Types, class... Tail>
using UnevenAs = int(const void*, const Count*, const Offset*, Types, void*, const Count*, const Offset*,
                     Types, Tail...);
template <class Count, class... Tail>
using Uneven = UnevenAs<Count, Displacement<Count>, MPI_Datatype, Tail...>;
template <class Count, class... Tail>
using Typed = UnevenAs<Count, Displacement<Count>, const MPI_Datatype*, Tail...>;
template <class Count, class... Tail>
using TypedByAddress = UnevenAs<Count, MPI_Aint, const MPI_Datatype*, Tail...>;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COMPMPI_COUNTED(name, shape, ...)             \
  using name = shape<int __VA_OPT__(, ) __VA_ARGS__>; \
  using name##_c = shape<MPI_Count __VA_OPT__(, ) __VA_ARGS__>
#define COMPMPI_EXCHANGE(name, immediate, shape, ...) \
  COMPMPI_COUNTED(name, shape, __VA_ARGS__);          \
  COMPMPI_COUNTED(immediate, shape, __VA_ARGS__, MPI_Request*)
#define COMPMPI_AS_DECLARED(name) using name = decltype(PMPI_##name)
// NOLINTEND(bugprone-macro-parentheses)
COMPMPI_COUNTED(Send, BlockingSend);
COMPMPI_COUNTED(Ssend, BlockingSend);
COMPMPI_COUNTED(Rsend, BlockingSend);
COMPMPI_COUNTED(Bsend, BlockingSend);
COMPMPI_COUNTED(Isend, RequestSend);
COMPMPI_COUNTED(Issend, RequestSend);
COMPMPI_COUNTED(Irsend, RequestSend);
COMPMPI_COUNTED(Ibsend, RequestSend);
COMPMPI_COUNTED(Send_init, RequestSend);
COMPMPI_COUNTED(Ssend_init, RequestSend);
COMPMPI_COUNTED(Rsend_init, RequestSend);
COMPMPI_COUNTED(Bsend_init, RequestSend);
COMPMPI_COUNTED(Recv, Receive, MPI_Status);
COMPMPI_COUNTED(Irecv, Receive, MPI_Request);
COMPMPI_COUNTED(Recv_init, Receive, MPI_Request);
COMPMPI_COUNTED(Mrecv, MatchedReceive, MPI_Status);
COMPMPI_COUNTED(Imrecv, MatchedReceive, MPI_Request);
COMPMPI_COUNTED(Sendrecv, Exchange, MPI_Status);
COMPMPI_COUNTED(Isendrecv, Exchange, MPI_Request);
COMPMPI_COUNTED(Sendrecv_replace, Replace, MPI_Status);
COMPMPI_COUNTED(Isendrecv_replace, Replace, MPI_Request);
COMPMPI_COUNTED(Bcast, Broadcast);
COMPMPI_COUNTED(Allreduce, Reduction);
COMPMPI_COUNTED(Reduce, Reduction, int);
COMPMPI_COUNTED(Reduce_scatter, ScatteredReduction);
COMPMPI_COUNTED(Reduce_scatter_block, Reduction);
COMPMPI_EXCHANGE(Allgather, Iallgather, Even, MPI_Comm);
COMPMPI_EXCHANGE(Allgatherv, Iallgatherv, UnevenIn, MPI_Comm);
COMPMPI_EXCHANGE(Alltoall, Ialltoall, Even, MPI_Comm);
COMPMPI_EXCHANGE(Alltoallv, Ialltoallv, Uneven, MPI_Comm);
COMPMPI_EXCHANGE(Alltoallw, Ialltoallw, Typed, MPI_Comm);
COMPMPI_EXCHANGE(Gather, Igather, Even, int, MPI_Comm);
COMPMPI_EXCHANGE(Gatherv, Igatherv, UnevenIn, int, MPI_Comm);
COMPMPI_EXCHANGE(Scatter, Iscatter, Even, int, MPI_Comm);
COMPMPI_EXCHANGE(Scatterv, Iscatterv, UnevenOut, int, MPI_Comm);
COMPMPI_EXCHANGE(Neighbor_allgather, Ineighbor_allgather, Even, MPI_Comm);
COMPMPI_EXCHANGE(Neighbor_allgatherv, Ineighbor_allgatherv, UnevenIn, MPI_Comm);
COMPMPI_EXCHANGE(Neighbor_alltoall, Ineighbor_alltoall, Even, MPI_Comm);
COMPMPI_EXCHANGE(Neighbor_alltoallv, Ineighbor_alltoallv, Uneven, MPI_Comm);
COMPMPI_EXCHANGE(Neighbor_alltoallw, Ineighbor_alltoallw, TypedByAddress, MPI_Comm);
COMPMPI_AS_DECLARED(Init);
COMPMPI_AS_DECLARED(Init_thread);
COMPMPI_AS_DECLARED(Probe);
COMPMPI_AS_DECLARED(Iprobe);
COMPMPI_AS_DECLARED(Mprobe);
COMPMPI_AS_DECLARED(Improbe);
COMPMPI_AS_DECLARED(Start);
COMPMPI_AS_DECLARED(Startall);
COMPMPI_AS_DECLARED(Request_free);
COMPMPI_AS_DECLARED(Cancel);
COMPMPI_AS_DECLARED(Wait);
COMPMPI_AS_DECLARED(Waitany);
COMPMPI_AS_DECLARED(Waitall);
COMPMPI_AS_DECLARED(Waitsome);
COMPMPI_AS_DECLARED(Test);
COMPMPI_AS_DECLARED(Testany);
COMPMPI_AS_DECLARED(Testall);
COMPMPI_AS_DECLARED(Testsome);
COMPMPI_AS_DECLARED(Request_get_status);
COMPMPI_AS_DECLARED(Comm_dup);
COMPMPI_AS_DECLARED(Comm_dup_with_info);
COMPMPI_AS_DECLARED(Comm_idup);
COMPMPI_AS_DECLARED(Comm_split);
COMPMPI_AS_DECLARED(Comm_split_type);
COMPMPI_AS_DECLARED(Comm_create);
COMPMPI_AS_DECLARED(Comm_create_group);
COMPMPI_AS_DECLARED(Cart_create);
COMPMPI_AS_DECLARED(Cart_sub);
COMPMPI_AS_DECLARED(Graph_create);
COMPMPI_AS_DECLARED(Dist_graph_create);
COMPMPI_AS_DECLARED(Dist_graph_create_adjacent);
COMPMPI_AS_DECLARED(Comm_free);
COMPMPI_AS_DECLARED(Comm_disconnect);
COMPMPI_AS_DECLARED(Comm_set_errhandler);
COMPMPI_AS_DECLARED(Type_free);
COMPMPI_AS_DECLARED(File_open);
COMPMPI_AS_DECLARED(Barrier);
COMPMPI_AS_DECLARED(Ibarrier);
COMPMPI_AS_DECLARED(Ibcast);
COMPMPI_AS_DECLARED(Iallreduce);
COMPMPI_AS_DECLARED(Ireduce);
COMPMPI_AS_DECLARED(Ireduce_scatter);
COMPMPI_AS_DECLARED(Ireduce_scatter_block);
COMPMPI_AS_DECLARED(Scan);
COMPMPI_AS_DECLARED(Exscan);
COMPMPI_AS_DECLARED(Iscan);
COMPMPI_AS_DECLARED(Iexscan);
using Request_get_status_any = Testany;
using Request_get_status_all = Testall;
using Request_get_status_some = Testsome;
#undef COMPMPI_COUNTED
#undef COMPMPI_EXCHANGE
#undef COMPMPI_AS_DECLARED

}  // namespace signature

struct Native {
#define COMPMPI_MEMBER(name, arity) signature::name* name;  // NOLINT(bugprone-macro-parentheses)
  COMPMPI_CALLS(COMPMPI_MEMBER)
#undef COMPMPI_MEMBER
};

inline Native native{};

}  // namespace compmpi
