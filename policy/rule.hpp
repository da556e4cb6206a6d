// One rule of a profile. docs/guided.md explains them.
#pragma once

#include <optional>
#include <vector>

#include "codecs/codec.hpp"
#include "policy/collective.hpp"
#include "policy/lineage.hpp"

namespace compmpi::policy {

// How profiles and reports name elements, in the order of Element.
constexpr std::array<std::string_view, codecs::element_kinds> element_names = {"bytes", "int16", "int32",
                                                                               "int64", "float", "double"};

// What rules go by.
struct Traffic {
  std::optional<Collective> collective;  // none: a point-to-point message
  codecs::Element element;
  std::size_t bytes;
  Lineage communicator;
  int tag = -1;
};

struct Rule {
  // Conditions. An empty one always holds.
  std::vector<std::optional<Collective>> calls;
  std::optional<codecs::Element> element;
  std::size_t min_bytes = 0;
  std::size_t max_bytes = SIZE_MAX;
  std::optional<int> tag;
  std::optional<Lineage> communicator;

  // For messages.
  bool speaks_of_messages = false;
  std::optional<std::optional<codecs::CodecId>> codec;  // an empty one: the policy chooses
  std::optional<codecs::Layout> layout;
  std::optional<codecs::Loss> loss;
  std::optional<codecs::Element> holds;  // what its bytes really are

  std::optional<Algorithm> algorithm;

  bool has_sizes() const { return min_bytes > 0 || max_bytes < SIZE_MAX; }

  bool matches(const Traffic& traffic) const {
    return (calls.empty() || std::find(calls.begin(), calls.end(), traffic.collective) != calls.end()) &&
           element.value_or(traffic.element) == traffic.element && traffic.bytes >= min_bytes &&
           traffic.bytes <= max_bytes && tag.value_or(traffic.tag) == traffic.tag &&
           communicator.value_or(traffic.communicator) == traffic.communicator;
  }
};

// What a message that `rule` matches holds. There need be no rule.
inline codecs::Element element_under(const Rule* rule, const Traffic& traffic) {
  const bool declared = rule != nullptr && rule->holds && traffic.element == codecs::Element::u8 &&
                        traffic.bytes % width_of(*rule->holds) == 0;
  return declared ? *rule->holds : traffic.element;
}

}  // namespace compmpi::policy
