// The program's buffer as the run of packed bytes that travels.
#pragma once

#include "policy/sampler.hpp"
#include "shim/mpi/datatypes.hpp"
#include "shim/transfer/channel.hpp"

namespace compmpi::transfer {

// Through integers, as the address may be MPI_BOTTOM.
inline std::byte* offset_by(const void* address, MPI_Count bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

struct UserBuffer {
  void* address;
  int count;
  MPI_Datatype type;
  mpi::Layout layout;

  std::size_t bytes() const { return layout.size * static_cast<std::size_t>(count); }
};

// Copies between a UserBuffer and packed bytes.
class Packer {
 public:
  Packer(Channel& channel, const UserBuffer& buffer);

  // The packed bytes, if the buffer is just that and we may touch it; else null.
  std::byte* direct() const { return direct_; }
  std::size_t item_bytes() const { return buffer_.layout.size; }
  std::size_t capacity() const { return buffer_.bytes(); }
  Channel& channel() const { return channel_; }

  // Unless direct(), `offset` is that of an item, and only unpacking may end inside one.
  int pack(std::size_t offset, MutableBytes packed) const;
  int unpack(std::size_t offset, Bytes packed) const;

 private:
  void* item_at(std::size_t offset) const;
  bool suits_mpi_pack(const void* item, std::size_t bytes) const;

  Channel& channel_;
  UserBuffer buffer_;
  bool maybe_on_device_;
  std::byte* direct_ = nullptr;
};

class PackedReader final : public policy::Content {
 public:
  PackedReader(Channel& channel, const UserBuffer& buffer) : packer_(channel, buffer) {}

  Bytes read(std::size_t offset, std::size_t bytes) override;
  int error() const { return error_; }

 private:
  Packer packer_;
  Buffer staging_;
  std::size_t staged_from_ = 0;
  std::size_t staged_to_ = 0;
  int error_ = MPI_SUCCESS;
};

// Takes a message front to back, and drops what the buffer has no room for.
class PackedWriter {
 public:
  PackedWriter(Channel& channel, const UserBuffer& buffer, std::size_t message_bytes);

  // Where the next bytes go; commit() then hands them over.
  MutableBytes prepare(std::size_t bytes);
  int commit(std::size_t bytes);

 private:
  bool goes_direct(std::size_t bytes) const {
    return packer_.direct() != nullptr && position_ + bytes <= end_;
  }

  Packer packer_;
  std::size_t end_;
  std::size_t position_ = 0;
  Buffer staging_;
  std::size_t staged_ = 0;  // the bytes before position_ of an item that is not complete yet
};

}  // namespace compmpi::transfer
