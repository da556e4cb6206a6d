#include "shim/transfer/packed.hpp"

#include <climits>

#include "shim/mpi/sizes.hpp"

namespace compmpi::transfer {
namespace {

// Makes `buffer` at least `bytes` long, with `kept` at its front.
void restage(const Packer& packer, Buffer& buffer, std::size_t bytes, Bytes kept) {
  Buffer larger = capacity_of(buffer) < bytes ? packer.take_staging(bytes) : Buffer();
  std::byte* front = larger ? larger.get() : buffer.get();
  if (!kept.empty() && kept.data() != front) std::memmove(front, kept.data(), kept.size());
  if (larger) buffer = std::move(larger);
}

}  // namespace

Packer::Packer(Channel& channel, const UserBuffer& buffer) : channel_(channel), buffer_(buffer) {
  opaque_ = channel.gpus.are_opaque();
  if (Gpu* gpu = channel.gpus.of(buffer.address, buffer.count, buffer.type)) {
    device_ = std::make_unique<DeviceBuffer>(*gpu, buffer);
  } else if (buffer.layout.dense(buffer.count) && !opaque_) {
    direct_ = mpi::offset_by(buffer.address, buffer.layout.first_byte);
  }
}

void* Packer::item_at(std::size_t offset) const {
  return mpi::offset_by(buffer_.address,
                        static_cast<MPI_Count>(offset / item_bytes()) * buffer_.layout.extent);
}

// Where it does not, a message to ourselves does the same job, a little more slowly.
bool Packer::suits_mpi_pack(const void* item, std::size_t bytes) const {
  return item != nullptr && bytes <= INT_MAX && bytes % item_bytes() == 0 && !opaque_;
}

int Packer::pack(std::size_t offset, MutableBytes packed) const {
  const Job& job = channel_.job;
  if (device_) return device_->download(offset, packed);
  if (direct_ != nullptr) {
    std::memcpy(packed.data(), direct_ + offset, packed.size());
    return MPI_SUCCESS;
  }
  const void* item = item_at(offset);
  const auto items = static_cast<int>(packed.size() / item_bytes());
  int position = 0;
  if (suits_mpi_pack(item, packed.size())) {
    return PMPI_Pack(item, items, buffer_.type, packed.data(), static_cast<int>(packed.size()), &position,
                     job.side);
  }
  const auto bytes = mpi::IntCount::of_bytes(packed.size());
  return native.Sendrecv(item, items, buffer_.type, job.rank, self_tag, packed.data(), bytes.count(),
                         bytes.type(), job.rank, self_tag, job.side, MPI_STATUS_IGNORE);
}

int Packer::unpack(std::size_t offset, Bytes packed) const {
  const Job& job = channel_.job;
  if (direct_ != nullptr || packed.empty()) {
    std::ranges::copy(packed, direct_ + (packed.empty() ? 0 : offset));
    return MPI_SUCCESS;
  }
  if (device_) return device_->upload(offset, packed);
  void* item = item_at(offset);
  const auto items = static_cast<int>(divide_up(packed.size(), item_bytes()));
  int position = 0;
  if (suits_mpi_pack(item, packed.size())) {
    return PMPI_Unpack(packed.data(), static_cast<int>(packed.size()), &position, item, items, buffer_.type,
                       job.side);
  }
  const auto bytes = mpi::IntCount::of_bytes(packed.size());
  return native.Sendrecv(packed.data(), bytes.count(), bytes.type(), job.rank, self_tag, item, items,
                         buffer_.type, job.rank, self_tag, job.side, MPI_STATUS_IGNORE);
}

Bytes PackedReader::read(std::size_t offset, std::size_t bytes) {
  if (packer_.direct() != nullptr) return {packer_.direct() + offset, bytes};
  if (offset < staged_from_ || offset + bytes > staged_to_) {
    const bool overlaps = offset >= staged_from_ && offset < staged_to_;
    const std::size_t from = overlaps ? offset : offset - offset % packer_.item_bytes();
    const std::size_t to = round_up(offset + bytes, packer_.item_bytes());
    const Bytes kept = overlaps ? Bytes(staging_.get() + (from - staged_from_), staged_to_ - from) : Bytes();
    restage(packer_, staging_, to - from, kept);
    note(packer_.pack(from + kept.size(), MutableBytes(staging_.get(), to - from).subspan(kept.size())));
    staged_from_ = from;
    staged_to_ = to;
  }
  return {staging_.get() + (offset - staged_from_), bytes};
}

OnDevice PackedReader::on_device() {
  const OnDevice packed = packer_.device() != nullptr ? packer_.device()->packed() : OnDevice();
  if (packed) note(packer_.device()->gather());
  return packed;
}

PackedWriter::PackedWriter(Channel& channel, const UserBuffer& buffer, std::size_t message_bytes)
    : packer_(channel, buffer), end_(std::min(message_bytes, buffer.bytes())) {}

MutableBytes PackedWriter::prepare(std::size_t bytes) {
  if (goes_direct(bytes)) return {packer_.direct() + position_, bytes};
  const std::size_t incomplete_item = packer_.direct() != nullptr ? 0 : std::min(packer_.item_bytes(), end_);
  restage(packer_, staging_, incomplete_item + bytes, {staging_.get(), staged_});
  return {staging_.get() + staged_, bytes};
}

int PackedWriter::commit(std::size_t bytes) {
  const bool in_place = goes_direct(bytes);
  const std::size_t wanted = std::min(bytes, end_ - position_);
  const std::size_t from = position_ - staged_;
  position_ += wanted;
  if (in_place) return MPI_SUCCESS;
  const Bytes staged(staging_.get(), position_ - from);
  staged_ = position_ == end_ || packer_.direct() != nullptr ? 0 : staged.size() % packer_.item_bytes();
  const int error = packer_.unpack(from, staged.first(staged.size() - staged_));
  restage(packer_, staging_, staged_, staged.last(staged_));
  return error;
}

}  // namespace compmpi::transfer
