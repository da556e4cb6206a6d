// Waiting for and testing requests. The MPI library's own test calls decide what has completed, on a copy of
// the array in which operations that we have not finished are replaced by a request that never completes.
#pragma once

#include "shim/p2p/engine.hpp"

namespace compmpi::p2p {

enum class Quorum : unsigned char { one, any, all, some };
enum class Patience : unsigned char {
  wait,
  test,
  look,  // MPI_Request_get_status: test, but leave the requests as they are
};

// The arguments of any of these calls; the ones that it lacks are null.
struct CompletionCall {
  Quorum quorum;
  Patience patience;
  int count;
  MPI_Request* requests;
  MPI_Status* statuses;  // one, unless the quorum is all or some
  int* flag = nullptr;
  int* indices = nullptr;
  int* outcount = nullptr;
};

int complete(const CompletionCall& call);

// Waits for a request that stands for a blocking call on `comm`, and reports errors as that call would.
int wait_as_blocking_call(MPI_Request* request, MPI_Comm comm, MPI_Status* status);

int cancel(MPI_Request* request);
int free_request(MPI_Request* request);
int start(MPI_Request* request);

// To be told of any failure of a call that completes receives. `status` may be MPI_STATUS_IGNORE.
void after_failed_receive(int error, const MPI_Status* status);

}  // namespace compmpi::p2p
