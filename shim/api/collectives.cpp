// Each template serves several calls, with their large-count twins and their nonblocking forms.
#include "shim/api/wrappers.hpp"
#include "shim/collectives/calls.hpp"

namespace compmpi::api {
namespace {

using collectives::Blocks;
using collectives::Collective;
using collectives::Numbers;

template <class Count>
bool small(Count count, MPI_Datatype type) {
  return mpi::predefined_sizes.below(count, type, p2p::smallest_collective) && !p2p::any_active();
}

// Out of line, so that for a small call the wrapper is a comparison and a jump.
template <auto Call, auto Ours, class... Arguments>
[[gnu::noinline]] int hand_over(Arguments... arguments) {
  return not_for_us() ? (native.*Call)(arguments...) : Ours(arguments...);
}

template <auto Call, class Count>
int broadcast(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  return with_lock(comm, [&] {
    return collectives::broadcast({{buffer, count, type}, root, comm, [&](void* at) {
                                     return (native.*Call)(at, count, type, root, comm);
                                   }});
  });
}

template <auto Call, class Count>
int bcast(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  if (small(count, type)) return (native.*Call)(buffer, count, type, root, comm);
  return hand_over<Call, broadcast<Call, Count>>(buffer, count, type, root, comm);
}

// The arguments after the buffers: a root, a communicator and a request, as far as the call has them.
struct Ending {
  Ending(int root_rank, MPI_Comm communicator, std::optional<MPI_Request*> handle = {})
      : root(root_rank), comm(communicator), request(handle) {}
  Ending(MPI_Comm communicator, std::optional<MPI_Request*> handle = {}) : Ending(0, communicator, handle) {}

