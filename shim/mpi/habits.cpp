#include "shim/mpi/habits.hpp"

namespace compmpi::mpi {
namespace {

constexpr int degree = 4;

// On a communicator whose one rank is its own neighbour four times.
std::array<ReceiveOrder, 6> orders_on(MPI_Comm comm) {
  const std::array<int, degree> out = {0, 1, 2, 3};
  const std::array<int, degree> ones = {1, 1, 1, 1};
  const std::array<MPI_Aint, degree> offsets = {0, sizeof(int), 2 * sizeof(int), 3 * sizeof(int)};
  const std::array<MPI_Datatype, degree> types = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
  std::array<std::array<int, degree>, 6> in{};
  const auto try_calls = [&](std::size_t first, auto* plain, auto* v, auto* w, auto... request) {
    plain(out.data(), 1, MPI_INT, in[first].data(), 1, MPI_INT, comm, request...);
    (native.Wait(request, MPI_STATUS_IGNORE), ...);
    v(out.data(), ones.data(), out.data(), MPI_INT, in[first + 1].data(), ones.data(), out.data(), MPI_INT,
      comm, request...);
    (native.Wait(request, MPI_STATUS_IGNORE), ...);
    w(out.data(), ones.data(), offsets.data(), types.data(), in[first + 2].data(), ones.data(),
      offsets.data(), types.data(), comm, request...);
    (native.Wait(request, MPI_STATUS_IGNORE), ...);
  };
  MPI_Request request = MPI_REQUEST_NULL;
  try_calls(0, native.Neighbor_alltoall, native.Neighbor_alltoallv, native.Neighbor_alltoallw);
  try_calls(3, native.Ineighbor_alltoall, native.Ineighbor_alltoallv, native.Ineighbor_alltoallw, &request);
  std::array<ReceiveOrder, 6> orders{};
  for (std::size_t call = 0; call < orders.size(); ++call) {
    if (in[call][0] == 1) orders[call] = ReceiveOrder::pairs_swapped;
    if (in[call][0] == degree - 1) orders[call] = ReceiveOrder::reversed;
  }
  return orders;
}

}  // namespace

void Habits::learn() {
  synchronous_sends_need_communicator = version_mentions("Intel(R) MPI");
  const std::array<int, 2> ones = {1, 1};
  const std::array<int, degree> self{};
  std::array<MPI_Comm, 2> comms = {MPI_COMM_NULL, MPI_COMM_NULL};
  native.Cart_create(MPI_COMM_SELF, ones.size(), ones.data(), ones.data(), 0, &comms[0]);
  native.Dist_graph_create_adjacent(MPI_COMM_SELF, degree, self.data(), self.data(), degree, self.data(),
                                    self.data(), MPI_INFO_NULL, 0, &comms[1]);
  native.Comm_set_errhandler(comms[0], MPI_ERRORS_RETURN);
  int both = 0;
  rejects_aliases = native.Allgather(&both, 1, MPI_INT, &both, 1, MPI_INT, comms[0]) != MPI_SUCCESS;
  for (std::size_t kind = 0; kind < comms.size(); ++kind) {
    orders_[kind] = orders_on(comms[kind]);
    native.Comm_free(&comms[kind]);
  }
}

}  // namespace compmpi::mpi
