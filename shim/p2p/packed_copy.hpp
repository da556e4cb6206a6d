#pragma once

#include "shim/mpi/sizes.hpp"
#include "shim/p2p/send.hpp"
#include "shim/transfer/packed.hpp"

namespace compmpi::p2p {

// The same send, from a copy in host memory.
class PackedCopy {
 public:
  explicit PackedCopy(const SendCall& original)
      : bytes_(mpi::IntCount::of_bytes(mpi::message_bytes(original.count, original.type))), call_(original) {
    const transfer::UserBuffer buffer = buffer_of(original);
    const transfer::Packer packer(engine->channel, buffer);
    memory_ = packer.take_staging(buffer.bytes());
    error_ = packer.pack(0, {memory_.get(), buffer.bytes()});
    call_.buffer = memory_.get();
    call_.count = bytes_.count();
    call_.type = bytes_.type();
    call_.packed_from = buffer.layout.element;
  }

  const SendCall& call() const { return call_; }
  int error() const { return error_; }  // not raised

 private:
  mpi::IntCount bytes_;
  SendCall call_;
  transfer::Buffer memory_;
  int error_;
};

}  // namespace compmpi::p2p
