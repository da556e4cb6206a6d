#include "tools/job/player.hpp"

namespace compmpi::tools {
namespace {

using policy::Collective;

// A collective's blocking form, or the nonblocking one that follows it in the list of calls.
struct Form {
  const Event& event;
  Pending& pending;
  MPI_Comm comm;

  bool is(Call blocking) const {
    return event.call == blocking || event.call == Call(static_cast<int>(blocking) + 1);
  }

  template <class Blocking, class Immediate, class... Arguments>
  void run(Blocking* blocking, Immediate* immediate, Arguments... arguments) const {
    event.find(Key::request) ? immediate(arguments..., comm, pending.add()) : blocking(arguments..., comm);
  }
};

// Blocks that lie end to end.
struct Blocks {
  Blocks(const std::vector<std::int64_t>& sizes, const Items& items, Pending& pending) {
    std::vector<int> all_counts;
    std::vector<int> all_offsets;
    for (const std::int64_t size : sizes) {
      all_counts.push_back(items.count_of(size));
      all_offsets.push_back(items.count_of(static_cast<std::int64_t>(bytes)));
      bytes += size;
    }
    each = all_counts.empty() ? 0 : all_counts[0];
    counts = pending.arrays.emplace_back(std::move(all_counts)).data();
    offsets = pending.arrays.emplace_back(std::move(all_offsets)).data();
  }

  std::size_t bytes = 0;
  int each;
  const int* counts;
  const int* offsets;
};

// One for each rank; zeros if the event has none.
std::vector<std::int64_t> sizes_in(const Event& event, Key key, MPI_Comm comm) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  std::vector<std::int64_t> sizes = event.list(key, ranks);
  sizes.resize(ranks);
  return sizes;
}

}  // namespace

void Player::run_collective(const Event& event, Pending& pending) {
  MPI_Comm comm = communicator_of(event).handle;
  const Form form{event, pending, comm};
  if (form.is(Call::Barrier)) return form.run(MPI_Barrier, MPI_Ibarrier);
  const Items items(event);
  std::byte* in = pending.room(items.bytes);
  if (form.is(Call::Bcast)) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const int root = field(event, Key::root);
    if (rank == root) in = const_cast<std::byte*>(filler(Collective::bcast, items, items.bytes));
    return form.run(MPI_Bcast, MPI_Ibcast, in, items.count, items.type, root);
  }
  MPI_Op op = width_of(items.element) >= 4 ? MPI_SUM : MPI_BXOR;
  const auto out = [&](Collective collective) { return filler(collective, items, items.bytes); };
  if (form.is(Call::Reduce))
    return form.run(MPI_Reduce, MPI_Ireduce, out(Collective::reduce), in, items.count, items.type, op,
                    field(event, Key::root));
  if (form.is(Call::Allreduce))
    return form.run(MPI_Allreduce, MPI_Iallreduce, out(Collective::allreduce), in, items.count, items.type,
                    op);
  if (form.is(Call::Scan))
    return form.run(MPI_Scan, MPI_Iscan, out(Collective::reduce), in, items.count, items.type, op);
  if (form.is(Call::Exscan))
    return form.run(MPI_Exscan, MPI_Iexscan, out(Collective::reduce), in, items.count, items.type, op);
  std::vector<std::int64_t> sizes = sizes_in(event, Key::receives, comm);
  if (form.is(Call::Reduce_scatter_block)) std::ranges::fill(sizes, static_cast<std::int64_t>(items.bytes));
  const Blocks blocks(sizes, items, pending);
  Items whole = items;
  whole.bytes = blocks.bytes;
  form.run(MPI_Reduce_scatter, MPI_Ireduce_scatter, filler(Collective::reduce_scatter, whole, whole.bytes),
           in, blocks.counts, items.type, op);
}

void Player::move_blocks(const Event& event, Pending& pending) {
  MPI_Comm comm = communicator_of(event).handle;
  const Form form{event, pending, comm};
  const std::vector<std::int64_t> sends = sizes_in(event, Key::sends, comm);
  const std::vector<std::int64_t> receives = sizes_in(event, Key::receives, comm);
  std::int64_t all_bytes = event.find(Key::bytes).value_or(0);
  for (std::size_t i = 0; i < sends.size(); ++i) all_bytes |= sends[i] | receives[i];
  const Items own(event, all_bytes);
  const Blocks out(sends, own, pending);
  const Blocks in(receives, own, pending);
  Items typical = own;
  typical.bytes = std::max<std::size_t>(own.bytes, std::ranges::max(sends));
  const Collective collective = event.call >= Call::Scatter    ? Collective::scatter
                                : event.call >= Call::Gather   ? Collective::gather
                                : event.call >= Call::Alltoall ? Collective::alltoall
                                                               : Collective::allgather;
  const std::byte* from = filler(collective, typical, std::max(own.bytes, out.bytes));
  std::byte* to = pending.room(std::max(own.bytes, in.bytes));
  MPI_Datatype type = own.type;
  if (form.is(Call::Allgather))
    return form.run(MPI_Allgather, MPI_Iallgather, from, own.count, type, to, in.each, type);
  if (form.is(Call::Allgatherv))
    return form.run(MPI_Allgatherv, MPI_Iallgatherv, from, own.count, type, to, in.counts, in.offsets, type);
  if (form.is(Call::Alltoall))
    return form.run(MPI_Alltoall, MPI_Ialltoall, from, out.each, type, to, in.each, type);
  if (collective == Collective::alltoall)
    return form.run(MPI_Alltoallv, MPI_Ialltoallv, from, out.counts, out.offsets, type, to, in.counts,
                    in.offsets, type);
  const int root = field(event, Key::root);
  if (form.is(Call::Gather))
    return form.run(MPI_Gather, MPI_Igather, from, own.count, type, to, in.each, type, root);
  if (form.is(Call::Gatherv))
    return form.run(MPI_Gatherv, MPI_Igatherv, from, own.count, type, to, in.counts, in.offsets, type, root);
  if (form.is(Call::Scatter))
    return form.run(MPI_Scatter, MPI_Iscatter, from, out.each, type, to, own.count, type, root);
  form.run(MPI_Scatterv, MPI_Iscatterv, from, out.counts, out.offsets, type, to, own.count, type, root);
}

// The replayed communicator has no topology. Where a neighbour is listed twice, either block may come first.
void Player::meet_neighbours(const Event& event, Pending& pending) {
  constexpr int tag = 32767;
  MPI_Comm comm = communicator_of(event).handle;
  std::map<int, std::int64_t> largest;
  const std::vector<Event> sources = event.parts({Key::from});
  for (const Event& source : sources) {
    std::int64_t& bytes = largest[field(source, Key::from)];
    bytes = std::max(bytes, source.find(Key::bytes).value_or(0));
  }
  for (const Event& source : sources) {
    const int from = field(source, Key::from);
    const Items items(source, largest[from]);
    MPI_Irecv(pending.room(largest[from]), items.count_of(largest[from]), items.type, rank_in(event, from),
              tag, comm, pending.add());
  }
  for (const Event& target : event.parts({Key::to})) {
    const Items items(target);
    MPI_Isend(filler(Collective::neighbor, items, items.bytes), items.count, items.type,
              rank_in(event, field(target, Key::to)), tag, comm, pending.add());
  }
}

}  // namespace compmpi::tools
