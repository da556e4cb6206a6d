// zstd, through this thread's own contexts.
#pragma once

#include <optional>

#include "codecs/bytes.hpp"

namespace compmpi::codecs::zstd {

enum class Effort : bool {
  entropy,  // Huffman coding, with hardly a look for repeats
  repeats,
};

// The frame's size, or nothing if it does not fit.
std::optional<std::size_t> compress(Effort effort, Bytes raw, MutableBytes frame);

// False unless the frames, end to end, yield exactly raw.size() bytes.
bool decompress(Bytes frames, MutableBytes raw);

}  // namespace compmpi::codecs::zstd
