#include "shim/transfer/gpus.hpp"

#include <cstdio>
#include <filesystem>

#include "gpu/loading.hpp"
#include "shim/mpi/datatypes.hpp"
#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"

namespace compmpi::transfer {
namespace {

constexpr std::array vendors = {mpi::Vendor::cuda, mpi::Vendor::hip};

BufferPool::Supplier supplier_of(gpu::Device& device, gpu::Memory memory) {
  return {[&device, memory](std::size_t bytes) { return device.allocate(memory, bytes); },
          [&device, memory](std::byte* address) { device.release(memory, address); }};
}

std::filesystem::path own_directory() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&own_directory), &self);
  return std::filesystem::path(self.dli_fname).parent_path();
}

}  // namespace

Gpu::Gpu(gpu::Device& device, bool aware, const policy::Settings& settings)
    : mpi_is_aware(aware),
      streams(std::min<std::size_t>(settings.mvapich.streams, 32)),
      memory(supplier_of(device, gpu::Memory::device)),
      pinned(supplier_of(device, gpu::Memory::pinned)),
      device_(device) {
  memory.keep_at_most(settings.memory / 2);
  pinned.keep_at_most(settings.memory / 2);
}

Gpu::Lease::Lease(Gpu& gpu) : gpu_(gpu) {
  if (gpu.idle_queues_.empty()) gpu.idle_queues_.push_back(gpu.device_.open_queue());
  queue_ = gpu.idle_queues_.back();
  gpu.idle_queues_.pop_back();
}

Gpu::Lease::~Lease() {
  if (queue_ == nullptr) return;
  queue_->finish();
  gpu_.idle_queues_.push_back(queue_);
}

int Gpu::Lease::finish() const {
  const gpu::Error error = queue_->finish();
  return error == nullptr
             ? MPI_SUCCESS
             : mpi::error_saying(std::string("compmpi: the GPU runtime failed: ") + error, mpi::Keep::text);
}

Buffer Gpu::take(std::size_t bytes) {
  Buffer buffer = memory.try_take(bytes);
  return buffer ? std::move(buffer) : pinned.take(bytes);
}

int Gpu::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  const Lease queue(*this);
  queue->copy(to, from, bytes);
  return queue.finish();
}

Gpus::Gpus(const policy::Settings& settings) : settings_(settings) {
  for (const mpi::Vendor vendor : vendors) {
    const auto index = static_cast<std::size_t>(vendor);
    std::string path = own_directory() / ("gpu-" + std::string(mpi::plugin_names[index]) + ".so");
    if (vendor == mpi::Vendor::cuda && !settings.gpu_plugin.empty()) path = settings.gpu_plugin;
    std::error_code ignored;
    if (!settings.enable || !std::filesystem::exists(path, ignored)) continue;
    plugins_[index] = {path, mpi::is_gpu_aware(vendor)};
    if (!plugins_[index].mpi_is_aware) staged_ |= bit_of(vendor);
  }
}

gpu::Runtime* Gpus::runtime_of(mpi::Vendor vendor) {
  Plugin& plugin = plugins_[static_cast<std::size_t>(vendor)];
  if ((mpi::gpu_runtimes & bit_of(vendor)) == 0 || plugin.path.empty() || std::exchange(plugin.tried, true))
    return plugin.runtime;
  plugin.runtime = gpu::load_plugin(plugin.path);
  if (plugin.runtime == nullptr)
    std::fprintf(stderr, "compmpi: warning: device buffers are left to the MPI library: %s\n", dlerror());
  return plugin.runtime;
}

Gpu* Gpus::find(const void* address, MPI_Count count, MPI_Datatype type) {
  if (address == MPI_IN_PLACE || mpi::message_bytes(count, type) == 0) return nullptr;
  const std::byte* first = mpi::offset_by(address, mpi::layout_of(type).first_byte);
  for (const mpi::Vendor vendor : vendors) {
    gpu::Runtime* runtime = runtime_of(vendor);
    gpu::Device* device = runtime != nullptr ? runtime->device_of(first) : nullptr;
    if (device == nullptr) continue;
    const bool aware = plugins_[static_cast<std::size_t>(vendor)].mpi_is_aware;
    return &gpus_.try_emplace(device, *device, aware, settings_).first->second;
  }
  return nullptr;
}

bool Gpus::are_opaque() {
  unsigned unknown = mpi::look_for_gpu_runtimes();
  if (unknown == 0) return false;
  if (runtime_of(mpi::Vendor::cuda) != nullptr) unknown &= ~bit_of(mpi::Vendor::cuda);
  if (runtime_of(mpi::Vendor::hip) != nullptr)
    unknown &= ~(bit_of(mpi::Vendor::hip) | bit_of(mpi::Vendor::hsa));
  return unknown != 0;
}

void Gpus::close() {
  for (auto& [device, gpu] : gpus_) {
    gpu.memory.keep_at_most(0);
    gpu.pinned.keep_at_most(0);
  }
}

}  // namespace compmpi::transfer
