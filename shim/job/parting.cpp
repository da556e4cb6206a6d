// In MPI_Finalize, MPICH over UCX has each peer that it ever sent to confirm a flush, and then stops
// listening. Over TCP, a rank whose peer has got that far hangs. Our own traffic would expose programs to
// this that are safe without it, so we make sure that no rank can get that far before its peers have asked:
// - ranks that may have talked have done so in both directions, and so wait for each other;
// - no rank is still in another MPI call, where it would confirm a flush without having asked for its own.
#include "shim/job/parting.hpp"

#include <chrono>
#include <thread>

#include "shim/mpi/version.hpp"

namespace compmpi::job {
namespace {

// In a large job, touches only the pairs that small collectives use, at powers of two.
void greet_peers(const transfer::Job& job) {
  constexpr int small_job = 64;
  std::vector<MPI_Request> requests;
  for (int distance = 1; distance < job.ranks; distance += job.ranks <= small_job ? 1 : distance) {
    for (const int peer :
         {(job.rank + distance) % job.ranks, (job.rank + job.ranks - distance) % job.ranks}) {
      native.Irecv(nullptr, 0, MPI_BYTE, peer, transfer::parting_tag, job.side, &requests.emplace_back());
      native.Isend(nullptr, 0, MPI_BYTE, peer, transfer::parting_tag, job.side, &requests.emplace_back());
    }
  }
  native.Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace

void leave_together(const transfer::Job& job) {
  if (job.ranks == 1 || !mpi::version_mentions("ch4:ucx")) return;
  native.Barrier(job.side);  // nobody is discarding stray messages any more
  greet_peers(job);
  const auto start = std::chrono::steady_clock::now();
  native.Barrier(job.side);  // ranks leave it no further apart than it takes
  std::this_thread::sleep_for(std::chrono::milliseconds(10) + 2 * (std::chrono::steady_clock::now() - start));
}

}  // namespace compmpi::job
