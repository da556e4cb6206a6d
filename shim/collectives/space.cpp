#include "shim/collectives/space.hpp"

#include "shim/collectives/operators.hpp"
#include "shim/p2p/engine.hpp"

namespace compmpi::collectives {
namespace {

using p2p::engine;
using transfer::Gpu;

std::optional<gpu::Combine> kernel_for(const Reduction& reduction) {
  if (reduction.op == MPI_SUM) return gpu::Combine::sum;
  if (!is_float(reduction.element) || (reduction.op != MPI_MIN && reduction.op != MPI_MAX)) return {};
  return reduction.op == MPI_MIN ? gpu::Combine::min : gpu::Combine::max;
}

template <class Enqueue>
int run_on(Gpu& gpu, Enqueue enqueue) {
  const Gpu::Lease queue(gpu);
  int error = MPI_SUCCESS;
  engine->channel.meter.time_device([&] {
    enqueue(queue);
    error = queue.finish();
  });
  return error;
}

}  // namespace

Space::Space(Gpu* gpu, std::size_t bytes, const std::optional<Reduction>& reduction) {
  if (gpu == nullptr || (reduction && !kernel_for(*reduction))) return;
  if (Gpu::Lease(*gpu)->prepare() && gpu->memory.try_take(std::min(bytes, 16 * MiB))) gpu_ = gpu;
}

transfer::Buffer Space::take(std::size_t bytes) const {
  return gpu_ != nullptr ? gpu_->take(bytes) : engine->channel.pool.take(bytes);
}

int Space::copy(std::byte* to, const std::byte* from, std::size_t bytes) const {
  if (gpu_ != nullptr) return gpu_->copy(to, from, bytes);
  std::memcpy(to, from, bytes);
  return MPI_SUCCESS;
}

int Space::combine(const Reduction& reduction, Bytes operand, std::byte* total) const {
  if (gpu_ != nullptr) {
    return run_on(*gpu_, [&](const Gpu::Lease& queue) {
      queue->combine(reduction.element, kernel_for(reduction).value(), operand.data(), total, operand.size());
    });
  }
  engine->channel.meter.time_codec(
      [&] { apply(reduction.op, reduction.type, reduction.element, operand, total); });
  return MPI_SUCCESS;
}

int Space::round(const Reduction& reduction, Bytes values, std::byte* rounded) const {
  if (gpu_ != nullptr) {
    return run_on(*gpu_, [&](const Gpu::Lease& queue) {
      queue->round_to(reduction.rounding, reduction.element, values.data(), rounded, values.size());
    });
  }
  engine->channel.meter.time_codec(
      [&] { codecs::round_to(reduction.rounding, reduction.element, values, rounded); });
  return MPI_SUCCESS;
}

int Space::decode(transfer::Incoming& incoming, std::byte* raw) const {
  if (gpu_ == nullptr) return incoming.decode_front(raw);
  transfer::DeviceDecoder decoder(engine->channel, *gpu_);
  incoming.start_front(decoder, raw);
  return incoming.await(decoder);
}

int Space::decode_and_combine(transfer::Incoming& incoming, const Reduction& reduction,
                              std::byte* total) const {
  if (gpu_ != nullptr) {
    transfer::DeviceDecoder decoder(engine->channel, *gpu_);
    incoming.start_front(decoder, total, kernel_for(reduction).value(), reduction.element);
    return incoming.await(decoder);
  }
  const std::size_t bytes = incoming.front()->raw_bytes;
  const transfer::Buffer operand = take(bytes);
  const int error = incoming.decode_front(operand.get());
  return error != MPI_SUCCESS ? error : combine(reduction, {operand.get(), bytes}, total);
}

int Space::decode(const transfer::Chunk& chunk, std::byte* raw) const {
  transfer::DeviceDecoder decoder(engine->channel, *gpu_);
  decoder.start(chunk, false, raw);
  return decoder.finish();
}

int Space::bring_to_host(transfer::Chunk& chunk) const {
  if (gpu_ == nullptr || chunk.bytes.empty()) return MPI_SUCCESS;
  transfer::Buffer staging = engine->channel.take_staging(gpu_, chunk.bytes.size());
  const int error = gpu_->copy(staging.get(), chunk.bytes.data(), chunk.bytes.size());
  chunk.bytes = {staging.get(), chunk.bytes.size()};
  chunk.memory = std::move(staging);
  return error;
}

Bytes DenseSource::read(std::size_t offset, std::size_t bytes) {
  staged_ = {nullptr, {data_ + offset, bytes}};
  note(space_.bring_to_host(staged_));
  return staged_.bytes;
}

transfer::OnDevice DenseSource::on_device() {
  return {space_.gpu(), space_.gpu() != nullptr ? const_cast<std::byte*>(data_) : nullptr};
}

}  // namespace compmpi::collectives
