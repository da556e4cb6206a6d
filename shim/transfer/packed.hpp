// The program's buffer as the run of packed bytes that travels.
#pragma once

#include "shim/mpi/datatypes.hpp"
#include "shim/transfer/channel.hpp"
#include "shim/transfer/device_buffer.hpp"
#include "shim/transfer/source.hpp"

namespace compmpi::transfer {

using mpi::UserBuffer;

// Copies between a UserBuffer and packed bytes.
class Packer {
 public:
  Packer(Channel& channel, const UserBuffer& buffer);

  // The packed bytes, if the buffer is just that and we may touch it; else null.
  std::byte* direct() const { return direct_; }
  DeviceBuffer* device() const { return device_.get(); }  // null for host memory
  Gpu* gpu() const { return device_ ? &device_->gpu() : nullptr; }
  Buffer take_staging(std::size_t bytes) const { return channel_.take_staging(gpu(), bytes); }
  std::size_t item_bytes() const { return device_ ? 1 : buffer_.layout.size; }
  std::size_t capacity() const { return buffer_.bytes(); }

  // Unless direct(), `offset` is that of an item, and only unpacking may end inside one.
  int pack(std::size_t offset, MutableBytes packed) const;
  int unpack(std::size_t offset, Bytes packed) const;

 private:
  void* item_at(std::size_t offset) const;
  bool suits_mpi_pack(const void* item, std::size_t bytes) const;

  Channel& channel_;
  UserBuffer buffer_;
  std::unique_ptr<DeviceBuffer> device_;
  bool opaque_ = false;
  std::byte* direct_ = nullptr;
};

class PackedReader final : public Source {
 public:
  PackedReader(Channel& channel, const UserBuffer& buffer) : packer_(channel, buffer) {}

  Bytes read(std::size_t offset, std::size_t bytes) override;
  OnDevice on_device() override;
  Gpu* gpu() const { return packer_.gpu(); }

 private:
  Packer packer_;
  Buffer staging_;
  std::size_t staged_from_ = 0;
  std::size_t staged_to_ = 0;
};

// Takes a message front to back, and drops what the buffer has no room for.
class PackedWriter {
 public:
  PackedWriter(Channel& channel, const UserBuffer& buffer, std::size_t message_bytes);

  // Where the next bytes go; commit() then hands them over.
  MutableBytes prepare(std::size_t bytes);
  int commit(std::size_t bytes);

  DeviceBuffer* device() const { return packer_.device(); }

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
