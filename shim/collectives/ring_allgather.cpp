#include "shim/collectives/ring_allgather.hpp"

#include "shim/collectives/pipeline.hpp"
#include "shim/collectives/plans/algorithms.hpp"

namespace compmpi::collectives {

int allgather_in_ring(Team& team, const Block& own, const Blocks& all) {
  if (own.bytes() != all.bytes_of(team.rank())) return MPI_ERR_TRUNCATE;
  int some_rank = 0;
  while (all.bytes_of(some_rank) == 0) ++some_rank;
  const Block some = all[some_rank];
  const bool together = own.bytes() == 0 || own.gpu() == some.gpu();
  const Space space(together ? some.gpu() : nullptr, all.total_bytes(team.size()), {});
  const Contiguous contribution(own, space);

  const mpi::Layout layout = mpi::layout_of(some.type);
  const bool direct = layout.dense(2) && space.gpu() == some.gpu() && !engine->channel.gpus.are_opaque();
  std::vector<Span> spans;
  std::size_t bytes = 0;
  for (int rank = 0; rank < team.size(); ++rank) {
    spans.push_back(
        {direct ? all.offset_of(rank) : static_cast<MPI_Count>(bytes), all.counts[rank] * layout.size});
    bytes += spans.back().bytes;
  }
  const transfer::Buffer packed = direct ? transfer::Buffer() : space.take(bytes);

  const Placement& placement = *team.placement_for(Collective::allgather);
  Work work{Collective::allgather,
            placement,
            space,
            contribution.data(),
            direct ? mpi::offset_by(all.address, layout.first_byte) : packed.get(),
            contribution.element()};
  work.note(contribution.load());
  find_rule(work, team, own.bytes());
  work.note(find_range(work, own.bytes()));
  int error = run_pipeline(team, ring_allgather(placement, team.rank(), spans), work);
  for (int rank = 0; !direct && error == MPI_SUCCESS && rank < team.size(); ++rank) {
    error = transfer::Packer(engine->channel, UserBlock(all[rank]).buffer())
                .unpack(0, {packed.get() + spans[rank].offset, spans[rank].bytes});
  }
  return error;
}

}  // namespace compmpi::collectives
