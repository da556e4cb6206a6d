#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "tests/support/catch.hpp"
#include "trace/file.hpp"
#include "trace/folder.hpp"

namespace compmpi::trace {
namespace {

using Log = std::vector<Event>;
using RankProgram = std::function<Log(int rank)>;

Event send(std::int64_t to, std::int64_t bytes = 100) {
  return {Call::Send, {{Key::to, to}, {Key::bytes, bytes}}};
}

// As a job does it: each rank folds its calls, and they merge in a tree.
std::string record(int ranks, const RankProgram& program) {
  const Forms forms(ranks);
  std::vector<std::vector<Group>> shares(ranks);
  std::string blocks;
  std::uint64_t count = 1;
  for (int rank = 0; rank < ranks; ++rank) {
    Folder folder;
    for (const Event& event : program(rank)) {
      folder.add(event, 1000, 2000);
      if (!folder.is_full()) continue;
      blocks += file_block({folder.seal(forms, rank)});
      ++count;
    }
    shares[rank] = {folder.seal(forms, rank)};
  }
  for (int distance = 1; distance < ranks; distance *= 2) {
    for (int rank = 0; rank + distance < ranks; rank += 2 * distance) {
      const std::vector<Group>& later = shares[rank + distance];
      merge(forms, shares[rank],
            parse_groups(forms, serialise_structure(later, Purpose::merging),
                         serialise_timings(later, Purpose::merging), Purpose::merging));
    }
  }
  return file_start({ranks, 1}) + file_block(shares[0]) + blocks + file_end(count);
}

class Saved {
 public:
  explicit Saved(const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }
  ~Saved() { std::filesystem::remove(path); }
  Saved(const Saved&) = delete;
  Saved& operator=(const Saved&) = delete;

  const std::string path =
      std::filesystem::temp_directory_path() / ("compmpi-" + std::to_string(getpid()) + ".trace");
};

// Returns the size of the file.
std::size_t check_expands(int ranks, const RankProgram& program) {
  const std::string bytes = record(ranks, program);
  const Saved saved(bytes);
  const int step = ranks > 64 ? 37 : 1;
  for (int rank = 0; rank < ranks; rank += step) {
    Log expanded;
    Calls(saved.path, rank).for_each([&](const Event& event, const Pattern&) { expanded.push_back(event); });
    CAPTURE(ranks, rank);
    REQUIRE((expanded == program(rank)));
  }
  return bytes.size();
}

// All ranks draw the same numbers.
// NOLINTNEXTLINE(misc-no-recursion)
void add_random_calls(std::mt19937 random, int rank, int ranks, int depth, Log& log) {
  for (unsigned left = 1 + random() % 5; left > 0; --left) {
    const std::int64_t a = random() % 7;
    const std::array<std::int64_t, 7> peers = {a,
                                               (rank + a) % ranks,
                                               rank ^ a,
                                               rank / 4 * 4 + (rank + a) % 4,
                                               rank * 7919 % ranks,
                                               rank > a ? rank - 1 : none,
                                               rank / 2};
    const std::mt19937 inner(random());
    const unsigned kind = random() % 6;
    const std::int64_t peer = peers[random() % peers.size()];
    if (kind < 2 && depth < 3) {
      for (int i = 0; i < a + (kind == 0 ? rank % 2 : 0); ++i)
        add_random_calls(inner, rank, ranks, depth + 1, log);
    } else if (kind == 2) {
      log.push_back({Call::Barrier});
    } else if (kind != 3 || rank % 3 == 0) {
      log.push_back(send(peer, a == 0 ? INT64_MAX - rank : a));
    }
  }
}

RankProgram steps_on_grid(int side, int steps) {
  return [=](int rank) {
    const int x = rank % side;
    const int y = rank / side;
    Log log;
    for (int step = 0; step < steps; ++step) {
      for (int sweep = 0; sweep < 3; ++sweep) {
        log.insert(log.end(), {send(y * side + (x + 1) % side), send((y + side - 1) % side * side + x),
                               send((y + 1) % side * side + (x + 1) % side), send(x > 0 ? rank - 1 : none)});
      }
      log.insert(log.end(), {send(x * side + y), send(rank ^ 2), send(y * side), send(0, 8)});
    }
    return log;
  };
}

}  // namespace

TEST_CASE("random programs expand to exactly their calls") {
  std::size_t calls = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const int ranks = std::array{1, 2, 3, 8, 12, 16, 18}[seed % 7];
    check_expands(ranks, [&](int rank) {
      Log log;
      add_random_calls(std::mt19937(seed), rank, ranks, 0, log);
      calls += log.size();
      return log;
    });
  }
  CHECK(calls > 20000);
}

