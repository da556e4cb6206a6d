// Our version of each intercepted call. A wrapper forwards what is plainly no concern of ours in a few
// instructions, and hands the rest to shim/p2p or shim/collectives under the lock.
#pragma once

#include <new>
#include <tuple>

#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/p2p/completion.hpp"

namespace compmpi::api {

#define COMPMPI_DECLARE(name, arity) signature::name name;  // NOLINT(bugprone-macro-parentheses)
COMPMPI_OTHER_CALLS(COMPMPI_DECLARE)
#undef COMPMPI_DECLARE

// These are instances of a few templates.
#define COMPMPI_DECLARE(name, arity) \
  extern signature::name* const name;  // NOLINT(bugprone-macro-parentheses)
COMPMPI_COLLECTIVES(COMPMPI_DECLARE)
#undef COMPMPI_DECLARE

inline bool small_send(int count, MPI_Datatype type) {
  return mpi::predefined_sizes.below(count, type, p2p::smallest_send);
}
inline bool small_receive(int count, MPI_Datatype type) {
  return mpi::predefined_sizes.below(count, type, p2p::smallest_receive);
}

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

// The last argument of each of these calls is its status, if it has just one.
template <auto Call, bool OneStatus, class... Arguments>
[[gnu::noinline]] int call_noting_failure(Arguments... arguments) {
  const int error = (native.*Call)(arguments...);
  if (error == MPI_SUCCESS) return error;
  const Locked locked;
  p2p::after_failed_receive(
      error, OneStatus ? std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)) : MPI_STATUS_IGNORE);
  return error;
}

// Forwards a call that completes receives. It is a jump where it can be: after the MPI library's system
// calls, one more return costs as much as all the rest.
template <auto Call, bool OneStatus = true, class... Arguments>
[[gnu::always_inline]] inline int forward_receiving(Arguments... arguments) {
  if (mpi::errors_may_return.load(std::memory_order_relaxed)) [[unlikely]] {
    return call_noting_failure<Call, OneStatus>(arguments...);
  }
  return (native.*Call)(arguments...);
}

}  // namespace compmpi::api
