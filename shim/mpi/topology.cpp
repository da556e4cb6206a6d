#include "shim/mpi/topology.hpp"

namespace compmpi::mpi {

Neighbours neighbours_in(MPI_Comm comm) {
  Neighbours found;
  auto& [topology, sources, destinations] = found;
  PMPI_Topo_test(comm, &topology);
  int count = 0;
  if (topology == MPI_CART) {
    PMPI_Cartdim_get(comm, &count);
    sources.resize(2 * static_cast<std::size_t>(count));
    for (int axis = 0; axis < count; ++axis)
      PMPI_Cart_shift(comm, axis, 1, &sources[2 * axis], &sources[2 * axis + 1]);
    destinations = sources;
  } else if (topology == MPI_GRAPH) {
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Graph_neighbors_count(comm, rank, &count);
    sources.resize(count);
    if (count > 0) PMPI_Graph_neighbors(comm, rank, count, sources.data());
    destinations = sources;
  } else if (topology == MPI_DIST_GRAPH) {
    int out_count = 0;
    int weighted = 0;
    PMPI_Dist_graph_neighbors_count(comm, &count, &out_count, &weighted);
    // One more, since a null array is an error even where it is empty.
    sources.resize(count + 1);
    destinations.resize(out_count + 1);
    std::vector<int> weights(count + out_count + 1);
    PMPI_Dist_graph_neighbors(comm, count, sources.data(), weights.data(), out_count, destinations.data(),
                              weights.data() + count);
    sources.pop_back();
    destinations.pop_back();
  }
  return found;
}

}  // namespace compmpi::mpi
