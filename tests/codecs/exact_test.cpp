#include <hwy/targets.h>

#include <bit>

#include "tests/codecs/round_trip.hpp"

namespace compmpi::test {
namespace {

using codecs::CodecId;
using codecs::Element;

template <class T>
void check_assorted() {
  int compressed = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(sizeof(T), seed);
    const std::vector<T> values = assorted_integers<T>(1 + seed * 131 % 7000, seed);
    const Bytes raw = bytes_of(values);
    compressed += exact_ratio(CodecId::exact, codecs::integer_element(sizeof(T)),
                              raw.first(raw.size() - seed % sizeof(T))) > 1.1;
  }
  CHECK(compressed > 200);
}

// Checksums of chunks that take every path.
std::uint32_t fingerprint() {
  Data all;
  const auto add = [&](const codecs::Encoding& encoding, Bytes raw) {
    const Data chunk = encoded(encoding, raw);
    Data decoded(raw.size());
    REQUIRE(codecs::decode_chunk(chunk, decoded));
    all.insert(all.end(), chunk.begin(), chunk.end());
    all.insert(all.end(), decoded.begin(), decoded.end());
  };
  for (unsigned seed = 0; seed < 40; ++seed) {
    add({CodecId::exact, Element::u8, {}}, bytes_of(assorted_integers<std::uint8_t>(3000 + seed, seed)));
    add({CodecId::exact, Element::u16, {}}, bytes_of(assorted_integers<std::uint16_t>(3000 + seed, seed)));
    add({CodecId::exact, Element::u32, {}}, bytes_of(assorted_integers<std::uint32_t>(5000 + seed, seed)));
    add({CodecId::exact, Element::u64, {}}, bytes_of(assorted_integers<std::uint64_t>(3000 + seed, seed)));
  }
  std::vector<float> floats(5000);
  for (std::size_t i = 0; i < floats.size(); ++i) floats[i] = static_cast<float>(i * i % 9973) / 7 - 300;
  const std::vector<double> doubles(floats.begin(), floats.end());
  for (const codecs::Loss loss :
       {codecs::Loss{codecs::Loss::Mode::relative, 1e-4}, {codecs::Loss::Mode::bits, 10}}) {
    add({CodecId::bounded, Element::f32, tolerance_for(loss, Element::f32, bytes_of(floats))},
        bytes_of(floats));
    add({CodecId::bounded, Element::f64, tolerance_for(loss, Element::f64, bytes_of(doubles))},
        bytes_of(doubles));
  }
  return codecs::checksum(all);
}

}  // namespace

TEST_CASE("every codec returns every length exactly, and shrinks what can be shrunk") {
  const Element element =
      GENERATE(Element::u8, Element::u16, Element::u32, Element::u64, Element::f32, Element::f64);
  for (const codecs::Codec* codec : codecs::all_codecs) {
    CAPTURE(codec->name, element);
    for (std::size_t bytes = 0; bytes < 70; ++bytes)
      exact_ratio(codec->id, element, compressible_bytes(bytes, 1));
    const double ratio = exact_ratio(codec->id, element, compressible_bytes(40000, 2));
    if (codec->id != CodecId::none && width_of(element) >= 4) CHECK(ratio > 1.2);
  }
}

TEST_CASE("random data grows by its header and no more") {
  const Data noise = random_bytes(100000, 3);
  for (const codecs::Codec* codec : codecs::all_codecs) {
    CHECK(encoded(codecs::encoding_for(codec->id, Element::f64, {}), noise).size() == noise.size() + 16);
    exact_ratio(codec->id, Element::f32, noise);
  }
}

TEST_CASE("the exact codec returns integers of every width and shape") {
  check_assorted<std::uint8_t>();
  check_assorted<std::uint16_t>();
  check_assorted<std::uint32_t>();
  check_assorted<std::uint64_t>();
}

TEST_CASE("the exact codec finds the structure that it is built for") {
  constexpr std::size_t count = 30000;
  std::mt19937 random(4);
  std::normal_distribution<float> normal;
  const auto ratio_of = [&](auto make) {
    std::vector<decltype(make(0))> values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = make(i);
    return exact_ratio(CodecId::exact, codecs::integer_element(sizeof(values[0])), bytes_of(values));
  };
  CHECK(ratio_of([](std::size_t) { return 0.0; }) > 2000);
  CHECK(ratio_of([&](std::size_t) { return random() % 2 == 0 ? normal(random) : 0.0F; }) > 2);
  CHECK(ratio_of([&](std::size_t) { return normal(random); }) > 1.12);
  CHECK(ratio_of([&](std::size_t) { return static_cast<double>(normal(random)); }) > 2.1);
  CHECK(ratio_of([&](std::size_t) { return static_cast<std::uint32_t>(500000 + random() % 256); }) > 3.5);
  CHECK(ratio_of([&](std::size_t) { return static_cast<std::int64_t>(random() % 200) - 100; }) > 6);
  CHECK(ratio_of([&](std::size_t i) { return static_cast<std::uint32_t>(i % 5 * 77777777 + i / 5); }) > 10);
  CHECK(ratio_of([&](std::size_t i) { return static_cast<std::uint16_t>(i + random() % 4); }) > 3.5);
  CHECK(ratio_of([&](std::size_t) { return static_cast<std::uint8_t>(random() % 4); }) > 3);
}

TEST_CASE("every vector unit writes and reads the same bytes, and the format stays as it is") {
  const std::int64_t targets = hwy::SupportedTargets() & ~(HWY_DISABLED_TARGETS);
  for (std::int64_t left = targets; left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left & -left);
    CAPTURE(codecs::vector_unit());
    CHECK(fingerprint() == 0xcc1f060);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace compmpi::test
