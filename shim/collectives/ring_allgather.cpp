#include "shim/collectives/ring_allgather.hpp"

#include "shim/collectives/pipeline.hpp"
#include "shim/collectives/plans/algorithms.hpp"
#include "shim/mpi/gpu_runtime.hpp"

namespace compmpi::collectives {

int allgather_in_ring(Team& team, const Block& own, const Blocks& all) {
  const Contiguous contribution(own);
  if (const int error = contribution.load(); error != MPI_SUCCESS) return error;

  const mpi::Layout layout = mpi::layout_of(all.type_of(0));
  const bool direct = layout.dense(2) && !mpi::gpu_runtime_loaded();
  std::vector<Span> spans;
  std::size_t bytes = 0;
  for (int rank = 0; rank < team.size(); ++rank) {
    spans.push_back(
        {direct ? all.offset_of(rank) : static_cast<MPI_Count>(bytes), all.counts[rank] * layout.size});
    bytes += spans.back().bytes;
  }
  const transfer::Buffer packed = direct ? transfer::Buffer() : engine->channel.pool.take(bytes);

  const Placement& placement = *team.placement_for(Collective::allgather);
  Work work{Collective::allgather, placement, contribution.data(),
            direct ? transfer::offset_by(all.address, layout.first_byte) : packed.get(),
            contribution.element()};
  if (own.bytes() != spans[team.rank()].bytes) return MPI_ERR_TRUNCATE;
  work.range = range_for(work.collective, work.element, {work.own, own.bytes()});
  int error = run_pipeline(team, ring_allgather(placement, team.rank(), spans), work);
  for (int rank = 0; !direct && error == MPI_SUCCESS && rank < team.size(); ++rank) {
    error = transfer::Packer(engine->channel, UserBlock(all[rank]).buffer())
                .unpack(0, {packed.get() + spans[rank].offset, spans[rank].bytes});
  }
  return error;
}

}  // namespace compmpi::collectives
