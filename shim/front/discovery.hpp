// Finds the MPI library in this process, and the back end that speaks its ABI.
#pragma once

#include "shim/front/calls.hpp"

namespace compmpi::front {

// A handle for dlsym, or null.
void* find_mpi_library();

// Null, after one warning for the job, if there is none.
Attach* load_back_end(void* mpi_library);

}  // namespace compmpi::front
