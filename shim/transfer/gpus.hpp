// The devices that this rank's buffers lie on. Their work is done under the lock.
#pragma once

#include <map>
#include <utility>

#include "gpu/device.hpp"
#include "policy/settings.hpp"
#include "shim/mpi/gpu_runtime.hpp"
#include "shim/mpi/native.hpp"
#include "shim/transfer/buffer_pool.hpp"

namespace compmpi::transfer {

class Gpu {
 public:
  Gpu(gpu::Device& device, bool aware, const policy::Settings& settings);

  const bool mpi_is_aware;
  const std::size_t streams;  // that one transfer may keep busy
  BufferPool memory;
  BufferPool pinned;

  // The use of a stream. It must end before the buffers that its work touches.
  class Lease {
   public:
    explicit Lease(Gpu& gpu);
    Lease(Lease&& other) noexcept : gpu_(other.gpu_), queue_(std::exchange(other.queue_, nullptr)) {}
    ~Lease();

    gpu::Queue* operator->() const { return queue_; }
    int finish() const;  // returns an MPI error with the runtime's text

   private:
    Gpu& gpu_;
    gpu::Queue* queue_;
  };

  // Memory that kernels can use: the device's, or else pinned. Throws std::bad_alloc.
  Buffer take(std::size_t bytes);

  int copy(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  gpu::Device& device_;
  std::vector<gpu::Queue*> idle_queues_;
};

struct OnDevice {
  Gpu* gpu = nullptr;
  std::byte* data = nullptr;

  explicit operator bool() const { return data != nullptr; }
  bool suits(codecs::Element element) const {
    return reinterpret_cast<std::uintptr_t>(data) % width_of(element) == 0;
  }
};

class Gpus {
 public:
  explicit Gpus(const policy::Settings& settings);

  // Null for host memory. The arguments are a call's, and may be wrong.
  Gpu* of(const void* address, MPI_Count count, MPI_Datatype type) {
    return mpi::gpu_runtimes.load(std::memory_order_relaxed) == 0 ? nullptr : find(address, count, type);
  }

  // Whether the MPI library must be given a copy of that buffer instead.
  bool need_staging(const void* address, MPI_Count count, MPI_Datatype type) {
    const Gpu* gpu = may_need_staging() ? find(address, count, type) : nullptr;
    return gpu != nullptr && !gpu->mpi_is_aware;
  }
  bool may_need_staging() const { return (mpi::gpu_runtimes.load(std::memory_order_relaxed) & staged_) != 0; }

  // Whether any buffer might be device memory that we cannot recognise, and only the MPI library may touch.
  bool are_opaque();

  void close();

 private:
  struct Plugin {
    std::string path;
    bool mpi_is_aware = false;
    bool tried = false;
    gpu::Runtime* runtime = nullptr;
  };

  gpu::Runtime* runtime_of(mpi::Vendor vendor);
  Gpu* find(const void* address, MPI_Count count, MPI_Datatype type);

  const policy::Settings& settings_;
  std::array<Plugin, mpi::plugin_names.size()> plugins_;
  unsigned staged_ = 0;  // the vendors that have a plug-in, and that the MPI library does not know
  std::map<gpu::Device*, Gpu> gpus_;
};

}  // namespace compmpi::transfer
