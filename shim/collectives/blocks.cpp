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

transfer::Gpu* Block::gpu() const { return engine->channel.gpus.of(address, count, type); }

int copy(const Block& from, const Block& to) {
  if (from.bytes() > to.bytes()) return MPI_ERR_TRUNCATE;
  const UserBlock origin(from);
  const UserBlock target(to);
  transfer::PackedReader source(engine->channel, origin.buffer());
  const transfer::Packer destination(engine->channel, target.buffer());
  // Where it can, a copy goes straight to its place.
  const transfer::OnDevice on_device =
      destination.device() != nullptr ? source.on_device() : transfer::OnDevice();
  if (!on_device && source.gpu() != nullptr && destination.direct() != nullptr)
    return transfer::Packer(engine->channel, origin.buffer()).pack(0, {destination.direct(), from.bytes()});
  const Bytes packed = on_device && on_device.gpu == destination.gpu() ? Bytes(on_device.data, from.bytes())
                                                                       : source.read(0, from.bytes());
  if (source.error() != MPI_SUCCESS || packed.data() == destination.direct()) return source.error();
  return destination.unpack(0, packed);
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
    const void* start = kind == Kind::typed ? mpi::offset_by(address, displacements[i]) : address;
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
  return {mpi::offset_by(address, offset_of(index)), counts[index], type_of(index)};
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

Contiguous::Contiguous(const Block& block, const Space& space)
    : block_(block), space_(space), packer_(engine->channel, block_.buffer()), in_place_(packer_.direct()) {
  if (space.gpu() != nullptr && packer_.device() != nullptr) {
    const transfer::OnDevice packed = packer_.device()->packed();
    in_place_ = packed.suits(element()) ? packed.data : nullptr;
  }
  if (in_place_ == nullptr) detach();
}

void Contiguous::detach() {
  if (!copy_ && packer_.capacity() > 0) copy_ = space_.take(packer_.capacity());
}

int Contiguous::load() const {
  if (copy_) return packer_.pack(0, {copy_.get(), packer_.capacity()});
  return packer_.device() != nullptr ? packer_.device()->gather() : MPI_SUCCESS;
}

int Contiguous::store() const {
  if (copy_) return packer_.unpack(0, {copy_.get(), packer_.capacity()});
  return packer_.device() != nullptr ? packer_.device()->scatter(0, packer_.capacity()) : MPI_SUCCESS;
}

}  // namespace compmpi::collectives
