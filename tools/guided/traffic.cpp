#include "tools/guided/traffic.hpp"

#include <bit>

#include "policy/hash.hpp"
#include "trace/file.hpp"

namespace compmpi::tools {
namespace {

using trace::Key;

// The members of communicators. Each rank numbers them in its own way, so they go by their parent, their
// place among its children and their first member. Where a number has been reused, the latest counts.
class Members {
 public:
  void note(int rank, const trace::Event& event, double times) {
    const auto made = event.find(Key::made);
    if (!made) return;
    const std::uint64_t parent = identity_of(rank, event.find(Key::comm).value_or(trace::unknown_comm));
    const bool by_all = event.call != trace::Call::Comm_create_group;
    const double place = by_all ? children_[{rank, parent}] += times : 0;
    const auto leader = event.find(Key::leader);
    if (!leader) return;
    const std::uint64_t identity = identities_[{rank, *made}] =
        hash_of(parent, std::bit_cast<std::uint64_t>(place), *leader);
    members_[{identity, event.find(Key::rank).value_or(0)}] = rank;
  }

  std::int64_t world_rank(int asker, std::int64_t comm, std::int64_t rank) const {
    if (comm == trace::world) return rank;
    const auto member = members_.find({identity_of(asker, comm), rank});
    return member != members_.end() ? member->second : trace::none;
  }

 private:
  std::uint64_t identity_of(int rank, std::int64_t comm) const {
    const auto found = identities_.find({rank, comm});
    return found != identities_.end() ? found->second : comm;
  }

  std::map<std::pair<int, std::int64_t>, std::uint64_t> identities_;
  std::map<std::pair<int, std::uint64_t>, double> children_;
  std::map<std::pair<std::uint64_t, std::int64_t>, int> members_;
};

void add_traffic(const trace::Event& event, double times, int rank, int ranks, const Members& members,
                 Matrix& matrix) {
  const auto add = [&](std::int64_t to, std::int64_t bytes) {
    if (to >= 0 && to < ranks && bytes > 0) matrix.at(rank, to) += times * static_cast<double>(bytes);
  };
  const std::int64_t comm = event.find(Key::comm).value_or(trace::unknown_comm);
  if (comm == trace::unknown_comm || only_prepares(event.call)) return;
  for (const trace::Event& send : event.parts({Key::to}))
    add(send.fields[0].value, send.find(Key::bytes).value_or(0));
  const std::vector<std::int64_t> blocks = event.list(Key::sends, ranks);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    add(members.world_rank(rank, comm, static_cast<std::int64_t>(i)), blocks[i]);
}

// Calls visit(rank, event, how often) for each event of each rank.
template <class Visit>
void for_each_event(const std::string& path, Visit visit) {
  trace::read_trace(path, [&](const trace::Summary&, const trace::Forms& forms, const trace::Group& group) {
    const std::vector<double> times = group.program.occurrences(group.events.size());
    group.ranks.for_each([&](int rank) {
      const std::vector<trace::Event> events = group.events_of(forms, rank);
      for (std::size_t i = 0; i < events.size(); ++i) visit(rank, events[i], times[i]);
    });
  });
}

}  // namespace

Matrix traffic_in(const std::string& trace_path, int ranks) {
  constexpr int most_cells = 128;
  Matrix matrix{divide_up(ranks, most_cells)};
  matrix.side = divide_up(ranks, matrix.ranks_in_cell);
  matrix.bytes.resize(static_cast<std::size_t>(matrix.side) * matrix.side);
  Members members;
  for_each_event(trace_path, [&](int rank, const trace::Event& event, double times) {
    members.note(rank, event, times);
  });
  for_each_event(trace_path, [&](int rank, const trace::Event& event, double times) {
    add_traffic(event, times, rank, ranks, members, matrix);
  });
  return matrix;
}

}  // namespace compmpi::tools
