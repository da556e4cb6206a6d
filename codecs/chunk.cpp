#include "codecs/chunk.hpp"

#include <bit>

#include "codecs/block/kernels.hpp"
#include "codecs/float_scope.hpp"

namespace compmpi::codecs {

static_assert(std::endian::native == std::endian::little, "chunks are written in native byte order");

namespace {

// The strong codec rounds every value, even in a chunk that is stored. So its losses depend on the tolerance
// alone.
void copy_as_decoded(const Encoding& encoding, Bytes raw, std::byte* copy) {
  if (encoding.codec == CodecId::strong && encoding.tolerance.kind != Tolerance::Kind::exact)
    return round_to(encoding.tolerance, encoding.element, raw, copy);
  if (copy != raw.data()) std::ranges::copy(raw, copy);
}

}  // namespace

std::uint32_t checksum(Bytes bytes) { return block::checksum(bytes); }

std::size_t encode_chunk(const Encoding& encoding, Bytes raw, std::byte* chunk) {
  const FloatScope scope;
  std::byte* payload = chunk + sizeof(ChunkHeader);
  CodecId codec = encoding.codec;
  std::size_t payload_bytes = raw.empty() ? 0 : codec_of(codec).encode(encoding, raw, payload);
  if (payload_bytes >= raw.size()) {
    codec = CodecId::none;
    payload_bytes = raw.size();
    copy_as_decoded(encoding, raw, payload);
  }
  store(chunk,
        ChunkHeader{0, chunk_version, codec, encoding.element, 0, static_cast<std::uint32_t>(raw.size()),
                    static_cast<std::uint32_t>(payload_bytes)});
  const Bytes whole(chunk, sizeof(ChunkHeader) + payload_bytes);
  store(chunk, checksum(whole.subspan(sizeof(ChunkHeader::checksum))));
  return whole.size();
}

void reconstruct(const Encoding& encoding, Bytes raw, Bytes chunk, std::byte* decoded) {
  if (encoding.codec == CodecId::strong || encoding.tolerance.kind == Tolerance::Kind::exact)
    return copy_as_decoded(encoding, raw, decoded);
  const FloatScope scope;
  const auto header = load<ChunkHeader>(chunk.data());
  codec_of(header.codec).decode(header.element, chunk.subspan(sizeof(header)), {}, {decoded, raw.size()});
}

bool decode_chunk(Bytes chunk, MutableBytes raw, const Past& past) {
  ByteReader reader(chunk);
  ChunkHeader header{};
  const bool intact = reader.read(header) && is_plausible(header, chunk.size(), raw.size()) &&
                      header.checksum == checksum(chunk.subspan(sizeof(header.checksum)));
  if (!intact) return false;
  const FloatScope scope;
  return codec_of(header.codec).decode(header.element, reader.rest(), past, raw);
}

}  // namespace compmpi::codecs
