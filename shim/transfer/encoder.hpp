// Turns a message into chunks, front to back, where it lies.
#pragma once

#include <list>

#include "shim/transfer/channel.hpp"
#include "shim/transfer/chunk.hpp"
#include "shim/transfer/source.hpp"

namespace compmpi::transfer {

codecs::Range range_of(Source& source, codecs::Element element, std::size_t bytes);

class Encoder {
 public:
  // Reads all of `source` if the bound is relative and the message comes without a range.
  Encoder(Channel& channel, const policy::Message& message, const policy::Decision& decision,
          std::size_t chunk_bytes, Source& source);

  bool loses() const { return encoding_.tolerance.kind != codecs::Tolerance::Kind::exact; }
  std::size_t next_bytes() const { return bytes_at(position_); }

  // Nothing if memory has run out. Once the source has an error, chunks are empty, so that their receiver
  // fails too.
  std::optional<Chunk> try_next(Source& source);
  Chunk next(Source& source);  // throws std::bad_alloc

  // Writes what the latest chunk decodes to, which is quicker than decoding it. All of this is on the host.
  void reconstruct(Bytes raw, const Chunk& chunk, std::byte* decoded);

 private:
  // A chunk that a device is writing into pinned memory.
  struct Launched {
    Buffer memory;
    Gpu::Lease queue;
  };

  std::size_t bytes_at(std::size_t position) const {
    return std::min(chunk_bytes_, message_bytes_ - position);
  }
  codecs::Encoding encoding_at(std::size_t position) const;
  void launch_ahead(Source& source);
  std::optional<Chunk> take_launched(Source& source);
  std::optional<Chunk> encode_on_host(Source& source);

  Channel& channel_;
  codecs::Encoding encoding_;
  policy::Recall recall_;
  std::size_t message_bytes_;
  std::size_t stored_bytes_;
  std::size_t chunk_bytes_;
  std::size_t position_ = 0;
  std::int64_t unreported_ns_ = 0;
  std::list<Launched> launched_;  // from position_ on
};

}  // namespace compmpi::transfer
