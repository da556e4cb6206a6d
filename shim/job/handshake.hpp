#pragma once

#include "shim/transfer/channel.hpp"

namespace compmpi::job {

// Collective, in MPI_Init: makes sure that every rank has this library, and hands out rank 0's settings.
// Ends the job with one message if something is wrong.
transfer::Job handshake(policy::Environment environment);

}  // namespace compmpi::job
