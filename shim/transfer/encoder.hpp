// Turns a message into chunks, front to back.
#pragma once

#include "shim/transfer/channel.hpp"
#include "shim/transfer/chunk.hpp"

namespace compmpi::transfer {

codecs::Range range_of(policy::Content& content, codecs::Element element, std::size_t bytes);

class Encoder {
 public:
  // Reads all of `content` if the bound is relative and the message comes without a range.
  Encoder(Channel& channel, const policy::Message& message, const policy::Decision& decision,
          std::size_t chunk_bytes, policy::Content& content);

  const codecs::Encoding& encoding() const { return encoding_; }
  bool loses() const { return encoding_.tolerance.kind != codecs::Tolerance::Kind::exact; }
  std::size_t position() const { return position_; }
  std::size_t next_bytes() const { return std::min(chunk_bytes_, message_bytes_ - position_); }

  // Nothing if memory has run out.
  std::optional<Chunk> try_next(policy::Content& content);
  Chunk next(policy::Content& content);  // throws std::bad_alloc

 private:
  Channel& channel_;
  codecs::Encoding encoding_;
  std::size_t message_bytes_;
  std::size_t stored_bytes_;
  std::size_t chunk_bytes_;
  std::size_t position_ = 0;
  std::int64_t unreported_ns_ = 0;
};

}  // namespace compmpi::transfer
