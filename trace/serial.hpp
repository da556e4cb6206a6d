// A trace's parts as bytes, before they are compressed. docs/guided.md gives the layout.
#pragma once

#include <stdexcept>

#include "trace/group.hpp"
#include "trace/summary.hpp"

namespace compmpi::trace {

constexpr int most_ranks = 1 << 24;

struct Damaged : std::runtime_error {
  Damaged() : std::runtime_error("it is damaged") {}
};

enum class Purpose : bool {
  merging,
  keeping,  // each formula has one form left
};

std::string serialise(const Summary& summary);
std::string serialise_structure(const std::vector<Group>& groups, Purpose purpose);
std::string serialise_timings(const std::vector<Group>& groups, Purpose purpose);

// These throw Damaged. What they return takes memory in proportion to their input.
Summary parse_summary(std::string_view bytes);
std::vector<Group> parse_groups(const Forms& forms, std::string_view structure, std::string_view timings,
                                Purpose purpose);

}  // namespace compmpi::trace
