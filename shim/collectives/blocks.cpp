#include "shim/collectives/blocks.hpp"

#include "shim/p2p/engine.hpp"

namespace compmpi::collectives {

using p2p::engine;

// A send to nobody checks the arguments, and does nothing else.
bool Block::is_valid() const {
  if (count < 0 || type == MPI_DATATYPE_NULL || type == MPI_Datatype{} || address == MPI_IN_PLACE)
    return false;
  return native.Send(address, count > 0 ? 1 : 0, type, MPI_PROC_NULL, 0, engine->channel.job.side) ==
         MPI_SUCCESS;
}

int copy(const Block& from, const Block& to) {
  if (from.bytes() > to.bytes()) return MPI_ERR_TRUNCATE;
  const Contiguous source(from);
  const int error = source.load();
  const UserBlock target(to);
  const transfer::Packer destination(engine->channel, target.buffer());
  if (error != MPI_SUCCESS || source.data() == destination.direct()) return error;
  return destination.unpack(0, {source.data(), from.bytes()});
}

bool Blocks::has_arrays() const {
  return counts.data() != nullptr && types != nullptr &&
         (kind < Kind::uneven || displacements.data() != nullptr);
}

bool Blocks::are_valid(std::size_t blocks) const {
  bool checked = false;  // with a count above 0
  for (std::size_t i = 0; i < blocks; ++i) {
    if (counts[i] < 0) return false;
    const bool news = kind == Kind::typed ? counts[i] > 0 : i == 0 || (!checked && counts[i] > 0);
    if (!news) continue;
    // Absolute displacements go with MPI_BOTTOM.
    const void* start = kind == Kind::typed ? transfer::offset_by(address, displacements[i]) : address;
    if (!Block{const_cast<void*>(start), counts[i], type_of(i)}.is_valid()) return false;
    checked = counts[i] > 0;
  }
  return true;
}

MPI_Count Blocks::offset_of(std::size_t index) const {
  if (kind == Kind::same || kind == Kind::typed) return kind == Kind::same ? 0 : displacements[index];
  const MPI_Count items =
      kind == Kind::even ? static_cast<MPI_Count>(index) * counts[0] : displacements[index];
  return items * mpi::layout_of(types[0]).extent;
}

Block Blocks::operator[](std::size_t index) const {
  return {transfer::offset_by(address, offset_of(index)), counts[index], type_of(index)};
}

std::size_t Blocks::largest_bytes(std::size_t blocks) const {
  if (blocks == 0 || kind < Kind::uneven) return blocks == 0 ? 0 : bytes_of(0);
  MPI_Count largest = 0;  // in items, unless their types differ
  for (std::size_t i = 0; i < blocks; ++i)
    largest = std::max(largest, kind == Kind::typed ? static_cast<MPI_Count>(bytes_of(i)) : counts[i]);
  return kind == Kind::typed ? largest : mpi::message_bytes(largest, types[0]);
}

std::size_t Blocks::total_bytes(std::size_t blocks) const {
  if (blocks == 0) return 0;
  if (kind < Kind::uneven) return bytes_of(0) * (kind == Kind::same ? 1 : blocks);
  std::size_t total = 0;
  for (std::size_t i = 0; i < blocks; ++i) total += bytes_of(i);
  return total;
}

Contiguous::Contiguous(const Block& block) : block_(block), packer_(engine->channel, block_.buffer()) {
  if (packer_.direct() == nullptr) detach();
}

void Contiguous::detach() {
  if (!copy_ && packer_.capacity() > 0) copy_ = engine->channel.pool.take(packer_.capacity());
}

int Contiguous::load() const {
  return copy_ ? packer_.pack(0, {copy_.get(), packer_.capacity()}) : MPI_SUCCESS;
}

int Contiguous::store() const {
  return copy_ ? packer_.unpack(0, {copy_.get(), packer_.capacity()}) : MPI_SUCCESS;
}

}  // namespace compmpi::collectives
