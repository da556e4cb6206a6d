// What one rank does in a pipelined collective. Plans are arithmetic on ranks and sizes, and know no MPI.
#pragma once

#include <cstdint>

#include "codecs/bytes.hpp"
#include "shim/collectives/plans/tree.hpp"

namespace compmpi::collectives {

struct Span {
  std::int64_t offset = 0;
  std::size_t bytes = 0;
};

// Part `index` of `parts` nearly equal ones. No element is cut in two.
Span part_of(std::size_t bytes, std::size_t index, std::size_t parts);

// The two ends of an edge give it the same key, and no other edge between them in that direction has it.
struct Edge {
  int rank;
  int key;
};

struct Source {
  enum class Kind : unsigned char { own, step, peer };
  Kind kind;
  Edge edge{};           // from a peer
  std::size_t step = 0;  // an earlier one of this rank
};

// Gets a run of bytes, or reduces several in the order given, and passes the result on: all of it chunk by
// chunk. What comes from one other node and nowhere else is forwarded as it came. Any other result is encoded
// here.
struct Step {
  std::size_t bytes = 0;
  std::int64_t own_offset = 0;     // in this rank's contribution
  std::int64_t result_offset = 0;  // in its result
  std::vector<Source> sources;
  std::vector<Edge> targets;
  bool keep = false;   // it is part of this rank's result
  bool feeds = false;  // it is the source of a later step
};

// No step depends, through any ranks, on a later step of its own rank, so steps may be run in order.
struct Plan {
  std::vector<Step> steps;

  // The same on all ranks:
  std::size_t bytes = 0;               // of the whole message
  std::size_t chunk_bytes = SIZE_MAX;  // longer chunks would leave links idle while the pipeline fills
  int roundings = 1;                   // how many encodings of partial results go into a reduction's result
  bool duplex = false;                 // ranks encode and decode at the same time

  // The two things that a rank can do in a tree. The edges of each tree have a number of their own.
  void pass_down(const Kin& kin, int tree, Span span);
  void reduce_up(const Kin& kin, int tree, Span span);

  // Up to the top, and then down again: the second half may come many steps later.
  void reduce_up_and_turn(const Kin& kin, int tree, Span span);
  void pass_down_after_turn(const Kin& kin, int tree, Span span);
};

constexpr int upward_key(int tree) { return 2 * tree; }
constexpr int downward_key(int tree) { return 2 * tree + 1; }

// Into how many lanes to cut this many bytes.
int lanes_for(std::size_t bytes, const Placement& placement);

}  // namespace compmpi::collectives
