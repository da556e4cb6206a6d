#include "shim/transfer/device_decoder.hpp"

#include "shim/transfer/incoming.hpp"

namespace compmpi::transfer {

void DeviceDecoder::note(int error) {
  if (error_ == MPI_SUCCESS) error_ = error;
}

void DeviceDecoder::start(const Chunk& chunk, bool bare, std::byte* raw, gpu::Combine how,
                          codecs::Element element) {
  if (busy_.size() >= gpu_.streams) finish_oldest();
  if (bare || !start_kernel(chunk, raw, how, element)) note(decode_on_host(chunk, bare, raw, how, element));
}

bool DeviceDecoder::start_kernel(const Chunk& chunk, std::byte* raw, gpu::Combine how,
                                 codecs::Element element) {
  if (!gpu::decodes(chunk.bytes, chunk.raw_bytes)) return false;
  const auto start = load<gpu::ChunkStart>(chunk.bytes.data());
  if (!OnDevice{&gpu_, raw}.suits(start.header.element) ||
      (how != gpu::Combine::replace && start.header.element != element))
    return false;
  Busy busy{chunk, gpu_.memory.try_take(codecs::max_chunk_bytes(chunk.raw_bytes)), Gpu::Lease(gpu_)};
  if (!busy.uploaded || !busy.queue->prepare()) return false;
  busy.queue->copy(busy.uploaded.get(), chunk.bytes.data(), chunk.bytes.size());
  busy.queue->decode(start, busy.uploaded.get(), how, raw);
  busy_.push_back(std::move(busy));
  return true;
}

int DeviceDecoder::decode_on_host(const Chunk& chunk, bool bare, std::byte* raw, gpu::Combine how,
                                  codecs::Element element) {
  const Buffer decoded = bare ? Buffer() : channel_.pool.take(chunk.raw_bytes);
  if (bare ? chunk.bytes.size() != chunk.raw_bytes
           : !codecs::decode_chunk(chunk.bytes, {decoded.get(), chunk.raw_bytes}, chunk.past))
    return damaged_message_error();
  const std::byte* values = bare ? chunk.bytes.data() : decoded.get();
  if (how == gpu::Combine::replace) return gpu_.copy(raw, values, chunk.raw_bytes);
  const Buffer operand = gpu_.take(chunk.raw_bytes);
  const Gpu::Lease queue(gpu_);
  queue->copy(operand.get(), values, chunk.raw_bytes);
  queue->combine(element, how, operand.get(), raw, chunk.raw_bytes);
  return queue.finish();
}

void DeviceDecoder::finish_oldest() {
  const Gpu::Lease& queue = busy_.front().queue;
  note(queue.finish());
  if (queue->outcome().failed) note(damaged_message_error());
  busy_.pop_front();
}

int DeviceDecoder::finish() {
  while (!busy_.empty()) finish_oldest();
  return error_;
}

}  // namespace compmpi::transfer
