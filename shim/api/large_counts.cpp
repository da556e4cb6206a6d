// The _c calls: the same calls, with a count beyond an int folded into a datatype. That also provides them
// under an MPI library that has none.
#include "shim/api/wrappers.hpp"

namespace compmpi::api {
namespace {

template <class Function, class Buffer, class... Rest>
int narrowed(Function* function, Buffer buffer, MPI_Count count, MPI_Datatype type, Rest... rest) {
  const mpi::IntCount items(count, type);
  return function(buffer, items.count(), items.type(), rest...);
}

template <class Function, class Result>
int both_narrowed(Function* function, const void* out, MPI_Count out_count, MPI_Datatype out_type, int to,
                  int out_tag, void* in, MPI_Count in_count, MPI_Datatype in_type, int from, int in_tag,
                  MPI_Comm comm, Result result) {
  const mpi::IntCount items(in_count, in_type);
  return narrowed(function, out, out_count, out_type, to, out_tag, in, items.count(), items.type(), from,
                  in_tag, comm, result);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COMPMPI_SEND_MODE(blocking, immediate)                                                               \
  int blocking##_c(const void* buffer, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm) { \
    return narrowed(blocking, buffer, count, type, to, tag, comm);                                           \
  }                                                                                                          \
  COMPMPI_WITH_RESULT(immediate, const void*, MPI_Request*)                                                  \
  COMPMPI_WITH_RESULT(blocking##_init, const void*, MPI_Request*)

#define COMPMPI_WITH_RESULT(name, Buffer, Result)                                                   \
  int name##_c(Buffer buffer, MPI_Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, \
               Result result) {                                                                     \
    return narrowed(name, buffer, count, type, rank, tag, comm, result);                            \
  }

#define COMPMPI_RECEIVE_FORMS(receive, matched, exchange, Result)                                           \
  COMPMPI_WITH_RESULT(receive, void*, Result)                                                               \
  int matched##_c(void* buffer, MPI_Count count, MPI_Datatype type, MPI_Message* message, Result result) {  \
    return narrowed(matched, buffer, count, type, message, result);                                         \
  }                                                                                                         \
  int exchange##_c(const void* out, MPI_Count out_count, MPI_Datatype out_type, int to, int out_tag,        \
                   void* in, MPI_Count in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, \
                   Result result) {                                                                         \
    return both_narrowed(exchange, out, out_count, out_type, to, out_tag, in, in_count, in_type, from,      \
                         in_tag, comm, result);                                                             \
  }                                                                                                         \
  int exchange##_replace_c(void* buffer, MPI_Count count, MPI_Datatype type, int to, int out_tag, int from, \
                           int in_tag, MPI_Comm comm, Result result) {                                      \
    return narrowed(exchange##_replace, buffer, count, type, to, out_tag, from, in_tag, comm, result);      \
  }
// NOLINTEND(bugprone-macro-parentheses)

COMPMPI_SEND_MODE(Send, Isend)
COMPMPI_SEND_MODE(Ssend, Issend)
COMPMPI_SEND_MODE(Rsend, Irsend)
COMPMPI_SEND_MODE(Bsend, Ibsend)
COMPMPI_RECEIVE_FORMS(Recv, Mrecv, Sendrecv, MPI_Status*)
COMPMPI_RECEIVE_FORMS(Irecv, Imrecv, Isendrecv, MPI_Request*)
COMPMPI_WITH_RESULT(Recv_init, void*, MPI_Request*)

}  // namespace compmpi::api
