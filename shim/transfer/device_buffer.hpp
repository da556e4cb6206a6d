#pragma once

#include "shim/mpi/datatypes.hpp"
#include "shim/transfer/gpus.hpp"
#include "shim/transfer/type_runs.hpp"

namespace compmpi::transfer {

// The program's buffer on a device, as packed bytes. A derived datatype's are gathered, or scattered, there.
class DeviceBuffer {
 public:
  DeviceBuffer(Gpu& gpu, const mpi::UserBuffer& buffer);

  Gpu& gpu() const { return gpu_; }

  // Where the packed bytes lie, or are to be put; nothing if memory has run out.
  OnDevice packed();

  // From the program's buffer to packed(), the first time; and back.
  int gather();
  int scatter(std::size_t offset, std::size_t bytes);

  // These work with no memory to spare, too. The other end may also be on this device.
  int download(std::size_t offset, MutableBytes host);
  int upload(std::size_t offset, Bytes host);

 private:
  int move(std::size_t offset, std::size_t bytes, bool gathers);
  template <class Copy>
  int copy_runs(std::size_t offset, std::size_t bytes, Copy copy);

  Gpu& gpu_;
  mpi::UserBuffer buffer_;
  std::shared_ptr<const TypeRuns> runs_;  // null if the buffer is dense
  Buffer copy_;                           // the packed bytes, and then the runs
  bool gathered_ = false;
};

}  // namespace compmpi::transfer
