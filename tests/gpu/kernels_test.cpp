// The kernels against the host's codecs and libzfp.
#include <bit>

#include "tests/gpu/device_array.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace compmpi::test {
namespace {

using codecs::CodecId;
using codecs::Element;
using codecs::Encoding;
using Mode = codecs::Loss::Mode;

template <class T>
Data data_of(const std::vector<T>& values) {
  return {bytes_of(values).begin(), bytes_of(values).end()};
}

Data encode_on_host(const Encoding& encoding, const Data& raw) {
  Data chunk(codecs::encode_room(raw.size()));
  chunk.resize(codecs::encode_chunk(encoding, raw, chunk.data()));
  return chunk;
}

Data decode_on_host(const Data& chunk, std::size_t bytes) {
  Data raw(bytes);
  REQUIRE(codecs::decode_chunk(chunk, raw));
  return raw;
}

// Empty if it gives up.
Data encode_on_device(const Encoding& encoding, const Data& raw) {
  REQUIRE((gpu::encodes(encoding, raw.size()) && queue().prepare()));
  const DeviceArray values(raw);
  const std::size_t room = codecs::max_chunk_bytes(raw.size());
  const DeviceArray chunk(Data(room + 64, std::byte{0x5a}));
  queue().encode(encoding, values.raw(), raw.size(), chunk.raw());
  finish();
  Data bytes = chunk.values();
  CHECK(std::count(bytes.begin() + room, bytes.end(), std::byte{0x5a}) == 64);
  bytes.resize(queue().outcome().failed ? 0 : queue().outcome().chunk_bytes);
  return bytes;
}

// Empty if the chunk is refused.
Data decode_on_device(const Data& chunk, Data initial, gpu::Combine how = gpu::Combine::replace) {
  const std::size_t bytes = initial.size();
  if (!gpu::decodes(chunk, bytes)) return {};
  REQUIRE(queue().prepare());
  initial.resize(bytes + 64, std::byte{0x5a});
  const DeviceArray encoded(chunk);
  const DeviceArray raw(initial);
  queue().decode(load<gpu::ChunkStart>(chunk.data()), encoded.raw(), how, raw.raw());
  finish();
  Data decoded = raw.values();
  CHECK(std::count(decoded.begin() + bytes, decoded.end(), std::byte{0x5a}) == 64);
  decoded.resize(queue().outcome().failed ? 0 : bytes);
  return decoded;
}

// Either side encodes, either decodes, and all four results are the same. Returns the device's size over the
// host's.
double check_both_ways(const Encoding& encoding, const Data& raw) {
  const Data by_host = encode_on_host(encoding, raw);
  const Data by_device = encode_on_device(encoding, raw);
  REQUIRE(by_host.size() < raw.size());
  REQUIRE_FALSE(by_device.empty());
  const Data expected = decode_on_host(by_host, raw.size());
  CHECK((decode_on_host(by_device, raw.size()) == expected));
  for (const Data* chunk : {&by_host, &by_device}) {
    if (chunk->size() >= sizeof(gpu::ChunkStart))
      CHECK((decode_on_device(*chunk, Data(raw.size())) == expected));
  }
  return static_cast<double>(by_device.size()) / static_cast<double>(by_host.size());
}

template <class T, class Make>
Data made(std::size_t count, Make make) {
  std::mt19937_64 random(count);
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>(make(i, random()));
  return data_of(values);
}

template <class Float>
constexpr Element element_of = sizeof(Float) == 4 ? Element::f32 : Element::f64;

template <class Float>
Encoding lossy(CodecId codec, codecs::Loss loss, const Data& raw) {
  return codecs::encoding_for(codec, element_of<Float>, codecs::tolerance_for(loss, element_of<Float>, raw));
}

// With special values, a stretch of zeros among others, and a stretch too large for the grid.
template <class Float>
std::vector<Float> awkward_field(std::size_t count) {
  using Limits = std::numeric_limits<Float>;
  std::vector<Float> values = smooth_field<Float>(count, 1);
  const std::array special = {Limits::quiet_NaN(), -Limits::infinity(), Limits::denorm_min(), Limits::max(),
                              Float{-0.0}};
  for (std::size_t i = 0; i < 40; ++i) values[i * i] = special[i % special.size()];
  for (std::size_t i = 4000; i < 7000; ++i) values[i] *= i % 3 == 0 ? -1 : 0;
  for (std::size_t i = 9000; i < 11000; ++i) values[i] *= Float{1e20};
  return values;
}

}  // namespace

