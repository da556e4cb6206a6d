// Carries out a plan.
#pragma once

#include "shim/collectives/plans/plan.hpp"
#include "shim/collectives/space.hpp"
#include "shim/collectives/team.hpp"

namespace compmpi::collectives {

// What a plan is carried out on.
struct Work {
  Collective collective;
  const Placement& placement;
  Space space;
  const std::byte* own;
  std::byte* result;
  codecs::Element element;
  std::optional<Reduction> reduction = {};
  const policy::Rule* rule = nullptr;       // for this rank's contribution
  std::optional<policy::Terms> terms = {};  // if not those of the settings
  codecs::Range range = {};                 // of this rank's contribution, if a bound is relative to it
  int error = MPI_SUCCESS;  // in getting ready; the plan is still run, so that the other ranks fail too

  void note(int code) { error = error != MPI_SUCCESS ? error : code; }
};

// Sets work.rule, and with it perhaps the element.
void find_rule(Work& work, const Team& team, std::size_t own_bytes);

// Sets work.range if the collective's bound needs it.
int find_range(Work& work, std::size_t own_bytes);

// Returns once this rank has its result and the MPI library has taken all that it sends.
int run_pipeline(Team& team, const Plan& plan, const Work& work);

}  // namespace compmpi::collectives
