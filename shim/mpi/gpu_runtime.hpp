#pragma once

namespace compmpi::mpi {

// Whether any buffer of this process might be device memory, which only the MPI library can then touch.
bool gpu_runtime_loaded();

}  // namespace compmpi::mpi
