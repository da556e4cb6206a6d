#include "shim/mpi/large_collectives.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "shim/mpi/errors.hpp"
#include "shim/mpi/topology.hpp"

namespace compmpi::mpi {
namespace {

// Which ranks a call's arrays have an entry for.
enum class Reach : unsigned char { peers, peers_of_root, own_group, neighbours };

using Arrays = std::list<std::vector<int>>;

// Takes a call's arguments from left to right.
class Narrower {
 public:
  Narrower(Reach reach, MPI_Comm comm, int root) {
    if (comm == MPI_COMM_NULL) return;
    if (reach == Reach::neighbours) {
      const Neighbours neighbours = neighbours_in(comm);
      length_ = static_cast<int>(neighbours.destinations.size());
      receive_length_ = static_cast<int>(neighbours.sources.size());
      return;
    }
    int inter = 0;
    int rank = 0;
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_rank(comm, &rank);
    if (reach == Reach::peers_of_root && root != (inter != 0 ? MPI_ROOT : rank)) return;
    (inter != 0 && reach != Reach::own_group ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &length_);
    receive_length_ = length_;
  }

  template <class To, class From>
  To narrow(From from) {
    if constexpr (std::is_same_v<From, const void*>) length_ = from == MPI_IN_PLACE ? 0 : length_;
    if constexpr (std::is_same_v<From, void*>) length_ = receive_length_;
    if constexpr (std::is_same_v<To, From>) {
      return from;
    } else if constexpr (std::is_same_v<To, int>) {
      return std::in_range<int>(from) ? static_cast<int>(from) : -1;  // an error, unless the call ignores it
    } else {
      if (from == nullptr) return nullptr;
      std::vector<int>& array = arrays.emplace_back(length_ + 1);
      fits =
          fits && std::all_of(from, from + length_, [](auto number) { return std::in_range<int>(number); });
      std::copy_n(from, length_, array.begin());
      return array.data();
    }
  }

  Arrays arrays;
  bool fits = true;

 private:
  int length_ = 0;
  int receive_length_ = 0;
};

// A nonblocking call may read its arrays until it completes, which it has by the time that its handle is
// reused.
void keep(MPI_Request request, Arrays arrays) {
  static auto* mutex = new std::mutex;
  static auto* kept = new std::unordered_map<MPI_Request, Arrays>;
  const std::lock_guard lock(*mutex);
  (*kept)[request] = std::move(arrays);
}

template <class... Narrow, class... Large>
int call_narrowed(int (*function)(Narrow...), Reach reach, Large... large) {
  const std::tuple arguments{large...};
  constexpr std::size_t last = sizeof...(Large) - 1;
  constexpr bool immediate = std::is_same_v<std::tuple_element_t<last, std::tuple<Large...>>, MPI_Request*>;
  constexpr std::size_t comm_index = immediate ? last - 1 : last;
  MPI_Comm comm = std::get<comm_index>(arguments);
  int root = 0;
  if constexpr (std::is_same_v<std::tuple_element_t<comm_index - 1, std::tuple<Large...>>, int>)
    root = std::get<comm_index - 1>(arguments);
  try {
    Narrower narrower(reach, comm, root);
    const std::tuple<Narrow...> narrowed{narrower.narrow<Narrow>(large)...};
    if (!narrower.fits) return raise(comm, MPI_ERR_COUNT);
    const int error = std::apply(function, narrowed);
    if constexpr (immediate) {
      if (error == MPI_SUCCESS) keep(*std::get<last>(arguments), std::move(narrower.arrays));
    }
    return error;
  } catch (const std::bad_alloc&) {
    return raise(comm, MPI_ERR_NO_MEM);
  }
}

template <auto Narrow, Reach Arrays, class... Large>
void stand_in(int (*&function)(Large...)) {
  if (function == nullptr)
    function = [](Large... large) { return call_narrowed(native.*Narrow, Arrays, large...); };
}

}  // namespace

void stand_in_for_large_collectives() {
#define COMPMPI_STAND_IN(name, reach) stand_in<&Native::name, Reach::reach>(native.name##_c)
#define COMPMPI_STAND_IN_BOTH(name, immediate, reach) \
  COMPMPI_STAND_IN(name, reach);                      \
  COMPMPI_STAND_IN(immediate, reach)
  COMPMPI_STAND_IN(Bcast, peers);
  COMPMPI_STAND_IN(Allreduce, peers);
  COMPMPI_STAND_IN(Reduce, peers);
  COMPMPI_STAND_IN(Reduce_scatter, own_group);
  COMPMPI_STAND_IN(Reduce_scatter_block, own_group);
  COMPMPI_STAND_IN_BOTH(Allgather, Iallgather, peers);
  COMPMPI_STAND_IN_BOTH(Allgatherv, Iallgatherv, peers);
  COMPMPI_STAND_IN_BOTH(Alltoall, Ialltoall, peers);
  COMPMPI_STAND_IN_BOTH(Alltoallv, Ialltoallv, peers);
  COMPMPI_STAND_IN_BOTH(Alltoallw, Ialltoallw, peers);
  COMPMPI_STAND_IN_BOTH(Gather, Igather, peers);
  COMPMPI_STAND_IN_BOTH(Gatherv, Igatherv, peers_of_root);
  COMPMPI_STAND_IN_BOTH(Scatter, Iscatter, peers);
  COMPMPI_STAND_IN_BOTH(Scatterv, Iscatterv, peers_of_root);
  COMPMPI_STAND_IN_BOTH(Neighbor_allgather, Ineighbor_allgather, peers);
  COMPMPI_STAND_IN_BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, neighbours);
  COMPMPI_STAND_IN_BOTH(Neighbor_alltoall, Ineighbor_alltoall, peers);
  COMPMPI_STAND_IN_BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, neighbours);
  COMPMPI_STAND_IN_BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, neighbours);
#undef COMPMPI_STAND_IN_BOTH
#undef COMPMPI_STAND_IN
}

}  // namespace compmpi::mpi
