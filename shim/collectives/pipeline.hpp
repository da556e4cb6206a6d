// Carries out a plan.
#pragma once

#include "shim/collectives/plans/plan.hpp"
#include "shim/collectives/team.hpp"

namespace compmpi::collectives {

struct Reduction {
  MPI_Op op;
  MPI_Datatype type;
  // Partial results are rounded to this before they cross a link, so that the bits do not depend on the
  // codec.
  codecs::Tolerance rounding = {};
};

// What a plan is carried out on.
struct Work {
  Collective collective;
  const Placement& placement;
  const std::byte* own;
  std::byte* result;
  codecs::Element element;
  std::optional<Reduction> reduction = {};
  std::optional<policy::Terms> terms = {};  // if not those of the settings
  codecs::Range range = {};                 // of this rank's contribution, if a bound is relative to it
};

// Of a contribution; empty unless the collective's bound needs it.
codecs::Range range_for(Collective collective, codecs::Element element, Bytes contribution);

// Returns once this rank has its result and the MPI library has taken all that it sends.
int run_pipeline(Team& team, const Plan& plan, const Work& work);

}  // namespace compmpi::collectives
