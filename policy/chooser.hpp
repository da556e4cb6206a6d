// Finds the codec that gets a message across a given route soonest.
#pragma once

#include <optional>

#include "policy/history.hpp"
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
  bool backlog = false;  // see Route
  unsigned crowding_percent = 100;
  bool held_whole = false;  // all its chunks are made at once, by a nonblocking send
};

struct Choice {
  Candidate candidate{};
  Performance performance;
  std::uint64_t kind = 0;              // of data, as far as the chooser tells kinds apart
  std::optional<std::size_t> finding;  // of that kind, unless the message's own sample decided
  double sampled_ratio = 1;
  double highest_ratio = 1;      // that any codec has shown, however slow
  bool past_is_useless = false;  // it was, when last tried on this kind
};

// Our block codec is quick enough to try on every message. Its rivals are tried now and then, and what they
// achieved is remembered for each stream and kind of data.
class Chooser {
 public:
  explicit Chooser(Clock clock);

  Choice choose(const Message& message, const Route& route, Content& content, const Outlook& outlook);
  void observe(const Choice& choice, const Performance& achieved);

  // What the strong codec would do with a past that leaves this share of the bits.
  Performance with_past(const Message& message, const codecs::Layout& layout, double share_left);

  static bool may_use_past(const Message& message);

 private:
  static constexpr std::size_t max_candidates = 6;
  // The strong codec has one more for each depth of the past, and one for repeats.
  static constexpr std::size_t repeat_finding = max_candidates + codecs::Past::most_steps;

  struct Candidates {
    std::array<Candidate, max_candidates> list{};
    std::size_t count = 0;
  };

  struct Kind {
    std::uint64_t key = 0;
    std::array<std::optional<Performance>, repeat_finding + 1> findings;
    double sample_bias = 1;  // what the block codec achieves, over what its sample promises
    codecs::Layout layout;
    std::size_t laid_out_bytes = 0;  // the size of the message that it was found in
    bool past_is_useless = false;
    unsigned messages_to_trial = 0;
    unsigned trial_interval = 8;
    double tried_at_ns_per_byte = 0;  // a slower link may afford codecs that were not worth trying
  };

  struct Occasion {
    const Message& message;
    const Route& route;
    Content& content;
    const Outlook& outlook;
    const Candidates& candidates;
    double sampled_ratio;  // the block codec's

    std::size_t finding_of(std::size_t candidate) const;
  };

  static Candidates candidates_for(const Message& message);
  Kind& kind_for(std::uint64_t key, std::size_t message_bytes);
  Performance& usual_speed(const Candidate& candidate, bool on_device);
  double& allowance_of(const Message& message);
  bool is_time_for_trial(const Occasion& occasion, double message_ns, Kind& kind);
  void prefer_rivals(const Occasion& occasion, double best_ns, Kind& kind, Choice& best);
  void try_rivals(const Occasion& occasion, double time_to_beat, Kind& kind);
  void try_strong(const Occasion& occasion, std::size_t index, Kind& kind);

  Clock clock_;
  Sampler sampler_;
  std::array<std::array<Performance, codecs::element_kinds>, codecs::codec_count> host_speeds_;
  std::array<Performance, codecs::codec_count> device_speeds_;
  std::vector<Kind> kinds_;  // by key; a newcomer evicts
  std::array<std::uint64_t, 512> tried_streams_{};
  std::array<double, 2> allowances_ns_ = {4e6, 2e6};
};

}  // namespace compmpi::policy
