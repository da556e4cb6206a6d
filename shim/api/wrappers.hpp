// Our version of each intercepted call. A wrapper forwards what is plainly no concern of ours in a few
// instructions, and hands the rest to shim/p2p under the lock.
#pragma once

#include <new>

#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/p2p/completion.hpp"

namespace compmpi::api {

#define COMPMPI_DECLARE(name, arity) signature::name name;  // NOLINT(bugprone-macro-parentheses)
COMPMPI_CALLS(COMPMPI_DECLARE)
#undef COMPMPI_DECLARE

inline bool small_send(int count, MPI_Datatype type) { return mpi::predefined_sizes.below(count, type, p2p::smallest_send); }
inline bool small_receive(int count, MPI_Datatype type) { return mpi::predefined_sizes.below(count, type, p2p::smallest_receive); }

// The MPI library rejects these calls, or runs without our MPI_Init.
template <class... Pointers>
bool not_for_us(Pointers*... required) {
  return p2p::engine == nullptr || ((required == nullptr) || ...);
}

template <class Work>
int with_lock(MPI_Comm comm, Work work) {
  try {
    const Locked locked;
    return work();
  } catch (const std::bad_alloc&) {
    return mpi::raise(comm, MPI_ERR_NO_MEM);
  }
}

// For the result of a forwarded call that completes receives.
inline int noting_failure(int error, const MPI_Status* status = MPI_STATUS_IGNORE) {
  if (error == MPI_SUCCESS || p2p::engine == nullptr) [[likely]] return error;
  const Locked locked;
  p2p::after_failed_receive(error, status);
  return error;
}

}  // namespace compmpi::api
