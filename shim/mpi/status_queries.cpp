#include "shim/mpi/status_queries.hpp"

namespace compmpi::mpi {
namespace {

enum class Found { inactive, incomplete, complete };

Found look_at(MPI_Request request, MPI_Status& status) {
  int flag = 0;
  int cancelled = 0;
  status.MPI_SOURCE = MPI_UNDEFINED;  // a send need not set it
  native.Request_get_status(request, &flag, &status);
  if (flag == 0) return Found::incomplete;
  PMPI_Test_cancelled(&status, &cancelled);
  const bool empty = status.MPI_SOURCE == MPI_ANY_SOURCE && status.MPI_TAG == MPI_ANY_TAG && cancelled == 0;
  return empty ? Found::inactive : Found::complete;
}

// Finds up to `most` complete requests. Returns how many, or MPI_UNDEFINED if none is active.
int find_complete(int count, MPI_Request* requests, int most, int* indices, MPI_Status* statuses) {
  int complete = MPI_UNDEFINED;
  for (int i = 0; i < count && (complete == MPI_UNDEFINED || complete < most); ++i) {
    MPI_Status status{};
    const Found found = look_at(requests[i], status);
    if (found != Found::inactive && complete == MPI_UNDEFINED) complete = 0;
    if (found != Found::complete) continue;
    if (statuses != MPI_STATUSES_IGNORE) statuses[complete] = status;
    indices[complete++] = i;
  }
  return complete;
}

}  // namespace

int get_status_any(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  if (native.Request_get_status_any != nullptr)
    return native.Request_get_status_any(count, requests, index, flag, status);
  *index = MPI_UNDEFINED;
  const int complete =
      find_complete(count, requests, 1, index, status == MPI_STATUS_IGNORE ? MPI_STATUSES_IGNORE : status);
  *flag = complete == 1 ? 1 : 0;
  return complete == MPI_UNDEFINED ? native.Request_get_status(MPI_REQUEST_NULL, flag, status) : MPI_SUCCESS;
}

int get_status_all(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  if (native.Request_get_status_all != nullptr)
    return native.Request_get_status_all(count, requests, flag, statuses);
  *flag = 1;
  for (int i = 0; i < count && *flag != 0; ++i) {
    native.Request_get_status(requests[i], flag,
                              statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + i);
  }
  return MPI_SUCCESS;
}

int get_status_some(int count, MPI_Request* requests, int* outcount, int* indices, MPI_Status* statuses) {
  if (native.Request_get_status_some != nullptr)
    return native.Request_get_status_some(count, requests, outcount, indices, statuses);
  *outcount = find_complete(count, requests, count, indices, statuses);
  return MPI_SUCCESS;
}

}  // namespace compmpi::mpi
