// Guessing checksums and formats would take a fuzzer all its time. So the input says how to make a real
// chunk, which must decode, and how to damage it past the checksum.
#include "codecs/chunk.hpp"

#include <cstdlib>
#include <vector>

namespace {

using namespace compmpi;
using namespace compmpi::codecs;

struct Recipe {
  std::uint8_t codec, element, loss, steps, repeats, blows;
  std::uint16_t cut;
  struct Blow {
    std::uint16_t place, bits;
  };
  std::array<Blow, 8> damage;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ByteReader input(std::as_bytes(std::span(data, size)));
  Recipe recipe{};
  if (!input.read(recipe)) return -1;
  std::vector<std::byte> raw;
  for (int i = 0; i <= recipe.repeats % 16; ++i)
    raw.insert(raw.end(), input.rest().begin(), input.rest().end());
  const auto element = static_cast<Element>(recipe.element % element_kinds);
  std::vector<std::byte> decoded(raw.size());
  static_cast<void>(decode_chunk(input.rest(), decoded));
  if (raw.empty()) return 0;

  const auto losses = std::to_array<Loss>({{},
                                           {Loss::Mode::absolute, 1e-3},
                                           {Loss::Mode::relative, 1e-4},
                                           {Loss::Mode::bits, 12},
                                           {Loss::Mode::rate, 8}});
  const Loss loss = is_float(element) ? losses[recipe.loss % losses.size()] : Loss{};
  const Range range = is_float(element) ? finite_range(element, raw) : Range{};
  Encoding encoding = encoding_for(static_cast<CodecId>(recipe.codec % codec_count), element,
                                   tolerance_for(loss, element, range));
  std::vector<std::byte> earlier = raw;
  earlier[recipe.cut % raw.size()] ^= std::byte{1};
  if (encoding.codec == CodecId::strong) {
    encoding.past.steps.fill(earlier.data());
    encoding.past.depth = recipe.steps % (Past::most_steps + 1);
    encoding.layout = find_layout(encoding, raw);
  }
  std::vector<std::byte> room(encode_room(raw.size()));
  room.resize(encode_chunk(encoding, raw, room.data()));
  if (!decode_chunk(room, decoded, encoding.past) || (!loss.allowed() && decoded != raw)) std::abort();

  const std::size_t payload_bytes = room.size() - sizeof(ChunkHeader);
  const std::size_t kept = recipe.blows >= 128 ? recipe.cut % (payload_bytes + 1) : payload_bytes;
  std::vector<std::byte> payload(room.end() - static_cast<std::ptrdiff_t>(payload_bytes),
                                 room.end() - static_cast<std::ptrdiff_t>(payload_bytes - kept));
  for (const auto [place, bits] : std::span(recipe.damage).first(payload.empty() ? 0 : recipe.blows % 9))
    payload[place % payload.size()] ^= static_cast<std::byte>(bits);
  const auto header = load<ChunkHeader>(room.data());
  codec_of(header.codec).decode(header.element, payload, encoding.past, decoded);
  return 0;
}
