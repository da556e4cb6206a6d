// An MPI library that does not know device memory gets a copy of the same shape in the host's.
#pragma once

#include "shim/collectives/calls.hpp"

namespace compmpi::collectives {

// Each makes the call natively, whatever memory its buffers are in, and on any communicator.
int broadcast_natively(const BroadcastCall& call);
int reduce_natively(const ReduceCall& call);
int exchange_natively(const ExchangeCall& call, const void* out_counts, const void* in_counts);

}  // namespace compmpi::collectives
