#pragma once

namespace compmpi::mpi {

// Fills in each of `native`'s large-count collectives that the MPI library lacks, since programs that look
// for them will find our exports. They fail with MPI_ERR_COUNT on a number that does not fit an int.
void stand_in_for_large_collectives();

}  // namespace compmpi::mpi
