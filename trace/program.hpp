// The order of a rank's calls, with its loops folded.
#pragma once

#include <cstdint>
#include <vector>

namespace compmpi::trace {

// An event or a loop's body, some times in a row.
struct Item {
  std::uint32_t symbol;
  std::uint32_t times;

  static Item of_event(std::size_t index) { return {static_cast<std::uint32_t>(2 * index), 1}; }
  static Item of_loop(std::size_t index, std::uint32_t times) {
    return {static_cast<std::uint32_t>(2 * index + 1), times};
  }
  bool is_loop() const { return symbol % 2 == 1; }
  std::size_t index() const { return symbol / 2; }
  bool operator==(const Item&) const = default;
};

using Body = std::vector<Item>;

struct Program {
  std::vector<Body> bodies;  // each uses only earlier ones; the last is the whole program

  bool operator==(const Program&) const = default;

  // Calls visit() with the index of each event, in order.
  template <class Visit>
  void expand(Visit visit) const {
    struct Place {
      const Body* body;
      std::size_t next;
      std::uint32_t times;
    };
    for (std::vector<Place> places = {{&bodies.back(), 0, 1}}; !places.empty();) {
      Place& place = places.back();
      if (place.next == place.body->size()) {
        place.next = 0;
        if (--place.times == 0) places.pop_back();
      } else if (const Item item = (*place.body)[place.next++]; item.is_loop()) {
        places.push_back({&bodies[item.index()], 0, item.times});
      } else {
        for (std::uint32_t i = 0; i < item.times; ++i) visit(item.index());
      }
    }
  }

  // How often each event occurs, without expanding anything.
  std::vector<double> occurrences(std::size_t events) const {
    std::vector<double> of_events(events);
    std::vector<double> of_bodies(bodies.size());
    of_bodies.back() = 1;
    for (std::size_t body = bodies.size(); body-- > 0;) {
      for (const Item item : bodies[body])
        (item.is_loop() ? of_bodies : of_events)[item.index()] += of_bodies[body] * item.times;
    }
    return of_events;
  }
};

}  // namespace compmpi::trace
