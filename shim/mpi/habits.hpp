// Where MPI libraries differ, and we must do as this one does.
#pragma once

#include <array>

#include "shim/mpi/version.hpp"

namespace compmpi::mpi {

// Whether the library's nonblocking allgather passes blocks on from rank to rank, or sends each to all.
inline bool iallgather_forwards() { return !is_open_mpi(); }

// In which order a neighbourhood alltoall posts its receives. That shows when a neighbour is listed twice, as
// on a periodic grid two ranks wide, and it differs even among the calls of one library.
enum class ReceiveOrder : unsigned char { as_listed, pairs_swapped, reversed };

class Habits {
 public:
  // Tries the calls on communicators of this rank alone.
  void learn();

  // `form`: 0 for the plain call, 1 for v and 2 for w.
  ReceiveOrder neighbour_order(int topology, std::size_t form, bool blocking) const {
    return orders_[topology == MPI_CART ? 0 : 1][form + (blocking ? 0 : 3)];
  }

  bool rejects_aliases = false;  // a send buffer that is also the receive buffer
  // Intel MPI crashes if one arrives on a communicator that its receiver has freed since posting the receive.
  bool synchronous_sends_need_communicator = false;

 private:
  std::array<std::array<ReceiveOrder, 6>, 2> orders_{};
};

inline Habits habits;

}  // namespace compmpi::mpi
