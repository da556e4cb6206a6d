#include "policy/policy.hpp"

#include <map>

#include "tests/policy/in_memory.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace compmpi::policy {
namespace {

using codecs::CodecId;
using codecs::Element;
using test::Data;

constexpr double gigabit = 8;  // nanoseconds a byte
constexpr double infiniband = 0.08;

std::int64_t now_ns = 0;

// Each reading is 2 us after the last, so that codecs on trial have a made-up speed.
std::int64_t fake_clock() { return now_ns += 2'000; }

// A network and a receiver, as the policy gets to see them.
class Simulation {
 public:
  explicit Simulation(const Environment& environment = {})
      : settings_(parse_settings(environment).settings),
        policy_(settings_, 60 * KiB, snapshots_, fake_clock) {}

  double ns_per_byte = gigabit;
  double sender_late_ns = 0;
  bool receiver_late = false;  // it finds everything that was sent eagerly in a socket buffer
  bool overlapped = false;     // the same, but it looks as if it were on time
  bool remembers = false;
  bool duplex = false;
  bool nonblocking = false;
  int peer = 1;
  Candidate latest{};
  std::size_t bytes_sampled = 0;

  struct Tally {
    int compressed = 0;
    std::size_t wire_bytes = 0;
    std::map<CodecId, int> by_codec;
    std::map<Reason, int> by_reason;
  };

  Tally send(int messages, Bytes data, Element element) {
    Tally tally;
    for (int i = 0; i < messages; ++i) {
      InMemory content(data);
      Message message{data.size(), element, peer, static_cast<std::uint64_t>(peer), duplex, settings_.terms};
      message.held_whole = nonblocking;
      const Decision decision = policy_.decide(message, content, {1, {&peer, remembers ? 1U : 0U}});
      bytes_sampled += content.bytes_read;
      now_ns += static_cast<std::int64_t>(ns_per_byte * static_cast<double>(data.size()));
      tally.wire_bytes += decision.left_alone ? data.size() : decision.wire_bytes;
      if (decision.left_alone) {
        ++tally.by_reason[*decision.left_alone];
        plain_ns_per_byte_ = ns_per_byte + sender_late_ns / static_cast<double>(data.size());
      } else {
        if (const SnapshotRef& keep = decision.recall.keep; keep && keep->offer_to(peer)) {
          std::ranges::copy(data, keep->bytes().begin());
          keep->hear_from(peer, true);
        }
        ++tally.compressed;
        latest = decision.choice.candidate;
        ++tally.by_codec[decision.choice.candidate.codec];
        policy_.observe(message, decision, outcome_of(message, decision));
      }
    }
    return tally;
  }

  Policy& policy() { return policy_; }

 private:
  Outcome outcome_of(const Message& message, const Decision& decision) {
    const auto bytes = static_cast<double>(message.bytes);
    const codecs::Codec& codec = codec_of(decision.choice.candidate.codec);
    Outcome outcome{
        decision.wire_bytes, codec.encode_ns_per_byte * bytes, codec.decode_ns_per_byte * bytes, {}};
    const bool stored = decision.stored_bytes > 0;
    const auto timed =
        static_cast<double>(stored ? std::min(decision.stored_bytes, message.bytes) : decision.wire_bytes);
    const double codec_ns = stored ? 0.02 * timed : outcome.encode_ns;
    const double busy_ns = codec_ns + std::min(ns_per_byte, host_ns_per_byte) * timed;
    outcome.arrival = {timed,
                       receiver_late || overlapped ? busy_ns : std::max(busy_ns, ns_per_byte * timed),
                       codec_ns,
                       codec_ns,
                       2 * (busy_ns - codec_ns),
                       std::exchange(plain_ns_per_byte_, 0),
                       sender_late_ns,
                       !receiver_late};
    return outcome;
  }

  Settings settings_;
  Snapshots snapshots_{16 * MiB, allocate};
  Policy policy_;
  double plain_ns_per_byte_ = 0;
};

Data field() {
  const std::vector<float> values = test::smooth_field<float>(250000, 1);
  return {test::bytes_of(values).begin(), test::bytes_of(values).end()};
}

Data repeating_text() {
  const Data phrase = test::random_bytes(301, 1);
  Data text;
  while (text.size() < MiB) text.insert(text.end(), phrase.begin(), phrase.end());
  return text;
}

}  // namespace

TEST_CASE("after a fast first look, short messages that look slow do not decide for long ones") {
  Simulation simulation;
  simulation.policy().assume(0.3);
  const Data data = field();
  REQUIRE(simulation.send(2000, Bytes(data).first(64 * KiB), Element::f32).by_codec[CodecId::strong] > 0);
  simulation.peer = 2;
  CHECK(simulation.send(1, data, Element::f32).compressed == 0);
  CHECK(simulation.send(200, data, Element::f32).compressed > 100);
}

TEST_CASE("a slow link gets compression and a fast one does not, whoever is late") {
  Simulation simulation;
  simulation.receiver_late = GENERATE(false, true);
  simulation.sender_late_ns = simulation.receiver_late ? 0 : GENERATE(0, 2e7);
  const Data data = GENERATE(field(), Data(MiB, std::byte{1}));
  CAPTURE(simulation.receiver_late, simulation.sender_late_ns, data.size());
  SECTION("slow") { CHECK(simulation.send(200, data, Element::f32).compressed >= 190); }
  SECTION("fast") {
    simulation.ns_per_byte = infiniband;
    CHECK(simulation.send(200, data, Element::f32).compressed <= 10);
  }
}

TEST_CASE("the choice follows the link as it changes") {
  Simulation simulation;
  const Data data = field();
  for (const double link : {gigabit, 0.3, gigabit, 0.3}) {
    simulation.ns_per_byte = link;
    simulation.send(50, data, Element::f32);
    const int compressed = simulation.send(100, data, Element::f32).compressed;
    CAPTURE(link, compressed);
    CHECK((link == gigabit ? compressed == 100 : compressed <= 4));
  }
}

TEST_CASE("one transfer that is quick by chance does not stop compression for long") {
  Simulation simulation;
  const Data data = field();
  simulation.ns_per_byte = 0.3;
  simulation.send(1, data, Element::f32);
  simulation.ns_per_byte = gigabit;
  CHECK(simulation.send(20, data, Element::f32).compressed >= 18);
}

TEST_CASE("each peer has its own link") {
  Simulation simulation;
  const Data data = field();
  std::array<int, 2> compressed{};
  for (int i = 0; i < 200; ++i) {
    simulation.peer = i % 2;
    simulation.ns_per_byte = simulation.peer == 0 ? gigabit : infiniband;
    compressed[simulation.peer] += simulation.send(1, data, Element::f32).compressed;
  }
  CHECK(compressed[0] >= 95);
  CHECK(compressed[1] <= 6);
}

TEST_CASE("the choice follows the data, and random data is soon hardly looked at") {
  Simulation simulation;
  CHECK(simulation.send(20, field(), Element::f32).by_codec[CodecId::strong] == 20);
  const Data noise = test::random_bytes(MiB, 1);
  CHECK(simulation.send(20, noise, Element::f32).by_reason[Reason::incompressible] == 20);
  simulation.send(50, repeating_text(), Element::f32);
  CHECK(simulation.send(20, repeating_text(), Element::f32).wire_bytes < 2 * MiB);

  Simulation unmeasured;
  CHECK(unmeasured.send(1000, noise, Element::u8).compressed == 0);
  CHECK(unmeasured.bytes_sampled < 2 * MiB);
}

TEST_CASE("fields that share a stream each get their own codec") {
  Simulation simulation;
  const Data smooth = field();
  const Data text = repeating_text();
  for (int i = 0; i < 20; ++i) {
    CHECK(simulation.send(1, smooth, Element::f32).by_codec[CodecId::strong] == 1);
    CHECK(simulation.send(1, text, Element::f32).by_codec[CodecId::strong] == 0);
  }
}

TEST_CASE("repeats that are too far apart for a chunk do not mislead the choice") {
  const Data tile = field();
  Data tiled;
  for (int i = 0; i < 8; ++i) tiled.insert(tiled.end(), tile.begin(), tile.end());
  CHECK(Simulation().send(5, tiled, Element::f32).by_codec[CodecId::strong] == 5);
}

TEST_CASE("floats that are declared as bytes are laid out as floats, and stay bytes") {
  Simulation simulation(Environment{{"COMPMPI_LOSSY", "rel:1e-3"}});
  CHECK(simulation.send(10, field(), Element::u8).by_codec[CodecId::strong] == 10);
  CHECK(simulation.latest.element == Element::u8);
  CHECK(simulation.latest.layout.width == 4);
}

TEST_CASE("the codec gets stronger as the link gets slower, and comes down again") {
  Simulation simulation(Environment{{"COMPMPI_LOSSY", "rel:1e-3"}});
  const Data data = field();
  for (const double link : {0.8, gigabit, 10 * gigabit, gigabit, 0.8}) {
    simulation.ns_per_byte = link;
    simulation.send(50, data, Element::f32);
    CAPTURE(link);
    CHECK(simulation.send(50, data, Element::f32)
              .by_codec[link < gigabit ? CodecId::bounded : CodecId::strong] >= 47);
  }
}

TEST_CASE("a slow link is noticed although compressed messages arrive while the receiver computes") {
  Simulation simulation;
  simulation.overlapped = true;
  const Data data = field();
  simulation.send(50, data, Element::f32);
  CHECK(simulation.send(200, data, Element::f32).compressed >= 190);
}

TEST_CASE("random data is compressed once it repeats, unless the link is as quick as finding that out") {
  Simulation simulation;
  simulation.remembers = true;
  simulation.ns_per_byte = GENERATE(gigabit, infiniband);
  const Data noise = test::random_bytes(MiB, 1);
  CHECK(simulation.send(1, noise, Element::u8).compressed == 0);
  simulation.send(30, noise, Element::u8);
  const Simulation::Tally tally = simulation.send(100, noise, Element::u8);
  CHECK((simulation.ns_per_byte == gigabit ? tally.wire_bytes < 4 * MiB : tally.compressed <= 2));
}

TEST_CASE("one disturbed transfer does not end compression on a slow link") {
  Simulation simulation;
  const std::vector<float> values = test::particles<float>(MiB / 4, 1, 0);
  constexpr double bytes = MiB;
  // It took 12 ns a byte, in which the codecs seemed busy, and a plain message had taken 6.
  simulation.policy().observe_link({MiB, Element::f32, 1},
                                   {bytes, 12 * bytes, 4 * bytes, 4 * bytes, 3 * bytes, 6, 0, true});
  CHECK(simulation.send(3, test::bytes_of(values), Element::f32).compressed == 3);
}

TEST_CASE("neither pauses nor a receiver's own plain sends make a fast link look slow") {
  Link link(1);
  const auto observe = [&](double waited_ns, double transport_ns) {
    link.observe(512 * KiB, {28 * KiB, waited_ns, 0, 0, transport_ns, 0, 0, true});
  };
  for (const double waited_ns : {600e3, 5e6, 30e3, 5e6}) observe(waited_ns, 0);
  for (int i = 0; i < 8; ++i) observe(600e3, 580e3);
  CHECK(link.ns_per_byte() <= 1.1);
  for (int i = 0; i < 4; ++i) observe(600e3, 0);
  CHECK(link.ns_per_byte() > gigabit);
}

TEST_CASE("a link that was slow is cleared although its messages are too short to time") {
  Link link(gigabit);
  constexpr double bytes = 20 * KiB;
  constexpr double stored = 96 * KiB;
  link.observe(MiB, {stored, gigabit * stored, 0, 0, 0, 0, 0, true});
  double plain = 0;
  for (int i = 0; i < 100; ++i) {
    const Link::Probe probe = link.next_probe();
    if (probe == Link::Probe::plain) {
      plain = 0.8;
      continue;
    }
    const double timed = probe == Link::Probe::stored ? stored : bytes;
    link.observe(MiB, {timed, timed, 0, 0, timed, std::exchange(plain, 0), 0, true});
  }
  CHECK(link.ns_per_byte() < 2);
}

TEST_CASE("a nonblocking exchange that outgrows the budget goes plain on a slow link") {
  Simulation simulation(Environment{{"COMPMPI_MEMORY", "4M"}});
  const std::vector<float> values = test::particles<float>(2 * MiB, 1, 0);
  const Bytes data = test::bytes_of(values);
  simulation.duplex = true;
  CHECK(simulation.send(10, data, Element::f32).compressed == 10);
  simulation.nonblocking = true;
  CHECK(simulation.send(10, data, Element::f32).by_reason[Reason::memory] == 10);
  simulation.duplex = false;
  CHECK(simulation.send(10, data, Element::f32).compressed > 0);
}

TEST_CASE("settings override the choice") {
  const Data noise = test::random_bytes(100000, 1);
  const auto forced_codec = [&](const char* codec, const char* loss, Element element) {
    Simulation simulation({{"COMPMPI_FORCE", "1"}, {"COMPMPI_CODEC", codec}, {"COMPMPI_LOSSY", loss}});
    simulation.ns_per_byte = infiniband;
    const Simulation::Tally tally = simulation.send(20, noise, element);
    REQUIRE(tally.by_codec.begin()->second == 20);
    return tally.by_codec.begin()->first;
  };
  CHECK(forced_codec("zstd", "abs:1", Element::f64) == CodecId::zstd);
  CHECK(forced_codec("bounded", "", Element::f64) == CodecId::exact);
  CHECK(forced_codec("zfp", "", Element::u32) == CodecId::exact);
  CHECK(forced_codec("auto", "abs:1", Element::f64) == CodecId::bounded);
  CHECK(forced_codec("auto", "rate:8", Element::f64) == CodecId::zfp);
}

TEST_CASE("a stream whose receiver stalls is left alone for ever longer") {
  Simulation simulation;
  const Data data = field();
  for (const int expected : {4, 16, 64}) {
    simulation.policy().observe_stall({data.size(), Element::f32, 1, 1, false});
    CHECK(simulation.send(100, data, Element::f32).by_reason[Reason::stalled_receiver] == expected);
  }
}

}  // namespace compmpi::policy
