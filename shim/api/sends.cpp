#include "shim/api/wrappers.hpp"
#include "shim/p2p/send.hpp"

namespace compmpi::api {
namespace {

using p2p::SendMode;

bool leaves_at_once(SendMode mode, int count, MPI_Datatype type) {
  constexpr std::size_t always_eager_bytes = 2 * KiB;
  return mode != SendMode::synchronous && mpi::predefined_sizes.below(count, type, always_eager_bytes);
}

// Out of line and with the wrapper's own arguments, so that the wrapper is a comparison and a jump.
template <SendMode Mode, signature::Send* Native::*Plain>
[[gnu::noinline]] int blocking(const void* buffer, int count, MPI_Datatype type, int to, int tag,
                               MPI_Comm comm) {
  if (not_for_us()) return (native.*Plain)(buffer, count, type, to, tag, comm);
  return with_lock(comm, [&] { return p2p::send({Mode, buffer, count, type, to, tag, comm}); });
}

template <SendMode Mode, signature::Isend* Native::*Plain, int (*Ours)(const p2p::SendCall&, MPI_Request*)>
[[gnu::noinline]] int with_request(const void* buffer, int count, MPI_Datatype type, int to, int tag,
                                   MPI_Comm comm, MPI_Request* request) {
  if (not_for_us(request)) return (native.*Plain)(buffer, count, type, to, tag, comm, request);
  return with_lock(comm, [&] { return Ours({Mode, buffer, count, type, to, tag, comm}, request); });
}

}  // namespace

// A send may wait for its receiver however small it is, and our receives need attention meanwhile.
#define COMPMPI_BLOCKING(name, mode)                                                                    \
  int name(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {          \
    if (small_send(count, type) && (!p2p::any_active() || leaves_at_once(SendMode::mode, count, type))) \
      return native.name(buffer, count, type, to, tag, comm);                                           \
    return blocking<SendMode::mode, &Native::name>(buffer, count, type, to, tag, comm);                 \
  }

#define COMPMPI_WITH_REQUEST(name, mode, ours)                                                        \
  int name(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,          \
           MPI_Request* request) {                                                                    \
    if (small_send(count, type)) return native.name(buffer, count, type, to, tag, comm, request);     \
    return with_request<SendMode::mode, &Native::name, p2p::ours>(buffer, count, type, to, tag, comm, \
                                                                  request);                           \
  }

#define COMPMPI_SEND_MODE(mode, blocking_name, immediate_name) \
  COMPMPI_BLOCKING(blocking_name, mode)                        \
  COMPMPI_WITH_REQUEST(immediate_name, mode, post_send)        \
  COMPMPI_WITH_REQUEST(blocking_name##_init, mode, init_send)

COMPMPI_SEND_MODE(standard, Send, Isend)
COMPMPI_SEND_MODE(synchronous, Ssend, Issend)
COMPMPI_SEND_MODE(ready, Rsend, Irsend)
COMPMPI_SEND_MODE(buffered, Bsend, Ibsend)

}  // namespace compmpi::api
