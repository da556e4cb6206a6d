// Probes, which report a compressed message's true size without consuming anything.
#pragma once

#include "shim/p2p/engine.hpp"

namespace compmpi::p2p {

// With `message`, a matching probe. Without `flag`, a blocking one.
int probe(int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status);

}  // namespace compmpi::p2p