  int root;
  MPI_Comm comm;
  std::optional<MPI_Request*> request;
};

template <class Count>
Numbers numbers_of(const Count& count) {
  if constexpr (std::is_pointer_v<Count>) {
    return Numbers(count);
  } else {
    return Numbers::all(count);
  }
}

template <auto Call, Collective Which, class Counts, class... Tail>
int reduce(const void* out, void* in, Counts counts, MPI_Datatype type, MPI_Op op, Tail... tail) {
  const Ending ending(tail...);
  return with_lock(ending.comm, [&] {
    return collectives::reduce(
        {Which, out, in, numbers_of(counts), type, op, ending.root, ending.comm,
         [&](const void* from, void* to) { return (native.*Call)(from, to, counts, type, op, tail...); }});
  });
}

template <auto Call, Collective Which, class Counts, class... Tail>
int reduction(const void* out, void* in, Counts counts, MPI_Datatype type, MPI_Op op, Tail... tail) {
  if constexpr (Which != Collective::reduce_scatter) {
    if (small(counts, type)) return (native.*Call)(out, in, counts, type, op, tail...);
  }
  return hand_over<Call, reduce<Call, Which, Counts, Tail...>>(out, in, counts, type, op, tail...);
}

template <class Count, class Call>
int exchange(Collective which, const Blocks& out, const Blocks& in, const Ending& ending, Call call) {
  const auto with_changes = [&](const collectives::ExchangeCall::Changes& changes) {
    return call(changes.out, static_cast<const Count*>(changes.out_counts), changes.in,
                static_cast<const Count*>(changes.in_counts));
  };
  if (not_for_us())
    return with_changes({out.address, const_cast<void*>(in.address), out.counts.data(), in.counts.data()});
  return with_lock(ending.comm, [&] {
    return collectives::exchange({which, out, in, ending.root, ending.comm, ending.request, with_changes});
  });
}

template <auto Call, Collective Which, Blocks::Kind Out, class Count, class... Tail>
[[gnu::noinline]] int large_even(const void* out, Count out_count, MPI_Datatype out_type, void* in,
                                 Count in_count, MPI_Datatype in_type, Tail... tail) {
  return exchange<Count>(Which, {Out, out, Numbers::all(out_count), &out_type},
                         {Blocks::Kind::even, in, Numbers::all(in_count), &in_type}, {tail...},
                         [&](const void* from, const Count*, void* to, const Count*) {
                           return (native.*Call)(from, out_count, out_type, to, in_count, in_type, tail...);
                         });
}

template <auto Call, Collective Which, Blocks::Kind Out, class Count, class... Tail>
int even(const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
         MPI_Datatype in_type, Tail... tail) {
  const bool ask_in = Which == Collective::scatter ? in != MPI_IN_PLACE : out == MPI_IN_PLACE;
  const bool in_is_small = small(in_count, in_type);
  // A rank with no neighbours on one side may give any count for it.
  const bool is_small =
      ask_in ? in_is_small : small(out_count, out_type) && (Which != Collective::neighbor || in_is_small);
  if (is_small) return (native.*Call)(out, out_count, out_type, in, in_count, in_type, tail...);
  return large_even<Call, Which, Out, Count, Tail...>(out, out_count, out_type, in, in_count, in_type,
                                                      tail...);
}

template <auto Call, Collective Which, class Count, class Offset, class... Tail>
int uneven_in(const void* out, Count out_count, MPI_Datatype out_type, void* in, const Count* in_counts,
              const Offset* in_offsets, MPI_Datatype in_type, Tail... tail) {
  return exchange<Count>(Which, {Blocks::Kind::same, out, Numbers::all(out_count), &out_type},
                         {Blocks::Kind::uneven, in, Numbers(in_counts), &in_type, Numbers(in_offsets)},
                         {tail...}, [&](const void* from, const Count* outs, void* to, const Count* ins) {
                           return (native.*Call)(from, *outs, out_type, to, ins, in_offsets, in_type,
                                                 tail...);
                         });
}

template <auto Call, class Count, class Offset, class... Tail>
int uneven_out(const void* out, const Count* out_counts, const Offset* out_offsets, MPI_Datatype out_type,
               void* in, Count in_count, MPI_Datatype in_type, Tail... tail) {
  return exchange<Count>(
      Collective::scatter, {Blocks::Kind::uneven, out, Numbers(out_counts), &out_type, Numbers(out_offsets)},
      {Blocks::Kind::same, in, Numbers::all(in_count), &in_type}, {tail...},
      [&](const void* from, const Count* outs, void* to, const Count* ins) {
        return (native.*Call)(from, outs, out_offsets, out_type, to, *ins, in_type, tail...);
      });
}

template <class Count, class Offset, class Types>
Blocks uneven_blocks(const void* address, const Count* counts, const Offset* offsets, const Types& types) {
  if constexpr (std::is_same_v<Types, MPI_Datatype>) {
    return {Blocks::Kind::uneven, address, Numbers(counts), &types, Numbers(offsets)};
  } else {
    return {Blocks::Kind::typed, address, Numbers(counts), types, Numbers(offsets)};
  }
}

template <auto Call, Collective Which, class Count, class Offset, class Types, class... Tail>
int uneven(const void* out, const Count* out_counts, const Offset* out_offsets, Types out_types, void* in,
           const Count* in_counts, const Offset* in_offsets, Types in_types, Tail... tail) {
  return exchange<Count>(Which, uneven_blocks(out, out_counts, out_offsets, out_types),
                         uneven_blocks(in, in_counts, in_offsets, in_types), {tail...},
                         [&](const void* from, const Count* outs, void* to, const Count* ins) {
                           return (native.*Call)(from, outs, out_offsets, out_types, to, ins, in_offsets,
                                                 in_types, tail...);
                         });
}

}  // namespace

int Barrier(MPI_Comm comm) {
  if (!p2p::any_active()) return native.Barrier(comm);
  return with_lock(comm, [=] { return collectives::call_natively([=] { return native.Barrier(comm); }); });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COMPMPI_DEFINE(name, wrapper, ...)                                         \
  signature::name* const name = wrapper<&Native::name __VA_OPT__(, ) __VA_ARGS__>; \
  signature::name##_c* const name##_c = wrapper<&Native::name##_c __VA_OPT__(, ) __VA_ARGS__>
#define COMPMPI_DEFINE_BOTH(name, immediate, ...) \
  COMPMPI_DEFINE(name, __VA_ARGS__);              \
  COMPMPI_DEFINE(immediate, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

COMPMPI_DEFINE(Bcast, bcast);
COMPMPI_DEFINE(Allreduce, reduction, Collective::allreduce);
COMPMPI_DEFINE(Reduce, reduction, Collective::reduce);
COMPMPI_DEFINE(Reduce_scatter, reduction, Collective::reduce_scatter);
COMPMPI_DEFINE(Reduce_scatter_block, reduction, Collective::reduce_scatter);
COMPMPI_DEFINE_BOTH(Allgather, Iallgather, even, Collective::allgather, Blocks::Kind::same);
COMPMPI_DEFINE_BOTH(Allgatherv, Iallgatherv, uneven_in, Collective::allgather);
COMPMPI_DEFINE_BOTH(Alltoall, Ialltoall, even, Collective::alltoall, Blocks::Kind::even);
COMPMPI_DEFINE_BOTH(Alltoallv, Ialltoallv, uneven, Collective::alltoall);
COMPMPI_DEFINE_BOTH(Alltoallw, Ialltoallw, uneven, Collective::alltoall);
COMPMPI_DEFINE_BOTH(Gather, Igather, even, Collective::gather, Blocks::Kind::same);
COMPMPI_DEFINE_BOTH(Gatherv, Igatherv, uneven_in, Collective::gather);
COMPMPI_DEFINE_BOTH(Scatter, Iscatter, even, Collective::scatter, Blocks::Kind::even);
COMPMPI_DEFINE_BOTH(Scatterv, Iscatterv, uneven_out);
COMPMPI_DEFINE_BOTH(Neighbor_allgather, Ineighbor_allgather, even, Collective::neighbor, Blocks::Kind::same);
COMPMPI_DEFINE_BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, uneven_in, Collective::neighbor);
COMPMPI_DEFINE_BOTH(Neighbor_alltoall, Ineighbor_alltoall, even, Collective::neighbor, Blocks::Kind::even);
COMPMPI_DEFINE_BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, uneven, Collective::neighbor);
COMPMPI_DEFINE_BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, uneven, Collective::neighbor);

}  // namespace compmpi::api
