#pragma once

#include <cstdint>

namespace compmpi::policy {

// Which child of which child of MPI_COMM_WORLD a communicator is, in few enough bits for a tag; 0 if that is
// unknown.
using Lineage = std::uint64_t;
constexpr Lineage world_lineage = 1;

// Appends the child's number in groups of three bits, each with a fourth that says whether more follow.
constexpr Lineage lineage_of(Lineage parent, std::uint64_t child) {
  do {
    if (parent == 0 || parent >> 32 != 0) return 0;
    parent = parent << 4 | (child > 7 ? 8 : 0) | (child & 7);
  } while ((child >>= 3) != 0);
  return parent;
}

}  // namespace compmpi::policy
