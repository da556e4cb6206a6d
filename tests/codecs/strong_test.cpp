#include <hwy/targets.h>

#include <memory>
#include <utility>

#include "tests/codecs/round_trip.hpp"

namespace compmpi::test {
namespace {

using codecs::CodecId;
using codecs::Element;
using codecs::Encoding;
using codecs::Layout;
using Mode = codecs::Loss::Mode;

Encoding laid_out(Element element, Bytes raw, const codecs::Loss& loss = {}) {
  Encoding encoding = encoding_for(CodecId::strong, element, tolerance_for(loss, element, raw));
  encoding.layout = find_layout(encoding, raw);
  return encoding;
}

Data rounded(const Encoding& encoding, Bytes raw) {
  Data values(raw.begin(), raw.end());
  if (is_float(encoding.element)) round_to(encoding.tolerance, encoding.element, raw, values.data());
  return values;
}

double checked_ratio(const Encoding& encoding, Bytes raw) {
  const RoundTrip trip = round_trip(encoding, raw);
  REQUIRE(std::ranges::equal(trip.decoded, rounded(encoding, raw)));
  return trip.ratio;
}

// Earlier steps, in memory that faults past their ends.
class Steps {
 public:
  void add(Bytes step) {
    guarded_.push_back(std::make_unique<GuardedBytes>(step, GuardedBytes::Against::end));
    past.steps[past.depth++] = guarded_.back()->bytes().data();
  }
  codecs::Past past;

 private:
  std::vector<std::unique_ptr<GuardedBytes>> guarded_;
};

// Smooth in all three directions, but not along any one of them alone.
std::vector<float> grid(std::size_t row, std::size_t rows, std::size_t planes) {
  std::mt19937 random(7);
  std::normal_distribution<float> normal;
  std::vector<float> values(row * rows * planes);
  for (float& value : values) value = normal(random);
  for (const std::size_t lag : {std::size_t{1}, row, row * rows}) {
    for (std::size_t i = lag; i < values.size(); ++i) values[i] += 0.97F * values[i - lag];
  }
  for (float& value : values) value += 3000;
  return values;
}

template <class T>
int check_any_hints() {
  int compressed = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(sizeof(T), seed);
    std::mt19937 random(seed);
    const std::vector<T> values = assorted_integers<T>(1 + seed * 131 % 7000, seed);
    const Bytes raw = bytes_of(values).subspan(seed % 3 == 0 ? seed % sizeof(T) : 0);
    Steps steps;
    for (unsigned step = 1; step <= seed % 5; ++step) {
      std::vector<T> earlier = seed % 2 == 0 ? values : assorted_integers<T>(values.size(), seed + step);
      for (T& value : earlier) value -= static_cast<T>(step * step * (random() % 3));
      steps.add(bytes_of(earlier).last(raw.size()));
    }
    Encoding encoding = laid_out(seed % 3 == 0 ? Element::u8 : codecs::integer_element(sizeof(T)), raw);
    encoding.past = steps.past;
    compressed += checked_ratio(encoding, raw) > 1.1;
    encoding.layout = {
        static_cast<std::uint8_t>(1 << random() % 4), static_cast<std::uint8_t>(1 + random() % 40),
        static_cast<std::uint32_t>(random() % 300), static_cast<std::uint32_t>(random() % 9000)};
    checked_ratio(encoding, raw);
  }
  return compressed;
}

}  // namespace

TEST_CASE("the strong codec returns any data exactly, whatever layout and past it is given") {
  CHECK(check_any_hints<std::uint8_t>() > 70);
  CHECK(check_any_hints<std::uint16_t>() > 70);
  CHECK(check_any_hints<std::uint32_t>() > 70);
  CHECK(check_any_hints<std::uint64_t>() > 70);
}

