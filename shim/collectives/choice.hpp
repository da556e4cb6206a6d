// Ours or the MPI library's. Nothing here may depend on what only this rank knows.
#pragma once

#include "shim/collectives/function_ref.hpp"
#include "shim/collectives/team.hpp"

namespace compmpi::collectives {

using NativeCall = FunctionRef<int()>;

// Takes what has arrived before going deaf, and finishes the freed receives that the call may vouch for.
int call_natively(NativeCall call);

struct Choice {
  Collective collective;
  std::size_t bytes;        // the same on all ranks
  std::size_t contributed;  // by this rank, for the report
  NativeCall native_call;   // lets go of the lock by itself

  int leave_to_library() const;
  std::optional<Algorithm> named_algorithm(const Team& team) const;  // by a rule or a setting
};

// Whether the settings insist on an algorithm of ours.
bool insisted_on(Collective collective);

// Whether a call is large enough for a pipeline to be worth a trial.
bool worth_a_pipeline(Collective collective, std::size_t bytes);

// Returns an error that has not been raised.
using OurCall = FunctionRef<int(Algorithm)>;

int run_as(Team& team, const Choice& choice, Algorithm algorithm, OurCall run);

// Runs the algorithm that the settings name; else the one that has proved fastest, the MPI library's
// included. `ours` starts with the likeliest.
int run_fastest(Team& team, const Choice& choice, std::span<const Algorithm> ours, OurCall run);

// Runs the algorithm that the settings name, or else this one.
int run_fixed(Team& team, const Choice& choice, Algorithm ours, OurCall run);

constexpr int degree_of(Algorithm tree) {
  return tree == Algorithm::wide ? 16 : tree == Algorithm::quad ? 4 : tree == Algorithm::binary ? 2 : 1;
}

// Whether the time that a chain takes to fill is a small part of the whole.
constexpr bool fills_a_chain(std::size_t bytes, int nodes) { return bytes / nodes >= 64 * KiB; }

}  // namespace compmpi::collectives
