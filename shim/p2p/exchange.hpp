// MPI_Sendrecv and its relatives, from a receive and a send of ours.
#pragma once

#include "shim/p2p/receive.hpp"
#include "shim/p2p/send.hpp"

namespace compmpi::p2p {

// In the "replace" forms both calls name the same buffer.
enum class Buffers : unsigned char { separate, replace };

int exchange(const SendCall& out, const ReceiveCall& in, Buffers buffers, MPI_Status* status);
int post_exchange(const SendCall& out, const ReceiveCall& in, Buffers buffers, MPI_Request* request);

}  // namespace compmpi::p2p
