#include "tests/codecs/round_trip.hpp"

namespace compmpi::test {
namespace {

using codecs::CodecId;
using codecs::Element;

struct Specimen {
  Data chunk;
  std::size_t raw_bytes;
};

std::vector<Specimen> specimens() {
  std::vector<Specimen> all;
  const auto add = [&](CodecId codec, Element element, const codecs::Loss& loss, Bytes raw) {
    all.push_back(
        {encoded(encoding_for(codec, element, tolerance_for(loss, element, raw)), raw), raw.size()});
  };
  for (const codecs::Codec* codec : codecs::all_codecs)
    add(codec->id, Element::f32, {}, compressible_bytes(3000, 1));
  std::vector<float> floats = smooth_field<float>(2500, 1);
  floats[9] = NAN;
  const std::vector<double> doubles(floats.begin(), floats.end());
  using Mode = codecs::Loss::Mode;
  for (const codecs::Loss loss : {codecs::Loss{Mode::absolute, 0.01}, {Mode::bits, 6}, {Mode::rate, 4}}) {
    for (const CodecId codec : {CodecId::bounded, CodecId::strong, CodecId::zfp}) {
      add(codec, Element::f32, loss, bytes_of(floats));
      add(codec, Element::f64, loss, bytes_of(doubles));
    }
  }
  for (unsigned seed = 0; seed < 16; ++seed) {
    const CodecId codec = seed < 10 ? CodecId::exact : CodecId::strong;
    add(codec, Element::u8, {}, bytes_of(assorted_integers<std::uint8_t>(2100, seed)));
    add(codec, Element::u32, {}, bytes_of(assorted_integers<std::uint32_t>(2100, seed)));
    add(codec, Element::u64, {}, bytes_of(assorted_integers<std::uint64_t>(1100, seed)));
  }
  return all;
}

}  // namespace

TEST_CASE("a chunk that is cut short, or has any byte altered, is refused") {
  for (const Specimen& specimen : specimens()) {
    Data chunk = specimen.chunk;
    Data raw(specimen.raw_bytes + 1);
    const MutableBytes output = MutableBytes(raw).first(specimen.raw_bytes);
    std::size_t accepted = codecs::decode_chunk(chunk, raw);
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      accepted += codecs::decode_chunk(Bytes(chunk).first(i), output);
      chunk[i] ^= static_cast<std::byte>(1 << i % 8);
      accepted += codecs::decode_chunk(chunk, output);
      chunk[i] = specimen.chunk[i];
    }
    CHECK(accepted == 0);
    CHECK(codecs::decode_chunk(chunk, output));
  }
}

TEST_CASE("damage that gets past the checksum stays inside the buffers") {
  std::mt19937 random(6);
  int refused = 0;
  for (const Specimen& specimen : specimens()) {
    const auto side = GuardedBytes::Against{random() % 4 != 0};
    const GuardedBytes output(Data(specimen.raw_bytes), side);
    const GuardedBytes input(specimen.chunk, side);
    const MutableBytes chunk = input.bytes();
    for (int trial = 0; trial < 1000; ++trial) {
      std::ranges::copy(specimen.chunk, chunk.begin());
      // Most of the structure is near the front.
      for (int hits = 0; hits <= trial % 3; ++hits) {
        chunk[random() % std::min<std::size_t>(chunk.size(), trial % 2 == 0 ? 80 : SIZE_MAX)] =
            static_cast<std::byte>(random() >> trial % 32);
      }
      store(chunk.data(), codecs::checksum(chunk.subspan(4)));
      refused += !codecs::decode_chunk(chunk, output.bytes());
    }
  }
  CHECK(refused > 5000);
}

}  // namespace compmpi::test
