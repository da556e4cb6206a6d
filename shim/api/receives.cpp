#include "shim/api/wrappers.hpp"
#include "shim/job/lifetime.hpp"
#include "shim/p2p/exchange.hpp"
#include "shim/p2p/probe.hpp"

namespace compmpi::api {
namespace {

using p2p::Buffers;
using p2p::SendMode;

[[gnu::noinline]] int our_irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                                MPI_Request* request) {
  if (not_for_us(request)) return native.Irecv(buffer, count, type, from, tag, comm, request);
  return with_lock(comm, [&] { return p2p::post_receive({buffer, count, type, from, tag, comm}, request); });
}

[[gnu::noinline]] int our_recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                               MPI_Status* status) {
  return with_lock(comm, [=] { return p2p::receive({buffer, count, type, from, tag, comm}, status); });
}

int our_isendrecv(const p2p::SendCall& out, const p2p::ReceiveCall& in, Buffers buffers,
                  MPI_Request* request) {
  if (not_for_us(request)) return mpi::raise(in.comm, MPI_ERR_ARG);
  // Under an MPI library that lacks this call we get it even in a job that otherwise bypasses us.
  static const bool engaged = (job::engage(), true);
  static_cast<void>(engaged);
  return with_lock(in.comm, [&] { return p2p::post_exchange(out, in, buffers, request); });
}

}  // namespace

int Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status) {
  if ((small_receive(count, type) && !p2p::any_active()) || not_for_us()) {
    return forward_receiving<&Native::Recv>(buffer, count, type, from, tag, comm, status);
  }
  return our_recv(buffer, count, type, from, tag, comm, status);
}

int Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
          MPI_Request* request) {
  if (small_receive(count, type)) return native.Irecv(buffer, count, type, from, tag, comm, request);
  return our_irecv(buffer, count, type, from, tag, comm, request);
}

int Recv_init(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (not_for_us(request)) return native.Recv_init(buffer, count, type, from, tag, comm, request);
  return with_lock(comm, [=] { return p2p::init_receive({buffer, count, type, from, tag, comm}, request); });
}

int Mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  if (not_for_us(message)) return native.Mrecv(buffer, count, type, message, status);
  return with_lock(MPI_COMM_WORLD,
                   [=] { return p2p::receive_matched(buffer, count, type, message, status); });
}

int Imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  if (not_for_us(message, request)) return native.Imrecv(buffer, count, type, message, request);
  return with_lock(MPI_COMM_WORLD,
                   [=] { return p2p::post_matched_receive(buffer, count, type, message, request); });
}

int Probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  return with_lock(comm, [=] { return p2p::probe(from, tag, comm, nullptr, nullptr, status); });
}

int Iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  if (not_for_us(flag)) return native.Iprobe(from, tag, comm, flag, status);
  return with_lock(comm, [=] { return p2p::probe(from, tag, comm, flag, nullptr, status); });
}

int Mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  if (not_for_us(message)) return native.Mprobe(from, tag, comm, message, status);
  return with_lock(comm, [=] { return p2p::probe(from, tag, comm, nullptr, message, status); });
}

int Improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  if (not_for_us(flag, message)) return native.Improbe(from, tag, comm, flag, message, status);
  return with_lock(comm, [=] { return p2p::probe(from, tag, comm, flag, message, status); });
}

int Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
             int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status) {
  if ((small_send(out_count, out_type) && small_receive(in_count, in_type) && !p2p::any_active()) ||
      not_for_us()) {
    return forward_receiving<&Native::Sendrecv>(out, out_count, out_type, to, out_tag, in, in_count, in_type,
                                                from, in_tag, comm, status);
  }
  return with_lock(comm, [=] {
    return p2p::exchange({SendMode::standard, out, out_count, out_type, to, out_tag, comm},
                         {in, in_count, in_type, from, in_tag, comm}, Buffers::separate, status);
  });
}

int Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                     MPI_Comm comm, MPI_Status* status) {
  if (not_for_us())
    return native.Sendrecv_replace(buffer, count, type, to, out_tag, from, in_tag, comm, status);
  return with_lock(comm, [=] {
    return p2p::exchange({SendMode::standard, buffer, count, type, to, out_tag, comm},
                         {buffer, count, type, from, in_tag, comm}, Buffers::replace, status);
  });
}

int Isendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
              int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Request* request) {
  return our_isendrecv({SendMode::standard, out, out_count, out_type, to, out_tag, comm},
                       {in, in_count, in_type, from, in_tag, comm}, Buffers::separate, request);
}

int Isendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                      MPI_Comm comm, MPI_Request* request) {
  return our_isendrecv({SendMode::standard, buffer, count, type, to, out_tag, comm},
                       {buffer, count, type, from, in_tag, comm}, Buffers::replace, request);
}

}  // namespace compmpi::api
