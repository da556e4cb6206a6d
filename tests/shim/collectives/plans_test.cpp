// Runs every rank's plan on made-up values, with no MPI.
#include <deque>
#include <functional>
#include <map>
#include <numeric>

#include "policy/hash.hpp"
#include "shim/collectives/plans/algorithms.hpp"
#include "tests/support/catch.hpp"

namespace compmpi::collectives {
namespace {

Placement in_blocks(int ranks, int per_node) {
  std::vector<int> labels(ranks);
  for (int rank = 0; rank < ranks; ++rank) labels[rank] = rank / per_node;
  return Placement(labels);
}

Placement scattered(int ranks, int nodes) {
  std::vector<int> labels(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    labels[rank] = rank < 2 ? rank : hash_of(rank) % nodes * hash_of(rank, 1) % nodes;
  return Placement(labels);
}

Placement round_robin(int ranks, int nodes) {
  std::vector<int> labels(ranks);
  for (int rank = 0; rank < ranks; ++rank) labels[rank] = 100 - rank % nodes;
  return Placement(labels);
}

std::vector<Placement> small_placements() {
  std::vector<Placement> placements;
  for (int ranks = 2; ranks <= 19; ++ranks) placements.push_back(in_blocks(ranks, 1));
  for (const int ranks : {5, 8, 23, 130}) {
    placements.push_back(in_blocks(ranks, 4));
    placements.push_back(round_robin(ranks, 3));
    placements.push_back(scattered(ranks, 7));
  }
  return placements;
}

std::vector<Placement> placements_up_to_4096() {
  std::vector<Placement> placements = small_placements();
  for (const Placement& large : {in_blocks(4096, 1), in_blocks(4096, 64), scattered(4095, 100)})
    placements.push_back(large);
  return placements;
}

// A run of bytes: whose contributions it holds, from which offset of theirs, and in what order they were
// combined.
struct Contents {
  std::uint64_t ranks = 0;  // the sum of their hashes
  std::int64_t offset = 0;
  std::size_t bytes = 0;
  std::uint64_t order = 0;
  int roundings = 0;
};

std::uint64_t all_of(const Placement& placement) {
  std::uint64_t sum = 0;
  for (int rank = 0; rank < placement.ranks(); ++rank) sum += hash_of(rank);
  return sum;
}

// Each rank takes its steps strictly in order, which is the least that the pipeline does.
class Simulation {
 public:
  Simulation(const Placement& placement, const std::function<Plan(int)>& plan_of)
      : sent(placement.nodes()),
        received(placement.nodes()),
        encoded(placement.ranks()),
        results(placement.ranks()),
        placement_(placement),
        values_(placement.ranks()) {
    for (int rank = 0; rank < placement.ranks(); ++rank) {
      plans.push_back(plan_of(rank));
      runnable_.push_back(rank);
    }
    for (; !runnable_.empty(); runnable_.pop_front()) {
      while (take_step(runnable_.front())) {
      }
    }
    bool finished = true;
    for (int rank = 0; rank < placement.ranks(); ++rank)
      finished &= values_[rank].size() == plans[rank].steps.size();
    CHECK(finished);
    CHECK(in_flight_.empty());
    CHECK(consistent_);
  }

  // Whether the rank's result is these contributions to that part of the message, each byte once.
  bool has(int rank, std::uint64_t ranks, Span span, std::int64_t result_offset) const {
    std::size_t covered = 0;
    for (auto piece = results[rank].lower_bound(result_offset); covered < span.bytes; ++piece) {
      const auto at = static_cast<std::int64_t>(covered);
      if (piece == results[rank].end() || piece->first != result_offset + at) return false;
      if (piece->second.ranks != ranks || piece->second.offset != span.offset + at) return false;
      if (piece->second.roundings > plans[rank].roundings) return false;
      covered += piece->second.bytes;
    }
    return covered == span.bytes;
  }

  bool all_have_the_same_bits() const {
    const auto order = [](const auto& piece) { return piece.second.order; };
    return std::ranges::all_of(results, [&](const auto& result) {
      return std::ranges::equal(result, results[0], {}, order, order);
    });
  }

  std::size_t most_through_a_link() const {
    return std::max(std::ranges::max(sent), std::ranges::max(received));
  }

  std::vector<Plan> plans;
  std::vector<std::size_t> sent, received;  // by node, over its link
  std::vector<std::size_t> encoded;         // by rank
  std::vector<std::map<std::int64_t, Contents>> results;

 private:
  bool take_step(int rank) {
    if (values_[rank].size() == plans[rank].steps.size()) return false;
    const Step& step = plans[rank].steps[values_[rank].size()];
    const auto key_of = [&](const Source& source) {
      return std::tuple(source.edge.rank, rank, source.edge.key);
    };
    for (const Source& source : step.sources) {
      if (source.kind == Source::Kind::peer && !in_flight_.contains(key_of(source))) return false;
    }
    Contents value;
    for (const Source& source : step.sources) {
      Contents operand{hash_of(rank), step.own_offset, step.bytes, hash_of(rank)};
      if (source.kind == Source::Kind::step) operand = values_[rank].at(source.step);
      if (source.kind == Source::Kind::peer) operand = in_flight_.extract(key_of(source)).mapped();
      const bool first = &source == step.sources.data();
      consistent_ &= operand.bytes == step.bytes && (first || operand.offset == value.offset);
      value = first ? operand
                    : Contents{value.ranks + operand.ranks, value.offset, value.bytes,
                               hash_of(value.order, operand.order), value.roundings + operand.roundings};
    }
    const auto far = [&](const Edge& edge) { return placement_.apart(rank, edge.rank); };
    const bool relays =
        step.sources.size() == 1 && step.sources[0].kind == Source::Kind::peer && far(step.sources[0].edge);
    consistent_ &= std::ranges::is_partitioned(step.targets, far);
    if (!relays && std::ranges::any_of(step.targets, far)) {
      ++value.roundings;
      value.order = hash_of(value.order);
      encoded[rank] += step.bytes;
    }
    for (const Edge& target : step.targets) {
      consistent_ &= in_flight_.try_emplace({rank, target.rank, target.key}, value).second;
      runnable_.push_back(target.rank);
      sent[placement_.node_of(rank)] += far(target) ? step.bytes : 0;
      received[placement_.node_of(target.rank)] += far(target) ? step.bytes : 0;
    }
    if (step.keep && step.bytes > 0)
      consistent_ &= results[rank].try_emplace(step.result_offset, value).second;
    values_[rank].push_back(value);
    return true;
  }

  const Placement& placement_;
  std::vector<std::vector<Contents>> values_;
  std::map<std::tuple<int, int, int>, Contents> in_flight_;
  std::deque<int> runnable_;
  bool consistent_ = true;
};

bool for_all_ranks(const Placement& placement, const std::function<bool(int)>& holds) {
  bool all = true;
  for (int rank = 0; rank < placement.ranks(); ++rank) all &= holds(rank);
  return all;
}

std::vector<Span> uneven_blocks(int ranks) {
  std::vector<Span> blocks;
  for (std::int64_t rank = 0, offset = 0; rank < ranks; ++rank) {
    blocks.push_back({offset, rank % 5 == 3 ? 0 : 1000 + 8 * hash_of(rank) % 40'000});
    offset += static_cast<std::int64_t>(blocks.back().bytes);
  }
  return blocks;
}

constexpr std::size_t rounding_bytes = 64 * 32;  // parts are whole numbers of 64 bytes

}  // namespace

TEST_CASE("parts cover a message, differ little, and cut no element") {
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{100}, 3 * MiB + 12, 1000 * GiB}) {
    for (const std::size_t parts : {1, 7, 4096}) {
      std::size_t end = 0;
      for (std::size_t index = 0; index < parts; ++index) {
        const Span part = part_of(bytes, index, parts);
        if (static_cast<std::size_t>(part.offset) != end || (end % 64 != 0 && end != bytes)) break;
        if (part.bytes <= bytes / parts + 128) end += part.bytes;
      }
      CHECK(end == bytes);
    }
  }
}

TEST_CASE("a broadcast is encoded once, reaches every rank, and crosses each link once") {
  for (const Placement& placement : placements_up_to_4096()) {
    const int root = placement.ranks() * 2 / 3;
    for (const int degree : {1, 2, 4, 16}) {
      for (const std::size_t bytes : {std::size_t{5000}, 4 * MiB + 4}) {
        CAPTURE(placement.ranks(), placement.nodes(), degree, bytes);
        const Simulation run(placement,
                             [&](int rank) { return forest_bcast(placement, rank, root, bytes, degree); });
        CHECK(for_all_ranks(placement, [&](int rank) {
          return rank == root ? run.results[rank].empty() : run.has(rank, hash_of(root), {0, bytes}, 0);
        }));
        CHECK(std::accumulate(run.encoded.begin(), run.encoded.end(), std::size_t{0}) == bytes);
        CHECK(std::ranges::max(run.received) == bytes);
        CHECK(std::ranges::max(run.sent) <= (bytes > MiB ? bytes + rounding_bytes : degree * bytes));
        CHECK(run.plans[0].steps.size() <= 48);
      }
    }
  }
}

TEST_CASE("a node's ranks share the encoding") {
  const Placement placement = in_blocks(32, 8);
  const Simulation bcast(placement, [&](int rank) { return forest_bcast(placement, rank, 3, 8 * MiB, 1); });
  CHECK(std::ranges::max(bcast.encoded) == MiB);
  const Simulation allreduce(placement, [&](int rank) { return ring_allreduce(placement, rank, 8 * MiB); });
  CHECK(std::ranges::max(allreduce.encoded) == MiB);
}

TEST_CASE("a reduction takes in every contribution once") {
  for (const Placement& placement : placements_up_to_4096()) {
    const int root = placement.ranks() - 1;
    for (const int degree : {1, 2}) {
      const std::size_t bytes = MiB + 8;
      CAPTURE(placement.ranks(), placement.nodes(), degree);
      const Simulation run(placement,
                           [&](int rank) { return forest_reduce(placement, rank, root, bytes, degree); });
      CHECK(run.has(root, all_of(placement), {0, bytes}, 0));
      CHECK(for_all_ranks(placement, [&](int rank) { return rank == root || run.results[rank].empty(); }));
      CHECK(run.most_through_a_link() <= bytes + rounding_bytes);
    }
  }
}

TEST_CASE("every allreduce gives all ranks the same bits, with no more roundings than it declares") {
  for (const Placement& placement : placements_up_to_4096()) {
    for (const std::size_t bytes : {std::size_t{200}, 2 * MiB + 8}) {
      CAPTURE(placement.ranks(), placement.nodes(), bytes);
      const auto check = [&](const std::function<Plan(int)>& plan_of) {
        const Simulation run(placement, plan_of);
        const std::uint64_t all = all_of(placement);
        CHECK(for_all_ranks(placement, [&](int rank) { return run.has(rank, all, {0, bytes}, 0); }));
        CHECK(run.all_have_the_same_bits());
        return run.most_through_a_link();
      };
      check([&](int rank) { return recursive_doubling_allreduce(placement, rank, bytes); });
      const std::size_t in_trees =
          check([&](int rank) { return forest_allreduce(placement, rank, bytes, 2); });
      CHECK(in_trees <= 2 * bytes + rounding_bytes);
      if (placement.nodes() > 64) continue;
      const std::size_t in_ring = check([&](int rank) { return ring_allreduce(placement, rank, bytes); });
      CHECK(in_ring <= 2 * (bytes - bytes / placement.nodes()) + rounding_bytes);
    }
  }
}

TEST_CASE("in a ring each block crosses each link once") {
  for (const Placement& placement : small_placements()) {
    CAPTURE(placement.ranks(), placement.nodes());
    const std::vector<Span> blocks = uneven_blocks(placement.ranks());
    const std::size_t bytes = blocks.back().offset + blocks.back().bytes;
    const Simulation gather(placement, [&](int rank) { return ring_allgather(placement, rank, blocks); });
    CHECK(for_all_ranks(placement, [&](int rank) {
      return gather.encoded[rank] == blocks[rank].bytes && for_all_ranks(placement, [&](int owner) {
               return gather.has(rank, hash_of(owner), {0, blocks[owner].bytes}, blocks[owner].offset);
             });
    }));
    CHECK(gather.most_through_a_link() <= bytes);
    const Simulation scatter(placement,
                             [&](int rank) { return ring_reduce_scatter(placement, rank, blocks); });
    CHECK(for_all_ranks(placement,
                        [&](int rank) { return scatter.has(rank, all_of(placement), blocks[rank], 0); }));
    CHECK(scatter.most_through_a_link() <= bytes);
  }
}

// All plans of such a ring together would not fit in memory, so a few ranks are checked against their peers.
TEST_CASE(
    "in a ring of 4,096 ranks, each has few peers that agree with it, and a step or two for each rank") {
  const std::vector<Span> blocks = uneven_blocks(4096);
  for (const Placement& placement : {in_blocks(4096, 1), in_blocks(4096, 64), scattered(4096, 100)}) {
    const std::vector<std::function<Plan(int)>> rings = {
        [&](int rank) { return ring_allgather(placement, rank, blocks); },
        [&](int rank) { return ring_reduce_scatter(placement, rank, blocks); },
        [&](int rank) { return ring_allreduce(placement, rank, GiB); }};
    for (const auto& plan_of : rings) {
      for (const int rank : {0, 4095}) {
        const Plan plan = plan_of(rank);
        CHECK(plan.steps.size() <= 2 * 4096);
        std::map<int, std::map<int, std::size_t>> sent;  // by peer and key
        for (const Step& step : plan.steps) {
          for (const Edge& target : step.targets) sent[target.rank][target.key] = step.bytes;
        }
        CHECK(sent.size() <= 3 * static_cast<std::size_t>(placement.largest_node()));
        for (const auto& [peer, edges] : {*sent.begin(), *sent.rbegin()}) {
          std::map<int, std::size_t> expected;
          for (const Step& step : plan_of(peer).steps) {
            for (const Source& source : step.sources) {
              if (source.kind == Source::Kind::peer && source.edge.rank == rank)
                expected[source.edge.key] = step.bytes;
            }
          }
          CHECK((edges == expected));
        }
      }
    }
  }
}

}  // namespace compmpi::collectives
