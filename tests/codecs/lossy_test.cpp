#include <bit>
#include <cfenv>

#include "policy/values.hpp"
#include "tests/codecs/round_trip.hpp"

namespace compmpi::test {
namespace {

using codecs::CodecId;
using Mode = codecs::Loss::Mode;

template <class Float>
constexpr codecs::Element element_of = sizeof(Float) == 4 ? codecs::Element::f32 : codecs::Element::f64;

template <class Float>
struct Lossy {
  std::vector<Float> values;
  double ratio;
};

template <class Float>
Lossy<Float> send(const std::vector<Float>& values, const codecs::Loss& loss, CodecId codec) {
  const codecs::Tolerance tolerance = tolerance_for(loss, element_of<Float>, bytes_of(values));
  const RoundTrip trip = round_trip(encoding_for(codec, element_of<Float>, tolerance), bytes_of(values));
  Lossy<Float> received{values, trip.ratio};
  std::ranges::copy(trip.decoded, reinterpret_cast<std::byte*>(received.values.data()));
  return received;
}

// Counts the values that break a promise of docs/lossy.md.
template <class Float>
std::size_t violations(const std::vector<Float>& sent, const std::vector<Float>& received,
                       const codecs::Loss& loss) {
  long double low = HUGE_VALL;
  long double high = -HUGE_VALL;
  for (const long double value : sent) {
    if (std::isfinite(value)) low = std::min(low, value), high = std::max(high, value);
  }
  std::size_t broken = 0;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    const long double x = sent[i];
    long double bound = loss.mode == Mode::relative ? loss.amount * (high - low) : loss.amount;
    if (loss.mode == Mode::bits) bound = std::ldexp(std::abs(x), -static_cast<int>(loss.amount));
    if (x == 0 || (bound < 0.5 && x == std::floor(x))) bound = 0;
    if (x != 0 && !std::isnormal(sent[i])) {
      broken += !std::ranges::equal(bytes_of(sent).subspan(i * sizeof(Float), sizeof(Float)),
                                    bytes_of(received).subspan(i * sizeof(Float), sizeof(Float)));
    } else if (loss.mode != Mode::rate) {
      broken += !(std::abs(received[i] - x) <= bound);
    }
  }
  return broken;
}

template <class Float>
double checked_ratio(const std::vector<Float>& values, const char* setting, CodecId codec) {
  CAPTURE(sizeof(Float), setting, codec);
  const codecs::Loss loss = policy::parse_loss(setting).value();
  const Lossy<Float> received = send(values, loss, codec);
  CHECK(violations(values, received.values, loss) == 0);
  return received.ratio;
}

template <class Float>
std::vector<Float> with_special_values(std::vector<Float> values) {
  using Limits = std::numeric_limits<Float>;
  using Bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  const std::array specials = {Limits::quiet_NaN(),
                               Limits::signaling_NaN(),
                               std::bit_cast<Float>(~Bits{0}),
                               Limits::infinity(),
                               -Limits::infinity(),
                               Limits::denorm_min(),
                               -Limits::min() / 3,
                               Limits::min(),
                               Float{0},
                               -Float{0},
                               Float{2},
                               Float{3}};
  for (std::size_t i = 0; i < values.size(); i += 97) values[i] = specials[i / 97 % specials.size()];
  return values;
}

template <class Float>
void check_hard_cases(CodecId codec) {
  using Limits = std::numeric_limits<Float>;
  const std::vector<Float> field = smooth_field<Float>(9001, 1);
  const auto changed = [&](auto change) {
    std::vector<Float> values = field;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Float>(change(i, values[i]));
    return values;
  };
  const std::vector<std::vector<Float>> cases = {
      with_special_values(field),
      changed([](std::size_t, Float) { return 0.1; }),
      changed([](std::size_t, Float) { return Limits::quiet_NaN(); }),
      changed([](std::size_t i, Float) {
        return Limits::max() * (1 - static_cast<Float>(i % 9) * Limits::epsilon());
      }),
      changed([](std::size_t, Float x) { return (x - 3) / 3 * Limits::max(); }),
      changed([](std::size_t, Float x) { return x * Limits::min(); }),
      changed([](std::size_t i, Float x) { return i == 777 ? 1e30 : x * 1e-3; }),
      changed([](std::size_t, Float x) { return x + 1e6; }),
      changed([](std::size_t i, Float x) { return i % 2 == 0 ? std::round(x * 100) : x; }),
      changed([](std::size_t i, Float x) {
        return i % 3 == 0 ? static_cast<Float>(i) * Limits::denorm_min() : x;
      }),
      changed([](std::size_t i, Float x) { return i % 4 != 0 ? 0 : x - 3; }),
  };
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    for (const char* setting :
         {"abs:1e-300", "abs:1e-12", "abs:1e-6", "abs:0.01", "abs:0.4999", "abs:7", "abs:1e300", "rel:1e-9",
          "rel:1e-4", "rel:0.9", "bits:1", "bits:12", "bits:23", "bits:40", "rate:8"}) {
      checked_ratio(cases[i], setting, codec);
    }
  }
  for (std::size_t count = 0; count < 8; ++count)
    checked_ratio(smooth_field<Float>(count, 2), "rel:1e-3", codec);
}