TEST_CASE("rows and planes are found, and shorten exact and lossy chunks") {
  const auto [row, rows] =
      GENERATE(std::pair<std::size_t, std::size_t>{37, 23}, std::pair<std::size_t, std::size_t>{200, 50});
  const codecs::Loss loss = GENERATE(codecs::Loss{}, codecs::Loss{Mode::relative, 1e-5});
  const std::vector<float> values = grid(row, rows, 300000 / row / rows);  // several sections
  Encoding encoding = laid_out(Element::f32, bytes_of(values), loss);
  REQUIRE(encoding.layout ==
          Layout{4, 1, static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(row * rows)});
  const double in_three = checked_ratio(encoding, bytes_of(values));
  encoding.layout.plane = 0;
  const double in_two = checked_ratio(encoding, bytes_of(values));
  encoding.layout.row = 0;
  CHECK(in_three > 1.05 * in_two);
  CHECK(in_two > 1.05 * checked_ratio(encoding, bytes_of(values)));
}

TEST_CASE("records are found, whatever type they are said to have") {
  const std::size_t fields = GENERATE(3, 5, 19);
  const std::vector<double> smooth = smooth_field<double>(4000, 1);
  std::vector<double> records;
  for (std::size_t i = 0; i < smooth.size() * fields; ++i)
    records.push_back(smooth[i / fields] * std::pow(-37.0, i % fields));
  const Encoding declared = laid_out(Element::f64, bytes_of(records));
  CHECK(declared.layout.stride == fields);
  const double ratio = checked_ratio(declared, bytes_of(records));
  CHECK(ratio > 1.2);
  for (const std::size_t before : {0, 1, 5}) {
    Data pickle = random_bytes(before, 1);
    pickle.insert(pickle.end(), bytes_of(records).begin(), bytes_of(records).end());
    const Encoding as_bytes = laid_out(Element::u8, pickle);
    CHECK(as_bytes.layout.width == 8);
    CHECK(checked_ratio(as_bytes, pickle) > 0.99 * ratio);
  }
}

TEST_CASE("packed records of an odd size, and integers inside doubles, are found") {
  std::mt19937 random(3);
  Data packed(13 * 5000, std::byte{0x42});
  for (std::uint32_t i = 0; i < 5000; ++i)
    store(store(&packed[13 * i + 5], static_cast<std::uint32_t>(random() % 60000)), i / 9);
  const Encoding bytes = laid_out(Element::u8, packed);
  CHECK(bytes.layout.stride * bytes.layout.width == 13);
  CHECK(checked_ratio(bytes, packed) > 5.5);

  std::vector<std::uint32_t> small(20000);
  for (std::uint32_t& value : small) value = 1000000 + random() % 200;
  CHECK(checked_ratio(laid_out(Element::f64, bytes_of(small)), bytes_of(small)) > 3.5);
}

TEMPLATE_TEST_CASE("each earlier step shortens a chunk, and the decoder must have the same ones", "", float,
                   double) {
  const codecs::Loss loss =
      GENERATE(codecs::Loss{}, codecs::Loss{Mode::absolute, 2e-6}, codecs::Loss{Mode::bits, 22});
  const std::vector<TestType> now = particles<TestType>(20001, 1, 10);
  Encoding encoding = laid_out(sizeof(TestType) == 4 ? Element::f32 : Element::f64, bytes_of(now), loss);
  double ratio = checked_ratio(encoding, bytes_of(now));
  Steps steps;
  for (int back = 1; back <= (sizeof(TestType) == 8 && !loss.allowed() ? 4 : 2); ++back) {
    steps.add(rounded(encoding, bytes_of(particles<TestType>(now.size(), 1, 10 - back))));
    encoding.past = steps.past;
    const double before = std::exchange(ratio, checked_ratio(encoding, bytes_of(now)));
    CHECK(ratio > 1.1 * before);
  }
  const Data chunk = encoded(encoding, bytes_of(now));
  Data decoded(bytes_of(now).size());
  CHECK_FALSE(codecs::decode_chunk(chunk, decoded));
  std::swap(steps.past.steps[0], steps.past.steps[1]);
  CHECK_FALSE(codecs::decode_chunk(chunk, decoded, steps.past));
}

