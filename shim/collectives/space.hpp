// The memory that a pipeline works in: the host's, or one device's.
#pragma once

#include "shim/transfer/incoming.hpp"
#include "shim/transfer/source.hpp"

namespace compmpi::collectives {

struct Reduction {
  MPI_Op op;
  MPI_Datatype type;
  codecs::Element element;
  // Partial results are rounded to this before they cross a link, so that the bits do not depend on the
  // codec.
  codecs::Tolerance rounding = {};
};

// Each call has finished when it returns, with an error that has not been raised.
class Space {
 public:
  Space() = default;

  // The device's, if it has the kernels and the memory for this; else the host's.
  Space(transfer::Gpu* gpu, std::size_t bytes, const std::optional<Reduction>& reduction);

  transfer::Gpu* gpu() const { return gpu_; }
  transfer::Buffer take(std::size_t bytes) const;
  int copy(std::byte* to, const std::byte* from, std::size_t bytes) const;
  int combine(const Reduction& reduction, Bytes operand, std::byte* total) const;
  int round(const Reduction& reduction, Bytes values, std::byte* rounded) const;

  int decode(transfer::Incoming& incoming, std::byte* raw) const;
  int decode_and_combine(transfer::Incoming& incoming, const Reduction& reduction, std::byte* total) const;

  // On a device only: a chunk that this rank has made.
  int decode(const transfer::Chunk& chunk, std::byte* raw) const;

  // Makes a bare chunk one that the MPI library can send.
  int bring_to_host(transfer::Chunk& chunk) const;

 private:
  transfer::Gpu* gpu_ = nullptr;
};

// Bytes that lie side by side in a space.
class DenseSource : public transfer::Source {
 public:
  DenseSource(const Space& space, const std::byte* data, std::size_t ready)
      : space_(space), data_(data), ready_(ready) {}

  Bytes read(std::size_t offset, std::size_t bytes) override;
  transfer::OnDevice on_device() override;
  std::size_t ready() const override { return ready_; }

 private:
  const Space& space_;
  const std::byte* data_;
  std::size_t ready_;
  transfer::Chunk staged_;
};

}  // namespace compmpi::collectives
