#include "shim/transfer/device_buffer.hpp"

namespace compmpi::transfer {

DeviceBuffer::DeviceBuffer(Gpu& gpu, const mpi::UserBuffer& buffer)
    : gpu_(gpu), buffer_(buffer), runs_(buffer.layout.dense(buffer.count) ? nullptr : runs_of(buffer.type)) {}

OnDevice DeviceBuffer::packed() {
  if (!runs_) return {&gpu_, mpi::offset_by(buffer_.address, buffer_.layout.first_byte)};
  if (!copy_)
    copy_ = gpu_.memory.try_take(round_up(buffer_.bytes(), 16) + runs_->runs.size() * sizeof(gpu::Run));
  return {&gpu_, copy_.get()};
}

int DeviceBuffer::move(std::size_t offset, std::size_t bytes, bool gathers) {
  if (!runs_ || bytes == 0) return MPI_SUCCESS;
  const Bytes runs = std::as_bytes(std::span(runs_->runs));
  std::byte* table = copy_.get() + round_up(buffer_.bytes(), 16);
  const std::uint64_t any_bits =
      runs_->any_bits | buffer_.layout.extent | reinterpret_cast<std::uintptr_t>(buffer_.address);
  const gpu::Scattering scattering{mpi::offset_by(buffer_.address, runs_->runs[0].offset),
                                   reinterpret_cast<const gpu::Run*>(table),
                                   static_cast<std::uint32_t>(runs_->runs.size()),
                                   any_bits % 8 == 0   ? 8U
                                   : any_bits % 4 == 0 ? 4U
                                                       : 1U,
                                   runs_->bytes,
                                   buffer_.layout.extent};
  const Gpu::Lease queue(gpu_);
  queue->copy(table, runs.data(), runs.size());
  if (gathers) queue->gather(scattering, offset, bytes, copy_.get() + offset);
  if (!gathers) queue->scatter(scattering, offset, bytes, copy_.get() + offset);
  return queue.finish();
}

int DeviceBuffer::gather() {
  const int error = gathered_ ? MPI_SUCCESS : move(0, buffer_.bytes(), true);
  gathered_ = error == MPI_SUCCESS;
  return error;
}

int DeviceBuffer::scatter(std::size_t offset, std::size_t bytes) { return move(offset, bytes, false); }

// Calls copy(queue, address, bytes so far, bytes) for each run of that stretch.
template <class Copy>
int DeviceBuffer::copy_runs(std::size_t offset, std::size_t bytes, Copy copy) {
  const Gpu::Lease queue(gpu_);
  for (std::size_t done = 0; done < bytes;) {
    const auto position = static_cast<std::int64_t>(offset + done);
    const std::int64_t within = position % runs_->bytes;
    const auto run = std::ranges::upper_bound(runs_->runs, within, {}, &gpu::Run::packed_offset) - 1;
    const std::int64_t skipped = within - run->packed_offset;
    const auto length =
        std::min<std::size_t>(runs_->length_of(run - runs_->runs.begin()) - skipped, bytes - done);
    copy(queue,
         mpi::offset_by(buffer_.address,
                        position / runs_->bytes * buffer_.layout.extent + run->offset + skipped),
         done, length);
    done += length;
  }
  return queue.finish();
}

int DeviceBuffer::download(std::size_t offset, MutableBytes host) {
  if (const OnDevice dense = packed()) {
    const int error = gather();
    return error != MPI_SUCCESS ? error : gpu_.copy(host.data(), dense.data + offset, host.size());
  }
  return copy_runs(offset, host.size(),
                   [&](const Gpu::Lease& queue, std::byte* run, std::size_t at, std::size_t bytes) {
                     queue->copy(&host[at], run, bytes);
                   });
}

int DeviceBuffer::upload(std::size_t offset, Bytes host) {
  if (const OnDevice dense = packed()) {
    const int error = gpu_.copy(dense.data + offset, host.data(), host.size());
    return error != MPI_SUCCESS ? error : scatter(offset, host.size());
  }
  return copy_runs(offset, host.size(),
                   [&](const Gpu::Lease& queue, std::byte* run, std::size_t at, std::size_t bytes) {
                     queue->copy(run, &host[at], bytes);
                   });
}

}  // namespace compmpi::transfer
