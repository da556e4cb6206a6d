#pragma once

#include "shim/transfer/channel.hpp"

namespace compmpi::job {

// Collective, as the last thing before the MPI library shuts down.
void leave_together(const transfer::Job& job);

}  // namespace compmpi::job
