#pragma once

#include "codecs/chunk.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace compmpi::test {

inline Data encoded(const codecs::Encoding& encoding, Bytes raw) {
  const GuardedBytes input(raw, GuardedBytes::Against::end);
  const GuardedBytes room(Data(codecs::encode_room(raw.size()), std::byte{0x5a}), GuardedBytes::Against::end);
  const MutableBytes chunk =
      room.bytes().first(codecs::encode_chunk(encoding, input.bytes(), room.bytes().data()));
  REQUIRE(chunk.size() <= raw.size() + 16);
  return {chunk.begin(), chunk.end()};
}

struct RoundTrip {
  Data decoded;
  double ratio;
};

// Any access outside the buffers faults.
inline RoundTrip round_trip(const codecs::Encoding& encoding, Bytes raw) {
  const GuardedBytes chunk(encoded(encoding, raw), GuardedBytes::Against::end);
  const GuardedBytes output(Data(raw.size(), std::byte{0xa5}), GuardedBytes::Against::end);
  REQUIRE(codecs::decode_chunk(chunk.bytes(), output.bytes(), encoding.past));
  return {{output.bytes().begin(), output.bytes().end()},
          static_cast<double>(raw.size()) / static_cast<double>(chunk.bytes().size())};
}

inline double exact_ratio(codecs::CodecId codec, codecs::Element element, Bytes raw) {
  const RoundTrip trip = round_trip(codecs::encoding_for(codec, element, {}), raw);
  REQUIRE(std::ranges::equal(trip.decoded, raw));
  return trip.ratio;
}

// Random tiles that take every path of the block codecs: widths, lags, shifts, signs and zeros.
template <class T>
std::vector<T> assorted_integers(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  const unsigned noise_bits = random() % (8 * sizeof(T));
  const unsigned shift = random() % 3 == 0 ? random() % (8 * sizeof(T)) : 0;
  const std::size_t lag = 1 + random() % 9;
  const std::uint64_t drift = random() % 2;
  const unsigned zero_percent = std::array{0U, 0U, 3U, 50U, 99U}[random() % 5];
  const bool random_signs = random() % 4 == 0;
  std::array<std::uint64_t, 9> columns{};
  for (std::uint64_t& column : columns) column = seed % 2 == 0 ? random() : 0;
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t noise = (random() & ((1ULL << noise_bits) - 1)) - (1ULL << noise_bits) / 2;
    const std::uint64_t sign = random_signs ? random() % 2 << (8 * sizeof(T) - 1) : 0;
    const std::uint64_t value = ((columns[i % lag] + noise) << shift) ^ sign;
    columns[i % lag] += drift * noise;
    values[i] = random() % 100 < zero_percent ? 0 : static_cast<T>(value);
  }
  return values;
}

}  // namespace compmpi::test
