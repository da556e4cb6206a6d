// The back end's start and end.
#pragma once

#include "policy/settings.hpp"
#include "shim/front/calls.hpp"

namespace compmpi::job {

// From the front: routes every intercepted call to us. Until then they bypass the back end.
inline void (*engage)() = nullptr;
inline front::Function* wrappers = nullptr;  // that it routes them to

// Once the process has device memory that the MPI library cannot use, every call must come to us. Any thread
// may call this at any time.
void notice_gpu_runtimes();

// After the MPI library's own MPI_Init. The end follows from within MPI_Finalize.
void start(const policy::Environment& environment);

}  // namespace compmpi::job