TEST_CASE("a repeat of random bytes is next to nothing") {
  const Data noise = random_bytes(300000, 1);
  Steps steps;
  steps.add(noise);
  CHECK(checked_ratio({CodecId::strong, Element::u8, {}, {}, steps.past}, noise) > 4000);
}

TEMPLATE_TEST_CASE("the strong codec loses what rounding does, in odd values and an odd past too", "", float,
                   double) {
  using Limits = std::numeric_limits<TestType>;
  const std::array<TestType, 7> odd = {Limits::quiet_NaN(),
                                       Limits::signaling_NaN(),
                                       Limits::infinity(),
                                       -Limits::infinity(),
                                       Limits::denorm_min(),
                                       Limits::max(),
                                       -0.0};
  const std::size_t every = GENERATE(2, 11, 1000);
  const codecs::Loss loss =
      GENERATE(codecs::Loss{}, codecs::Loss{Mode::absolute, 1e-3}, codecs::Loss{Mode::bits, 8});
  const auto step = [&](int number) {
    std::vector<TestType> values = particles<TestType>(9000, 2, number);
    for (std::size_t i = number; i < values.size(); i += every)
      values[i] = odd[(i / every + number) % odd.size()];
    return values;
  };
  Steps steps;
  for (int back = 1; back <= 4; ++back) steps.add(bytes_of(step(5 - back)));
  const std::vector<TestType> now = step(5);
  Encoding encoding = laid_out(sizeof(TestType) == 4 ? Element::f32 : Element::f64, bytes_of(now), loss);
  encoding.past = steps.past;
  CHECK(checked_ratio(encoding, bytes_of(now)) > (every == 1000 ? 1.3 : 0.99));
}

TEST_CASE("the strong codec keeps the bytes of a partial value under a bound") {
  const std::vector<float> values = smooth_field<float>(5000, 1);
  const Bytes raw = std::as_bytes(std::span(values)).first(4 * 4999 + 3);
  const codecs::Loss loss{codecs::Loss::Mode::absolute, 1e-3};
  codecs::Encoding encoding =
      encoding_for(CodecId::strong, Element::f32, tolerance_for(loss, Element::f32, raw));
  encoding.past.steps[0] = raw.data();
  encoding.past.depth = GENERATE(0, 1);
  const RoundTrip trip = round_trip(encoding, raw);
  CHECK(trip.ratio > 2);
  CHECK(std::ranges::equal(Bytes(trip.decoded).last(3), raw.last(3)));
}

TEST_CASE("every vector unit reads the strong chunks of every other") {
  const std::vector<double> doubles = particles<double>(5003, 1, 2);
  const std::vector<float> floats = grid(30, 20, 9);
  const std::vector<std::uint16_t> halves = assorted_integers<std::uint16_t>(5001, 3);
  Steps steps;
  for (const int step : {1, 0}) steps.add(bytes_of(particles<double>(doubles.size(), 1, step)));
  const std::array<std::pair<Encoding, Bytes>, 3> cases = {
      {{{CodecId::strong, Element::f64, {}, {}, steps.past}, bytes_of(doubles)},
       {laid_out(Element::f32, bytes_of(floats), {Mode::relative, 1e-4}), bytes_of(floats)},
       {laid_out(Element::u16, bytes_of(halves)), bytes_of(halves)}}};
  const std::int64_t targets = hwy::SupportedTargets() & ~(HWY_DISABLED_TARGETS);
  for (const auto& [encoding, raw] : cases) {
    const Data chunk = encoded(encoding, raw);
    REQUIRE(chunk.size() < raw.size());
    for (std::int64_t left = targets; left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left & -left);
      CAPTURE(codecs::vector_unit());
      CHECK(std::ranges::equal(encoded(encoding, raw), chunk));
      checked_ratio(encoding, raw);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace compmpi::test
