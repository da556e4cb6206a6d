#include <array>

#include "tests/random/program.hpp"

namespace compmpi::test {

void Program::move_collectively() {
  const auto [comm, rank, ranks] = draw_comm();
  const Element element = draw_element();
  const int most = draw_items(element) / (ranks > 8 ? 8 : 1);
  const int root = dice_.below(ranks);
  const int call = dice_.below(9);
  const bool blocks = !dice_.one_in(3);
  const bool in_place = dice_.one_in(4) && (call == 1 || call == 2);
  const std::uint64_t seed = dice_.next();
  const auto items_between = [&](int from, int to) {
    Dice dice(hash_of(seed, from, to));
    return dice.one_in(2) ? most : dice.below(most + 1);
  };

  // Open MPI 4.1 itself can hang if the ranks' datatypes differ in size.
  const bool derived = dice_.one_in(2);
  const Shape out(element, own_, derived);
  const Shape in(element, own_, derived);
  // One allocation for both, as one request owns them.
  const std::size_t in_bytes = in.item_bytes * most * ranks;
  Transfer& transfer = filled_transfer(element, in_bytes + out.item_bytes * most * ranks);
  std::byte* into = transfer.data.data();
  const void* from = in_place ? MPI_IN_PLACE : into + in_bytes;
  transfer.numbers.resize(4 * static_cast<std::size_t>(ranks));
  int* out_counts = transfer.numbers.data();
  int* out_starts = out_counts + ranks;
  int* in_counts = out_starts + ranks;
  int* in_starts = in_counts + ranks;
  for (int peer = 0; peer < ranks; ++peer) {
    out_counts[peer] = items_between(rank, peer) * out.per_item;
    in_counts[peer] = items_between(peer, call == 8 ? rank : root) * in.per_item;
    out_starts[peer] = (ranks - 1 - peer) * most * out.per_item;
    in_starts[peer] = peer * most * in.per_item;
  }
  const int out_count = most * out.per_item;
  const int in_count = most * in.per_item;
  const auto either = [&, comm = comm](auto* blocking, auto* immediate, auto... arguments) {
    blocks ? blocking(arguments..., comm) : immediate(arguments..., comm, &transfer.request);
  };
  if (call == 0) either(MPI_Bcast, MPI_Ibcast, into, in_count, in.type, root);
  if (call == 1) either(MPI_Allgather, MPI_Iallgather, from, out_count, out.type, into, in_count, in.type);
  if (call == 2) either(MPI_Alltoall, MPI_Ialltoall, from, out_count, out.type, into, in_count, in.type);
  if (call == 3) either(MPI_Gather, MPI_Igather, from, out_count, out.type, into, in_count, in.type, root);
  if (call == 4) either(MPI_Scatter, MPI_Iscatter, from, out_count, out.type, into, in_count, in.type, root);
  if (call == 5)
    either(MPI_Allgatherv, MPI_Iallgatherv, from, out_counts[root], out.type, into, in_counts, in_starts,
           in.type);
  if (call == 6)
    either(MPI_Gatherv, MPI_Igatherv, from, out_counts[root], out.type, into, in_counts, in_starts, in.type,
           root);
  if (call == 7) {
    either(MPI_Scatterv, MPI_Iscatterv, from, out_counts, out_starts, out.type, into,
           items_between(root, rank) * in.per_item, in.type, root);
  }
  if (call == 8)
    either(MPI_Alltoallv, MPI_Ialltoallv, from, out_counts, out_starts, out.type, into, in_counts, in_starts,
           in.type);
  if (blocks) finish(transfer, nullptr);
}

void Program::reduce() {
  const auto [comm, rank, ranks] = draw_comm();
  const Element element = draw_element();
  const int each = 4 * draw_items(element) / ranks;
  const int count = each * ranks;
  const int root = dice_.below(ranks);
  const int call = dice_.below(4);
  // Which of two NaNs comes out depends on timing in some libraries, and some saturate or compare as signed.
  MPI_Op op = std::array{MPI_BXOR, MPI_BOR, MPI_SUM}[dice_.below(element.bytes > 1 ? 3 : 2)];
  MPI_Datatype type = !element.is_float ? element.type : element.bytes == 4 ? MPI_UNSIGNED : MPI_UINT64_T;
  const bool in_place = dice_.one_in(3) && call == 0;
  const std::size_t bytes = static_cast<std::size_t>(count) * element.bytes;
  Transfer& transfer = filled_transfer(element, 2 * bytes);
  std::byte* into = transfer.data.data();
  const void* from = in_place ? MPI_IN_PLACE : into + bytes;
  if (call == 0) MPI_Allreduce(from, into, count, type, op, comm);
  if (call == 1) MPI_Reduce(from, rank == root ? into : nullptr, count, type, op, root, comm);
  if (call == 2) MPI_Reduce_scatter_block(from, into, each, type, op, comm);
  if (call == 3) MPI_Barrier(comm);
  finish(transfer, nullptr);
}

}  // namespace compmpi::test
