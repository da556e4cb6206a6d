// A recording version of each communication call, in front of its wrapper.
#include "codecs/float_scope.hpp"
#include "shim/record/collectives.hpp"
#include "shim/record/communicators.hpp"

namespace compmpi::record {
namespace {

std::array<front::Function, front::call_count> wrapped;

template <class Describe>
void take_down(Entry& entry, std::int64_t start_ns, Describe describe) {
  const std::int64_t end_ns = policy::steady_ns();
  const Locked locked;
  if (recorder == nullptr || recorder->has_given_up()) return;
  try {
    const FloatScope scope;
    describe();
    entry.found_nothing ? recorder->count_empty_poll(start_ns, end_ns)
                        : recorder->add(entry.event, start_ns, end_ns);
  } catch (const std::exception& failure) {
    recorder->give_up(failure.what());
  }
}

template <class Family, class... Arguments>
[[gnu::noinline]] int record(front::Call call, trace::Call as, Arguments... arguments) {
  Entry entry(as);
  try {
    if constexpr (requires { Family::before(entry, arguments...); }) Family::before(entry, arguments...);
    (entry.lend(arguments), ...);
  } catch (const std::bad_alloc& failure) {
    const Locked locked;
    if (recorder != nullptr) recorder->give_up(failure.what());
  }
  const std::int64_t start_ns = policy::steady_ns();
  const int error = reinterpret_cast<int (*)(Arguments...)>(wrapped[call])(arguments...);
  if (error == MPI_SUCCESS) take_down(entry, start_ns, [&] { Family::describe(entry, arguments...); });
  return error;
}

template <front::Call Which, trace::Call As, class Family, class... Arguments>
front::Function recording(int (* /*signature*/)(Arguments...)) {
  return reinterpret_cast<front::Function>(
      +[](Arguments... arguments) { return record<Family>(Which, As, arguments...); });
}

}  // namespace

void intercept(front::Function* wrappers) {
  std::copy_n(wrappers, wrapped.size(), wrapped.begin());
  namespace f = families;
  using policy::Collective;
#define COMPMPI_AS(name, as, ...) \
  wrappers[front::name] = recording<front::name, trace::Call::as, __VA_ARGS__>(native.name);
#define COMPMPI_ONE(name, ...) COMPMPI_AS(name, name, __VA_ARGS__)
#define COMPMPI_LARGE(name, ...) COMPMPI_ONE(name, __VA_ARGS__) COMPMPI_AS(name##_c, name, __VA_ARGS__)
#define COMPMPI_BOTH(name, immediate, ...) \
  COMPMPI_LARGE(name, __VA_ARGS__) COMPMPI_LARGE(immediate, __VA_ARGS__)
#define COMPMPI_MOVING(name, immediate, kind, ...) \
  COMPMPI_BOTH(name, immediate, f::Moving<f::kind, __VA_ARGS__>)
  // clang-format off
  COMPMPI_BOTH(Send, Isend, f::Send) COMPMPI_BOTH(Ssend, Issend, f::Send)
  COMPMPI_BOTH(Rsend, Irsend, f::Send) COMPMPI_BOTH(Bsend, Ibsend, f::Send)
  COMPMPI_BOTH(Send_init, Ssend_init, f::SendInit) COMPMPI_BOTH(Rsend_init, Bsend_init, f::SendInit)
  COMPMPI_BOTH(Recv, Irecv, f::Receive) COMPMPI_LARGE(Recv_init, f::ReceiveInit)
  COMPMPI_BOTH(Mrecv, Imrecv, f::MatchedReceive)
  COMPMPI_BOTH(Sendrecv, Isendrecv, f::Exchange) COMPMPI_BOTH(Sendrecv_replace, Isendrecv_replace, f::Exchange)
  COMPMPI_ONE(Probe, f::Probe) COMPMPI_ONE(Mprobe, f::Probe) COMPMPI_ONE(Iprobe, f::Poll) COMPMPI_ONE(Improbe, f::Poll)

  COMPMPI_ONE(Start, f::Start) COMPMPI_ONE(Startall, f::Start)
  COMPMPI_ONE(Cancel, f::Cancel) COMPMPI_ONE(Request_free, f::Free)
  COMPMPI_ONE(Wait, f::All) COMPMPI_ONE(Test, f::All) COMPMPI_ONE(Waitall, f::All) COMPMPI_ONE(Testall, f::All)
  COMPMPI_ONE(Waitany, f::Any) COMPMPI_ONE(Testany, f::Any) COMPMPI_ONE(Waitsome, f::Some) COMPMPI_ONE(Testsome, f::Some)

  COMPMPI_ONE(Comm_dup, f::Construct) COMPMPI_ONE(Comm_dup_with_info, f::Construct)
  COMPMPI_ONE(Comm_split, f::Construct) COMPMPI_ONE(Comm_split_type, f::Construct)
  COMPMPI_ONE(Comm_create, f::Construct) COMPMPI_ONE(Comm_create_group, f::Construct)
  COMPMPI_ONE(Cart_create, f::Construct) COMPMPI_ONE(Cart_sub, f::Construct) COMPMPI_ONE(Graph_create, f::Construct)
  COMPMPI_ONE(Dist_graph_create, f::Construct) COMPMPI_ONE(Dist_graph_create_adjacent, f::Construct)
  COMPMPI_ONE(Comm_idup, f::ConstructLater) COMPMPI_ONE(Comm_free, f::Destroy) COMPMPI_ONE(Comm_disconnect, f::Destroy)

  COMPMPI_ONE(Barrier, f::Barrier) COMPMPI_ONE(Ibarrier, f::Barrier)
  COMPMPI_LARGE(Bcast, f::Broadcast) COMPMPI_ONE(Ibcast, f::Broadcast)
  COMPMPI_LARGE(Reduce, f::RootedReduction) COMPMPI_ONE(Ireduce, f::RootedReduction)
  using Everywhere = f::Reduction<Collective::allreduce, 2>;
  using Prefix = f::Reduction<Collective::reduce, 1>;
  using InBlocks = f::Reduction<Collective::reduce_scatter, 1>;
  COMPMPI_LARGE(Allreduce, Everywhere) COMPMPI_ONE(Iallreduce, Everywhere)
  COMPMPI_ONE(Scan, Prefix) COMPMPI_ONE(Iscan, Prefix) COMPMPI_ONE(Exscan, Prefix) COMPMPI_ONE(Iexscan, Prefix)
  COMPMPI_LARGE(Reduce_scatter_block, InBlocks) COMPMPI_ONE(Ireduce_scatter_block, InBlocks)
  COMPMPI_LARGE(Reduce_scatter, f::ScatteredReduction) COMPMPI_ONE(Ireduce_scatter, f::ScatteredReduction)
  COMPMPI_MOVING(Allgather, Iallgather, Allgather, false, false)
  COMPMPI_MOVING(Allgatherv, Iallgatherv, Allgather, false, true)
  COMPMPI_MOVING(Alltoall, Ialltoall, Alltoall, false, false)
  COMPMPI_MOVING(Alltoallv, Ialltoallv, Alltoall, true, true)
  COMPMPI_MOVING(Alltoallw, Ialltoallw, Alltoall, true, true)
  COMPMPI_MOVING(Gather, Igather, Gather, false, false) COMPMPI_MOVING(Gatherv, Igatherv, Gather, false, true)
  COMPMPI_MOVING(Scatter, Iscatter, Scatter, false, false) COMPMPI_MOVING(Scatterv, Iscatterv, Scatter, true, false)
  COMPMPI_MOVING(Neighbor_allgather, Ineighbor_allgather, Neighbours, false, false)
  COMPMPI_MOVING(Neighbor_allgatherv, Ineighbor_allgatherv, Neighbours, false, true)
  COMPMPI_MOVING(Neighbor_alltoall, Ineighbor_alltoall, Neighbours, false, false)
  COMPMPI_MOVING(Neighbor_alltoallv, Ineighbor_alltoallv, Neighbours, true, true)
  COMPMPI_MOVING(Neighbor_alltoallw, Ineighbor_alltoallw, Neighbours, true, true)
  // clang-format on
}

}  // namespace compmpi::record
