#pragma once

#include <deque>

#include "shim/transfer/channel.hpp"
#include "shim/transfer/chunk.hpp"

namespace compmpi::transfer {

// Puts chunks into device memory, several at a time. What the kernels cannot decode, or have no memory for,
// is decoded on the host and copied up.
class DeviceDecoder {
 public:
  DeviceDecoder(Channel& channel, Gpu& gpu) : channel_(channel), gpu_(gpu) {}

  // `element` is that of the values at `raw`, and matters unless they are replaced.
  void start(const Chunk& chunk, bool bare, std::byte* raw, gpu::Combine how = gpu::Combine::replace,
             codecs::Element element = {});

  // Returns the first error of all that have been started.
  int finish();

 private:
  struct Busy {
    Chunk chunk;
    Buffer uploaded;
    Gpu::Lease queue;
  };

  bool start_kernel(const Chunk& chunk, std::byte* raw, gpu::Combine how, codecs::Element element);
  int decode_on_host(const Chunk& chunk, bool bare, std::byte* raw, gpu::Combine how,
                     codecs::Element element);
  void finish_oldest();
  void note(int error);

  Channel& channel_;
  Gpu& gpu_;
  std::deque<Busy> busy_;
  int error_ = MPI_SUCCESS;
};

}  // namespace compmpi::transfer