template <class Float>
void check_random_bounds() {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> unit(0, 1);
  int compressed = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const double magnitude = std::pow(10, 40 * unit(random) - 20);
    const double offset = trial % 2 == 0 ? 0.5 : 100 * unit(random);
    std::vector<Float> values(4096);
    for (Float& value : values) value = static_cast<Float>(magnitude * (unit(random) - offset));
    const codecs::Loss loss{Mode::absolute,
                            magnitude * std::pow(10, -(sizeof(Float) == 4 ? 6 : 16) * unit(random))};
    const Lossy<Float> received = send(values, loss, CodecId::bounded);
    CAPTURE(trial);
    REQUIRE(violations(values, received.values, loss) == 0);
    compressed += received.ratio > 1.5;
  }
  CHECK(compressed > 300);
}

}  // namespace

TEST_CASE("each lossy mode holds its bound and beats exact coding") {
  const std::vector<float> floats = with_special_values(smooth_field<float>(50000, 1));
  const std::vector<double> doubles = with_special_values(smooth_field<double>(50000, 1));
  for (const char* setting : {"abs:1e-3", "rel:1e-4", "bits:10"}) {
    CHECK(checked_ratio(floats, setting, CodecId::bounded) > 1.8);
    CHECK(checked_ratio(doubles, setting, CodecId::bounded) > 4);
  }
  CHECK(checked_ratio(doubles, "abs:1e-11", CodecId::bounded) > 1.6);
  CHECK(checked_ratio(floats, "abs:1e-3", CodecId::zfp) > 2);
  CHECK(checked_ratio(doubles, "rel:1e-4", CodecId::zfp) > 3);
  CHECK(checked_ratio(floats, "rate:8", CodecId::zfp) > 3.5);
}

TEST_CASE("zfp at a fixed rate takes that many bits a value, and stays close") {
  const std::vector<double> field = smooth_field<double>(40000, 2);
  const Lossy<double> received = send(field, {Mode::rate, 16}, CodecId::zfp);
  CHECK(std::abs(received.ratio - 4) < 0.01);
  CHECK(violations(field, received.values, {Mode::absolute, 1e-2}) == 0);
}

TEST_CASE("bounds hold for extreme, constant, tiny and mixed values") {
  const CodecId codec = GENERATE(CodecId::bounded, CodecId::zfp);
  check_hard_cases<float>(codec);
  check_hard_cases<double>(codec);
}

TEST_CASE("bounds hold from far above the values' spacing to below it") {
  check_random_bounds<float>();
  check_random_bounds<double>();
}

TEST_CASE("a message that is forwarded ten times is still within the bound") {
  const char* setting = GENERATE("abs:1e-3", "rel:1e-4", "rel:1e-2", "bits:9");
  const codecs::Loss loss = policy::parse_loss(setting).value();
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::vector<float> original = smooth_field<float>(3000, seed);
    for (float& value : original) value *= 1 + static_cast<float>(seed) / 100;
    Lossy<float> message{original, 1};
    for (int hop = 0; hop < 10; ++hop) message = send(message.values, loss, CodecId::bounded);
    CAPTURE(setting, seed);
    REQUIRE(message.ratio > 2);
    REQUIRE(violations(original, message.values, loss) == 0);
  }
}

TEST_CASE("integers never lose anything") {
  const Data data = compressible_bytes(8000, 1);
  for (const CodecId codec : {CodecId::bounded, CodecId::zfp}) {
    const auto element = codecs::Element::u32;
    CHECK(round_trip(encoding_for(codec, element, tolerance_for({Mode::absolute, 1e9}, element, data)), data)
              .decoded == data);
  }
}

TEST_CASE("the program's floating-point traps, rounding and flags neither matter nor change") {
  const CodecId codec = GENERATE(CodecId::exact, CodecId::bounded, CodecId::zfp);
  const std::vector<double> values = with_special_values(smooth_field<double>(5000, 1));
  const codecs::Loss loss{Mode::relative, 1e-4};
  const Lossy<double> expected = send(values, loss, codec);
  Data chunk(codecs::encode_room(bytes_of(values).size()));
  Data decoded(bytes_of(values).size());

  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_ALL_EXCEPT);
  const auto encoding =
      encoding_for(codec, codecs::Element::f64, tolerance_for(loss, codecs::Element::f64, bytes_of(values)));
  const bool intact =
      codecs::decode_chunk({chunk.data(), encode_chunk(encoding, bytes_of(values), chunk.data())}, decoded);
  const int flags = std::fetestexcept(FE_ALL_EXCEPT);
  const int rounding = std::fegetround();
  std::fesetenv(FE_DFL_ENV);

  CHECK(intact);
  CHECK(flags == 0);
  CHECK(rounding == FE_UPWARD);
  CHECK(std::ranges::equal(decoded, bytes_of(expected.values)));
}

}  // namespace compmpi::test