TEMPLATE_TEST_CASE("the exact codec agrees with the host's on every kind of tile", "", std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t) {
  using T = TestType;
  const Encoding exact{CodecId::exact, codecs::integer_element(sizeof(T))};
  constexpr T top = T{1} << (8 * sizeof(T) - 1);
  for (const std::size_t count : {500, 2048, 2049, 7001}) {
    CAPTURE(count);
    const auto check = [&](auto make) { return check_both_ways(exact, made<T>(count, make)); };
    check([](std::size_t, std::uint64_t) { return 0; });
    check([](std::size_t i, std::uint64_t) { return i / 9; });
    check([](std::size_t i, std::uint64_t noise) {
      return i % 2048 < 1500 && noise % 8 != 0 ? 0 : noise >> 8;
    });
    check([](std::size_t i, std::uint64_t noise) { return i < 64 || i / 32 % 3 != 0 ? 4 * (noise % 2) : 0; });
    if (sizeof(T) < 4) continue;
    check([](std::size_t i, std::uint64_t noise) { return -(i + noise % 5) * 8; });
    check([](std::size_t, std::uint64_t noise) { return (top >> 1) + noise % 500 + (noise & top); });
    check([](std::size_t i, std::uint64_t noise) { return i >= 4096 ? noise : i; });
    for (const std::size_t lag : {2, 3, 5, 7, 8})
      CHECK(check([=](std::size_t i, std::uint64_t) { return i % lag * 1'000'003 + i; }) < 1.2);
  }
  for (std::size_t rest = 1; rest < sizeof(T); ++rest)
    check_both_ways(exact, compressible_bytes(8192 + 8 * rest + rest, 1));
}

