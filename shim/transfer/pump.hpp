#pragma once

#include "policy/sampler.hpp"
#include "shim/mpi/native.hpp"

namespace compmpi::transfer {

// MPI_Test, repeated while it keeps the MPI library busy. One call moves a TCP transport on by one step only,
// and the wire would stand still through the codec work that follows.
inline int pump(MPI_Request* request, int* done, MPI_Status* status) {
  constexpr std::int64_t idle_call_ns = 2000;
  constexpr int most_calls = 16;
  std::int64_t before_ns = policy::steady_ns();
  for (int calls = 1;; ++calls) {
    const int error = native.Test(request, done, status);
    if (*done != 0 || error != MPI_SUCCESS || calls == most_calls) return error;
    const std::int64_t now_ns = policy::steady_ns();
    if (now_ns - before_ns < idle_call_ns) return error;
    before_ns = now_ns;
  }
}

}  // namespace compmpi::transfer
