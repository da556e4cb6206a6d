// A memory space that the host may not touch, as a plug-in presents it. No exception crosses this interface.
#pragma once

#include "codecs/chunk.hpp"
#include "codecs/zfp_format.hpp"

namespace compmpi::gpu {

// Null, or the runtime's own text.
using Error = const char*;

constexpr std::size_t max_chunk_raw_bytes = 256 * MiB;

// What becomes of a value and the one in whose place it is put. Integers can only be replaced or added.
enum class Combine : std::uint8_t { replace, sum, min, max };

// A stretch of a datatype's item. Runs are listed in the order in which they travel.
struct Run {
  std::int64_t packed_offset;
  std::int64_t offset;
};

// Where packed bytes lie in a buffer of a derived datatype.
struct Scattering {
  std::byte* first_run;  // of the first item
  const Run* runs;       // in device memory
  std::uint32_t run_count;
  std::uint32_t unit;  // 1, 4 or 8: divides every address, offset and length
  std::int64_t item_bytes;
  std::int64_t extent;
};

// Of the latest encode(), decode() or find_range().
struct Outcome {
  std::uint32_t chunk_bytes;
  bool failed;  // the chunk is damaged; or it would not be smaller, or zfp cannot hold the values
  codecs::Range range;
};

// The start of a chunk, which the host reads to tell which kernel decodes it.
struct ChunkStart {
  codecs::ChunkHeader header;
  union {
    double scale;
    codecs::zfp::Preamble preamble;
  };
};

// A stream: work runs in the order given, while the host goes on. Values must be aligned to their width, and
// chunks to four bytes. Pinned memory may stand in for the device's.
class Queue {
 public:
  virtual ~Queue() = default;

  // In any direction.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  virtual void gather(const Scattering& from, std::size_t offset, std::size_t bytes, std::byte* packed) = 0;
  virtual void scatter(const Scattering& to, std::size_t offset, std::size_t bytes,
                       const std::byte* packed) = 0;
  virtual void combine(codecs::Element element, Combine how, const std::byte* operand, std::byte* total,
                       std::size_t bytes) = 0;
  virtual void round_to(const codecs::Tolerance& tolerance, codecs::Element element, const std::byte* values,
                        std::byte* rounded, std::size_t bytes) = 0;

  // The next three need a little device memory. False if there is none.
  virtual bool prepare() = 0;
  virtual void find_range(codecs::Element element, const std::byte* values, std::size_t bytes) = 0;
  // `chunk` has room for codecs::max_chunk_bytes(bytes).
  virtual void encode(const codecs::Encoding& encoding, const std::byte* raw, std::size_t bytes,
                      std::byte* chunk) = 0;
  virtual void decode(const ChunkStart& start, const std::byte* chunk, Combine how, std::byte* raw) = 0;

  // Waits for all of it, and returns the first error since the last call.
  virtual Error finish() = 0;
  virtual Outcome outcome() const = 0;
};

enum class Memory : bool { device, pinned };

class Device {
 public:
  virtual ~Device() = default;

  // Null if there is not enough.
  virtual std::byte* allocate(Memory memory, std::size_t bytes) = 0;
  virtual void release(Memory memory, std::byte* address) = 0;

  // Never null, and never destroyed: the runtime may be gone by the time that the process ends.
  virtual Queue* open_queue() = 0;
};

// Not safe for two threads at once, and neither is a Device or a Queue.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Null for memory that the host may touch at no cost. Starts no runtime and creates no context for that.
  virtual Device* device_of(const void* address) = 0;

  // Null if there is no such device.
  virtual Device* device_numbered(int number) = 0;
};

// A plug-in's one export, "compmpi_gpu_runtime".
using Entry = Runtime*();

// Which encodings and chunks the kernels take. The host does the others.
inline bool encodes(const codecs::Encoding& encoding, std::size_t bytes) {
  using codecs::CodecId;
  if (bytes < 64 || bytes > max_chunk_raw_bytes) return false;
  if (encoding.codec != CodecId::zfp)
    return encoding.codec == CodecId::exact || encoding.codec == CodecId::bounded;
  return encoding.tolerance.kind == codecs::Tolerance::Kind::rate && bytes % width_of(encoding.element) == 0;
}

inline bool decodes(Bytes chunk, std::size_t raw_bytes) {
  if (chunk.size() < sizeof(ChunkStart) || chunk.size() > codecs::max_chunk_bytes(raw_bytes)) return false;
  const auto start = load<ChunkStart>(chunk.data());
  const codecs::ChunkHeader& header = start.header;
  if (!codecs::is_plausible(header, chunk.size(), raw_bytes)) return false;
  if (header.codec != codecs::CodecId::zfp) return encodes({header.codec, header.element}, raw_bytes);
  const codecs::zfp::Preamble& preamble = start.preamble;
  return preamble.mode == codecs::zfp::Mode::rate && preamble.exceptions == 0 && is_float(header.element) &&
         preamble.parameter >= 1 &&
         preamble.parameter <= 8.0 * static_cast<double>(width_of(header.element)) &&
         header.payload_bytes % 8 == 0 &&
         encodes({header.codec, header.element, {codecs::Tolerance::Kind::rate}}, raw_bytes);
}

}  // namespace compmpi::gpu
