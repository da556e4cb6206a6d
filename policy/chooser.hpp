// Finds the codec that gets a message across a given route soonest.
#pragma once

#include <optional>

#include "policy/sampler.hpp"
#include "policy/settings.hpp"

namespace compmpi::policy {

struct Message {
  std::size_t bytes;
  codecs::Element element;
  int peer;
  std::uint64_t stream;  // equal for messages that are likely to be alike
  bool duplex;
  Terms terms;
  std::optional<codecs::Range> range;  // if a relative bound refers to more than these bytes
  bool reduced = false;                // a partial result, which is worked out as it is sent
  bool on_device = false;
};

struct Choice {
  Candidate candidate{};
  Performance performance;
  std::uint64_t kind = 0;  // of data, as far as the chooser tells kinds apart
  std::size_t index = 0;   // among the candidates
};

// Our block codec is quick enough to try on every message. Its rivals are tried now and then, and what they
// achieved is remembered for each stream and kind of data.
class Chooser {
 public:
  explicit Chooser(Clock clock);

  Choice choose(const Message& message, const Route& route, Content& content);
  void observe(const Choice& choice, const Performance& achieved);

 private:
  static constexpr std::size_t max_candidates = 5;

  struct Candidates {
    std::array<Candidate, max_candidates> list{};
    std::size_t count = 0;
  };

  struct Kind {
    std::uint64_t key = 0;
    std::array<std::optional<Performance>, max_candidates> known;
    unsigned messages_to_trial = 0;
    unsigned trial_interval = 2;
  };

  static Candidates candidates_for(const Message& message);
  Performance& block_speed(const Candidate& candidate, bool on_device);
  void try_rivals(const Message& message, const Route& route, Content& content, const Candidates& candidates,
                  double time_to_beat, Kind& kind);

  Clock clock_;
  Sampler sampler_;
  std::array<std::array<Performance, codecs::element_kinds>, codecs::codec_count> block_speeds_;
  std::array<Performance, codecs::codec_count> device_speeds_;
  std::vector<Kind> kinds_;  // by key; a newcomer evicts
  double trial_allowance_ns_ = 2e6;
};

}  // namespace compmpi::policy
