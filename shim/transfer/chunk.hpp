#pragma once

#include "codecs/hints.hpp"
#include "shim/transfer/buffer_pool.hpp"

namespace compmpi::transfer {

// A piece of a message, as it travels. Several transfers may carry the same one.
struct Chunk {
  std::shared_ptr<std::byte> memory;  // null if the bytes are the program's
  Bytes bytes;
  std::size_t raw_bytes = 0;  // of the message
  std::int64_t encode_ns = 0;
  codecs::Past past;  // that it needs to be decoded; its transfer holds that
};

// How a message is cut up.
struct Framing {
  std::size_t chunk_bytes = 0;  // of the message in each chunk but the last
  bool paced = false;           // a long message: its chunks stay here until the receiver asks for them
  bool bare = false;            // chunks are the message's own bytes, with no header, so nothing copies them
};

}  // namespace compmpi::transfer
