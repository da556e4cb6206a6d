// MPI 4.1's array forms of MPI_Request_get_status: the MPI library's where it has them, else built from the
// single form. Programs find these through our exports either way.
#pragma once

#include "shim/mpi/native.hpp"

namespace compmpi::mpi {

signature::Request_get_status_any get_status_any;
signature::Request_get_status_all get_status_all;
signature::Request_get_status_some get_status_some;

}  // namespace compmpi::mpi