TEST_CASE("an encoder gives up on random bytes, inside its buffer") {
  CHECK(encode_on_device({CodecId::exact, Element::u32}, random_bytes(70'001, 1)).empty());
  CHECK_FALSE(encode_on_device({CodecId::exact, Element::u32}, compressible_bytes(70'001, 1)).empty());
}

TEST_CASE("a tile finds its place behind more unfinished ones than a block has threads") {
  if (emulator() != nullptr) emulator()->resident_blocks = 150;
  const std::size_t tiles = emulator() != nullptr ? 161 : 5001;
  CHECK(check_both_ways({CodecId::exact, Element::f32}, data_of(smooth_field<float>(2048 * tiles, 1))) <
        1.02);
  if (emulator() != nullptr) emulator()->resident_blocks = 3;
}

TEMPLATE_TEST_CASE("the bounded codec and the rounding lose exactly what the host's do", "", float, double) {
  const Data raw = data_of(awkward_field<TestType>(15'003));
  for (const codecs::Loss loss :
       {codecs::Loss{Mode::absolute, 1e-3}, {Mode::absolute, 3e-6}, {Mode::absolute, 7}, {Mode::bits, 9}}) {
    CAPTURE(loss.amount);
    const Encoding encoding = lossy<TestType>(CodecId::bounded, loss, raw);
    REQUIRE(encoding.codec == CodecId::bounded);
    CHECK(check_both_ways(encoding, raw) < 1.15);
    Data rounded(raw.size());
    codecs::round_to(encoding.tolerance, encoding.element, raw, rounded.data());
    const DeviceArray values(raw);
    queue().round_to(encoding.tolerance, encoding.element, values.raw(), values.raw(), raw.size());
    CHECK((values.values() == rounded));
  }
}

TEMPLATE_TEST_CASE("zfp gives libzfp's bits at every rate, and leaves what it cannot hold", "", float,
                   double) {
  std::mt19937 random(1);
  std::vector<TestType> values = smooth_field<TestType>(2400, 1);
  for (std::size_t i = 1000; i < values.size(); ++i)
    values[i] =
        i % 50 < 9 ? 0 : std::ldexp(values[i] - 3, static_cast<int>(random() % (i < 1800 ? 4 : 160)) - 60);
  for (double rate = 1; rate < 8 * sizeof(TestType) - 0.5; rate += rate < 4 ? 0.3 : 1) {
    values.pop_back();
    const Data raw = data_of(values);
    const Encoding encoding = lossy<TestType>(CodecId::zfp, {Mode::rate, rate}, raw);
    const Data by_libzfp = encode_on_host(encoding, raw);
    CAPTURE(rate);
    REQUIRE(by_libzfp.size() < raw.size());
    CHECK((encode_on_device(encoding, raw) == by_libzfp));
    CHECK((decode_on_device(by_libzfp, Data(raw.size())) == decode_on_host(by_libzfp, raw.size())));
  }
  using Limits = std::numeric_limits<TestType>;
  for (const TestType value : {Limits::quiet_NaN(), Limits::infinity(), Limits::min()}) {
    values[77] = value;
    const Encoding encoding = lossy<TestType>(CodecId::zfp, {Mode::rate, 8}, data_of(values));
    CHECK(encode_on_device(encoding, data_of(values)).empty());
    CHECK_FALSE(gpu::decodes(encode_on_host(encoding, data_of(values)), bytes_of(values).size()));
  }
}

TEMPLATE_TEST_CASE("decoding reduces in the same pass", "", float, double) {
  const Data raw = data_of(smooth_field<TestType>(5003, 1));
  const std::vector<TestType> own = smooth_field<TestType>(5003, 99);
  for (const Encoding& encoding : {Encoding{CodecId::exact, element_of<TestType>},
                                   lossy<TestType>(CodecId::bounded, {Mode::relative, 1e-4}, raw),
                                   lossy<TestType>(CodecId::zfp, {Mode::rate, 12}, raw)}) {
    const Data chunk = encode_on_host(encoding, raw);
    const Data decoded = decode_on_host(chunk, raw.size());
    for (const gpu::Combine how : {gpu::Combine::sum, gpu::Combine::min, gpu::Combine::max}) {
      std::vector<TestType> expected = own;
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto value = load<TestType>(&decoded[i * sizeof(TestType)]);
        expected[i] = how == gpu::Combine::sum   ? own[i] + value
                      : how == gpu::Combine::min ? std::min(own[i], value)
                                                 : std::max(own[i], value);
      }
      CHECK((decode_on_device(chunk, data_of(own), how) == data_of(expected)));
      const DeviceArray operand(decoded);
      const DeviceArray total(own);
      queue().combine(encoding.element, how, operand.raw(), total.raw(), raw.size());
      CHECK((total.values() == expected));
    }
  }
}

TEMPLATE_TEST_CASE("the range is that of the finite values", "", float, double) {
  REQUIRE(queue().prepare());
  for (const std::vector<TestType>& values :
       {awkward_field<TestType>(70'001), std::vector<TestType>(9, -2),
        std::vector<TestType>(3, std::numeric_limits<TestType>::infinity())}) {
    const DeviceArray array(values);
    queue().find_range(element_of<TestType>, array.raw(), array.bytes());
    finish();
    const codecs::Range expected = codecs::finite_range(element_of<TestType>, bytes_of(values));
    CHECK(queue().outcome().range.low == expected.low);
    CHECK(queue().outcome().range.high == expected.high);
  }
}

TEST_CASE("a damaged chunk is refused; with a checksum to match, unless the host takes it too") {
  const Data raw = data_of(awkward_field<float>(11'000));
  const Data field = data_of(smooth_field<float>(11'000, 1));
  std::mt19937 random(1);
  for (const Data& chunk : {encode_on_host(lossy<float>(CodecId::bounded, {Mode::absolute, 0.05}, raw), raw),
                            encode_on_device({CodecId::exact, Element::u64}, raw),
                            encode_on_host(lossy<float>(CodecId::zfp, {Mode::rate, 4}, field), field)}) {
    for (int trial = 0; trial < 60; ++trial) {
      Data damaged = chunk;
      damaged[4 + random() % (trial % 2 == 0 ? 300 : damaged.size() - 4)] ^=
          static_cast<std::byte>(1 + random() % 255);
      CHECK(decode_on_device(damaged, Data(raw.size())).empty());
      store(damaged.data(), codecs::checksum(Bytes(damaged).subspan(4)));
      Data on_host(raw.size());
      const bool host_accepts = codecs::decode_chunk(damaged, on_host);
      if (!decode_on_device(damaged, Data(raw.size())).empty()) CHECK(host_accepts);
    }
    CHECK((decode_on_device(chunk, Data(raw.size())) == decode_on_host(chunk, raw.size())));
  }
}

}  // namespace compmpi::test
