// Bytes in, a self-describing chunk out, and back. docs/formats.md gives the layout.
#pragma once

#include <cstdint>

#include "codecs/codec.hpp"

namespace compmpi::codecs {

constexpr std::uint8_t chunk_version = 1;
constexpr std::size_t max_chunk_raw_bytes = GiB;

struct ChunkHeader {
  std::uint32_t checksum;  // of all that follows it
  std::uint8_t version;
  CodecId codec;
  Element element;
  std::uint8_t reserved;
  std::uint32_t raw_bytes;
  std::uint32_t payload_bytes;
};
static_assert(sizeof(ChunkHeader) == 16);

// A chunk is never longer than this.
constexpr std::size_t max_chunk_bytes(std::size_t raw_bytes) { return sizeof(ChunkHeader) + raw_bytes; }

// The room that encode_chunk needs to work in.
constexpr std::size_t encode_room(std::size_t raw_bytes) {
  return max_chunk_bytes(raw_bytes) + encoder_slack_bytes;
}

// Returns the chunk's size. Data that the codec cannot shrink is stored as it is.
std::size_t encode_chunk(const Encoding& encoding, Bytes raw, std::byte* chunk);

// False if the chunk is damaged, does not hold exactly raw.size() bytes, or was encoded with another past.
[[nodiscard]] bool decode_chunk(Bytes chunk, MutableBytes raw, const Past& past = {});

// Writes what `chunk`, which encode_chunk() has made of `raw`, decodes to. `decoded` may be `raw`.
void reconstruct(const Encoding& encoding, Bytes raw, Bytes chunk, std::byte* decoded);

// Whether the header suits a chunk and a message of these sizes. The checksum is still to be checked.
constexpr bool is_plausible(const ChunkHeader& header, std::size_t chunk_bytes, std::size_t raw_bytes) {
  return header.version == chunk_version && static_cast<std::size_t>(header.codec) < codec_count &&
         static_cast<std::size_t>(header.element) < element_kinds && header.raw_bytes == raw_bytes &&
         sizeof(header) + header.payload_bytes == chunk_bytes;
}

constexpr std::uint32_t checksum_weight = 0x9e3779b1;
std::uint32_t checksum(Bytes bytes);

}  // namespace compmpi::codecs
