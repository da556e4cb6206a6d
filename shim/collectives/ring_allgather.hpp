#pragma once

#include "shim/collectives/blocks.hpp"
#include "shim/collectives/team.hpp"

namespace compmpi::collectives {

// `own` may be this rank's block of `all`.
int allgather_in_ring(Team& team, const Block& own, const Blocks& all);

}  // namespace compmpi::collectives
