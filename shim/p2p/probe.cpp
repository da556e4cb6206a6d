#include "shim/p2p/probe.hpp"

#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/p2p/receive.hpp"

namespace compmpi::p2p {
namespace {

// The lock is held from the native probe on, so no receive can slip in between it and the note.
int probe_once(int source, int tag, MPI_Comm comm, int& found, MPI_Message* message, MPI_Status& status) {
  const int error = message != nullptr ? native.Improbe(source, tag, comm, &found, message, &status)
                                       : native.Iprobe(source, tag, comm, &found, &status);
  if (error != MPI_SUCCESS || found == 0 || mpi::received_bytes(status) != engine->head_bytes()) return error;
  const CommunicatorRef communicator = engine->communicators.find(comm);
  if (!communicator || communicator->peer(status.MPI_SOURCE).left_alone) return error;

  const int peer = communicator->peer(status.MPI_SOURCE).world_rank;
  const Stream stream{communicator->id(), status.MPI_SOURCE, status.MPI_TAG};
  std::optional<std::size_t> bytes;
  do {  // a matched message cannot be put back; what it waits for has been sent already
    if (settle(stream)) bytes = engine->notes.oldest_size(peer, stream);
  } while (!bytes && message != nullptr);
  found = bytes ? 1 : 0;
  if (message != nullptr) {
    engine->notes.claim_oldest(stream);
    engine->matched_heads[*message] = communicator;
  }
  return PMPI_Status_set_elements_x(&status, MPI_BYTE, static_cast<MPI_Count>(bytes.value_or(0)));
}

}  // namespace

int probe(int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  MPI_Status own_status{};
  if (status == MPI_STATUS_IGNORE) status = &own_status;
  int found = 0;
  int error = MPI_SUCCESS;
  for (;; state_lock.relax()) {
    // With nothing to look after, the MPI library can do the waiting.
    if (flag == nullptr && !any_active()) {
      MPI_Status seen{};  // MPICH overwrites its error field
      error = call_unlocked(native.Probe, source, tag, comm, &seen);
      if (error != MPI_SUCCESS) break;
      // Among threads, Open MPI 4.1 now and then returns before it has filled in the size.
      const bool suffices = message == nullptr && !state_lock.enabled();
      found = suffices && mpi::received_bytes(seen) != engine->head_bytes() ? 1 : 0;
      if (found != 0) mpi::copy_status(seen, *status);
    }
    if (found == 0) error = probe_once(source, tag, comm, found, message, *status);
    if (error != MPI_SUCCESS || found != 0) break;
    if (any_active()) {
      const transfer::Meter::Running running(engine->channel.meter);
      engine->operations.progress();
    }
    if (flag != nullptr) break;
  }
  if (flag != nullptr) *flag = found;
  if (found != 0) engine->operations.finish_matched_orphans();
  return error;
}

}  // namespace compmpi::p2p