TEST_CASE("a regular program's trace grows neither with its steps nor with its ranks") {
  const auto few = static_cast<double>(check_expands(16, steps_on_grid(4, 100)));
  CHECK(few < 300);
  CHECK(static_cast<double>(check_expands(16, steps_on_grid(4, 10000))) < 1.05 * few);
  CHECK(static_cast<double>(check_expands(64, steps_on_grid(8, 100))) < 1.15 * few);
  CHECK(static_cast<double>(check_expands(1024, steps_on_grid(32, 100))) < 1.3 * few);
}

TEST_CASE("tags that add a rank or a cell of a skewed grid to a round number merge") {
  const auto sweeps = [](int side) {
    return [=](int rank) {
      const int x = rank % side;
      const int y = rank / side;
      Log log;
      for (int stage = 0; stage < 4; ++stage) {
        for (const int tag : {10000 + rank, 20000 + (x + y + stage) % side + (side + stage - x) % side * side,
                              30000 + (y + stage) % side + (side + x - y) % side * side})
          log.push_back({Call::Send, {{Key::tag, tag}}});
      }
      return log;
    };
  };
  const auto few = static_cast<double>(check_expands(16, sweeps(4)));
  for (const int side : {7, 8, 60})
    CHECK(static_cast<double>(check_expands(side * side, sweeps(side))) < 1.3 * few);
}

TEST_CASE("a program that does not fold goes into several segments") {
  const RankProgram irregular = [](int rank) {
    Log log;
    for (int i = 0; i < 25000; ++i) log.push_back(send(i % 2, i * (rank + 1)));
    return log;
  };
  check_expands(2, irregular);
  int groups = 0;
  read_trace(Saved(record(2, irregular)).path, [&](const Summary&, const Forms&, const Group&) { ++groups; });
  CHECK(groups >= 5);
}

TEST_CASE("a trace that is cut or altered anywhere is refused, or says the same") {
  const std::string whole = record(16, steps_on_grid(4, 3));
  std::size_t refused = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    CHECK_THROWS_AS(read_trace(Saved(whole.substr(0, i)).path), std::runtime_error);
    std::string altered = whole;
    altered[i] = static_cast<char>(altered[i] ^ 1 << i % 8);
    try {
      Log log;
      Calls(Saved(altered).path, 5).for_each([&](const Event& event, const Pattern&) {
        log.push_back(event);
      });
      CHECK((log == steps_on_grid(4, 3)(5)));
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  CHECK(refused > whole.size() * 9 / 10);
  CHECK_THROWS(read_trace(Saved(whole + 'x').path));
}

TEST_CASE("damage that gets past the checksum is refused, or still expands") {
  const Forms forms(16);
  std::vector<Group> groups;
  read_trace(Saved(record(16, steps_on_grid(4, 3))).path,
             [&](const Summary&, const Forms&, const Group& group) { groups.push_back(group); });
  const std::string structure = serialise_structure(groups, Purpose::keeping);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string damaged = structure;
    for (int hits = 0; hits <= trial % 2; ++hits)
      damaged[random() % damaged.size()] = static_cast<char>(random() >> trial % 32);
    try {
      for (const Group& group :
           parse_groups(forms, damaged, serialise_timings(groups, Purpose::keeping), Purpose::keeping))
        CHECK(group.program.occurrences(group.events_of(forms, group.ranks.first()).size()).size() ==
              group.events.size());
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  CHECK(refused > 2000);
}

}  // namespace compmpi::trace
