#include "shim/api/wrappers.hpp"
#include "shim/mpi/status_queries.hpp"

namespace compmpi::api {
namespace {

using p2p::Patience;
using p2p::Quorum;

// With nothing of ours under way, or with arguments that it is going to reject, a call is the MPI library's.
template <class... Pointers>
bool forward(int count, Pointers*... required) {
  return !p2p::any_active() || count <= 0 || ((required == nullptr) || ...);
}

[[gnu::noinline]] int complete(const p2p::CompletionCall& call) {
  return with_lock(MPI_COMM_WORLD, [&] { return p2p::complete(call); });
}

int on_known_request(signature::Start* plain, signature::Start* ours, MPI_Request* request) {
  if (!p2p::any_known() || request == nullptr) return plain(request);
  return with_lock(MPI_COMM_WORLD, [=] { return ours(request); });
}

}  // namespace

int Wait(MPI_Request* request, MPI_Status* status) {
  if (forward(1, request)) return forward_receiving<&Native::Wait>(request, status);
  return complete({Quorum::one, Patience::wait, 1, request, status});
}

int Test(MPI_Request* request, int* flag, MPI_Status* status) {
  if (forward(1, request, flag)) return forward_receiving<&Native::Test>(request, flag, status);
  return complete({Quorum::one, Patience::test, 1, request, status, flag});
}

int Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  if (forward(1, flag)) return native.Request_get_status(request, flag, status);
  return complete({Quorum::one, Patience::look, 1, &request, status, flag});
}

int Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  if (forward(count, requests, index))
    return forward_receiving<&Native::Waitany>(count, requests, index, status);
  return complete({Quorum::any, Patience::wait, count, requests, status, nullptr, index});
}

int Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  if (forward(count, requests, index, flag))
    return forward_receiving<&Native::Testany>(count, requests, index, flag, status);
  return complete({Quorum::any, Patience::test, count, requests, status, flag, index});
}

int Request_get_status_any(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  if (forward(count, requests, index, flag)) return mpi::get_status_any(count, requests, index, flag, status);
  return complete({Quorum::any, Patience::look, count, requests, status, flag, index});
}

int Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  if (forward(count, requests)) return forward_receiving<&Native::Waitall, false>(count, requests, statuses);
  return complete({Quorum::all, Patience::wait, count, requests, statuses});
}

int Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  if (forward(count, requests, flag))
    return forward_receiving<&Native::Testall, false>(count, requests, flag, statuses);
  return complete({Quorum::all, Patience::test, count, requests, statuses, flag});
}

int Request_get_status_all(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  if (forward(count, requests, flag)) return mpi::get_status_all(count, requests, flag, statuses);
  return complete({Quorum::all, Patience::look, count, requests, statuses, flag});
}

int Waitsome(int count, MPI_Request* requests, int* outcount, int* indices, MPI_Status* statuses) {
  if (forward(count, requests, outcount, indices))
    return forward_receiving<&Native::Waitsome, false>(count, requests, outcount, indices, statuses);
  return complete({Quorum::some, Patience::wait, count, requests, statuses, nullptr, indices, outcount});
}

int Testsome(int count, MPI_Request* requests, int* outcount, int* indices, MPI_Status* statuses) {
  if (forward(count, requests, outcount, indices))
    return forward_receiving<&Native::Testsome, false>(count, requests, outcount, indices, statuses);
  return complete({Quorum::some, Patience::test, count, requests, statuses, nullptr, indices, outcount});
}

int Request_get_status_some(int count, MPI_Request* requests, int* outcount, int* indices,
                            MPI_Status* statuses) {
  if (forward(count, requests, outcount, indices))
    return mpi::get_status_some(count, requests, outcount, indices, statuses);
  return complete({Quorum::some, Patience::look, count, requests, statuses, nullptr, indices, outcount});
}

int Start(MPI_Request* request) { return on_known_request(native.Start, p2p::start, request); }
int Cancel(MPI_Request* request) { return on_known_request(native.Cancel, p2p::cancel, request); }
int Request_free(MPI_Request* request) {
  return on_known_request(native.Request_free, p2p::free_request, request);
}

int Startall(int count, MPI_Request* requests) {
  if (!p2p::any_known() || count <= 0 || requests == nullptr) return native.Startall(count, requests);
  int error = MPI_SUCCESS;
  for (int i = 0; i < count && error == MPI_SUCCESS; ++i) error = Start(requests + i);
  return error;
}

}  // namespace compmpi::api
