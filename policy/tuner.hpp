// Finds the fastest algorithm for one collective, communicator and size, the MPI library's among them. All
// ranks give it the same figures, so all get the same answers.
#pragma once

#include <span>
#include <vector>

#include "policy/collective.hpp"

namespace compmpi::policy {

// Of one call that all ranks began together; each is the largest among them.
struct Timing {
  std::int64_t ns = 0;
  std::int64_t codec_ns = 0;
  std::int64_t wire_bytes = 0;  // sent to other nodes
  std::int64_t probes = 0;      // messages that went plain to measure a link
  std::int64_t bytes = 0;       // the call's size
};

// Now and then the algorithms hold a contest: they take calls in turn, and the slow ones drop out. The winner
// then runs untimed until the contest's cost is a small share of its time.
class Tuner {
 public:
  // `ours` starts with the likeliest winner, which takes the first calls unless the MPI library is
  // `favoured`.
  explicit Tuner(std::span<const Algorithm> ours, bool favoured = false);

  struct Turn {
    Algorithm algorithm;
    bool timed;  // record() must follow
  };

  Turn next();
  void record(const Timing& timing);

 private:
  struct Entrant {
    Algorithm algorithm;
    bool running = true;
    std::vector<double> ns_per_byte;
  };

  void scout(const Timing& timing);
  void end_round();
  void end_contest(const Entrant& winner);
  double score(const Entrant& entrant) const;

  std::vector<Entrant> entrants_;
  Algorithm incumbent_;
  unsigned scouting_calls_ = 2;  // the very first may have had to open connections
  bool slow_link_ = false;
  std::uint64_t untimed_calls_ = 0;
  std::size_t turn_ = 0;
  unsigned round_ = 0;
  double share_for_contests_ = 0.02;
};

}  // namespace compmpi::policy
