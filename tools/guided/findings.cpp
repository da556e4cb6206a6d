#include "tools/guided/findings.hpp"

#include "policy/values.hpp"
#include "tools/guided/output.hpp"
#include "trace/forecast.hpp"

namespace compmpi::tools {
namespace {

using policy::format_size;
using trace::Key;

constexpr double usual_bound = trace::tried_bounds[1];

// The members of communicators, by number and first member. Where a number has been reused, the latest
// counts.
class Members {
 public:
  void note(int rank, const trace::Event& event) {
    const auto leader = event.find(Key::leader);
    if (!leader) return;
    const std::int64_t made = event.find(Key::made).value_or(trace::unknown_comm);
    leaders_[{rank, made}] = *leader;
    members_[{made, *leader, event.find(Key::rank).value_or(0)}] = rank;
  }

  std::int64_t world_rank(int asker, std::int64_t comm, std::int64_t rank) const {
    if (comm == trace::world) return rank;
    const auto leader = leaders_.find({asker, comm});
    const auto member =
        leader != leaders_.end() ? members_.find({comm, leader->second, rank}) : members_.end();
    return member != members_.end() ? member->second : trace::none;
  }

 private:
  std::map<std::pair<int, std::int64_t>, std::int64_t> leaders_;
  std::map<std::array<std::int64_t, 3>, int> members_;
};

bool only_prepares(trace::Call call) {
  return call >= trace::Call::Send_init && call <= trace::Call::Recv_init;
}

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

// Calls visit(rank, event, how often, its pattern) for each event of each rank.
template <class Visit>
trace::TraceFile for_each_event(const std::string& path, Visit visit) {
  return trace::read_trace(path,
                           [&](const trace::Summary&, const trace::Forms& forms, const trace::Group& group) {
                             const std::vector<double> times = group.program.occurrences(group.events.size());
                             group.ranks.for_each([&](int rank) {
                               const std::vector<trace::Event> events = group.events_of(forms, rank);
                               for (std::size_t i = 0; i < events.size(); ++i)
                                 visit(rank, events[i], times[i], group.events[i]);
                             });
                           });
}

Table table_of_calls(const std::map<trace::Call, std::pair<double, double>>& calls, int ranks) {
  Table table{"Calls", {{"call", "calls, all ranks", "time, a rank"}}};
  std::vector<std::pair<trace::Call, std::pair<double, double>>> sorted(calls.begin(), calls.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& call) { return call.second.second; });
  for (const auto& [call, tally] : sorted) {
    table.rows.push_back({"MPI_" + std::string(name_of(call)), format_number(tally.first, 0),
                          format_seconds(1e-9 * tally.second / ranks)});
    table.shares.push_back(tally.second / std::max(sorted[0].second.second, 1.0));
  }
  return table;
}

Table table_of_streams(const trace::Summary& summary, double ns_per_byte) {
  constexpr std::size_t most_rows = 20;
  Table table{
      "Bytes by call and size, and their ratios",
      {{"stream", "messages", "bytes", "exact", "strong", "lz4", "zstd", "rel:1e-4", "best exact codec"}}};
  std::vector<std::pair<trace::StreamKey, trace::Stream>> sorted(summary.streams.begin(),
                                                                 summary.streams.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& stream) { return stream.second.bytes; });
  sorted.resize(std::min(sorted.size(), most_rows));
  for (const auto& [key, stream] : sorted) {
    auto& row = table.rows.emplace_back(
        std::vector{describe(key), format_number(stream.messages, 0), format_size(stream.bytes)});
    for (std::size_t i = 0; i < trace::trials.size(); ++i) {
      const auto [codec, bound] = trace::trials[i];
      if (bound == 0 || (bound == usual_bound && codec == codecs::CodecId::strong))
        row.push_back(stream.results[i].share > 0 ? format_number(stream.performance(i).ratio) : "-");
    }
    const std::optional<std::size_t> trial = best_plan(key, stream, ns_per_byte, 0).trial;
    row.emplace_back(trial ? codec_of(trace::trials[*trial].codec).name : "none");
    table.shares.push_back(stream.bytes / std::max(sorted[0].second.bytes, 1.0));
  }
  return table;
}

Table table_of_times(const trace::Summary& summary) {
  Table table{"Predicted run time",
              {{"link of a rank", "plain MPI", "exact", "rel:1e-6", "rel:1e-4", "rel:1e-2"}}};
  for (const double ns_per_byte : {80.0, 8.0, 3.2, 0.8, 0.08}) {
    auto& row = table.rows.emplace_back(std::vector{trace::format_rate(ns_per_byte)});
    row.push_back(format_seconds(predicted_seconds(summary, ns_per_byte, {})));
    row.push_back(format_seconds(predicted_seconds(summary, ns_per_byte, 0)));
    for (const double bound : trace::tried_bounds)
      row.push_back(format_seconds(predicted_seconds(summary, ns_per_byte, bound)));
  }
  return table;
}

std::vector<std::string> recommendation_for(const trace::Summary& summary, double ns_per_byte) {
  const double plain = predicted_seconds(summary, ns_per_byte, {});
  const double exact = predicted_seconds(summary, ns_per_byte, 0);
  const double lossy = predicted_seconds(summary, ns_per_byte, usual_bound);
  const auto gain = [&](double seconds) {
    return format_number(plain / seconds) + "x faster: " + format_seconds(seconds) + " in place of " +
           format_seconds(plain) + '.';
  };
  const std::string at = "at " + trace::format_rate(ns_per_byte) + " a rank";
  constexpr double least_gain = 1.02;
  std::vector<std::string> lines = {plain > least_gain * exact
                                        ? "Use compmpi with no settings. With the same results, " + at +
                                              ", this job should run " + gain(exact)
                                        : "Exact compression would not shorten this job " + at + '.'};
  if (exact > least_gain * lossy)
    lines.push_back("If it can bear COMPMPI_LOSSY=rel:1e-4, it should run " + gain(lossy));
  return lines;
}

}  // namespace

Findings::Findings(const TraceOptions& options) {
  Members members;
  std::map<trace::Call, std::pair<double, double>> tallies;
  file = for_each_event(
      options.trace, [&](int rank, const trace::Event& event, double often, const trace::Pattern& pattern) {
        members.note(rank, event);
        tallies[event.call].first += often;
        tallies[event.call].second += often * pattern.inside_ns;
      });
  const trace::Summary& summary = file.summary;
  constexpr int most_cells = 128;
  matrix.ranks_in_cell = divide_up(summary.ranks, most_cells);
  matrix.side = divide_up(summary.ranks, matrix.ranks_in_cell);
  matrix.bytes.resize(static_cast<std::size_t>(matrix.side) * matrix.side);
  if (!options.output.empty()) {
    for_each_event(options.trace,
                   [&](int rank, const trace::Event& event, double often, const trace::Pattern&) {
                     add_traffic(event, often, rank, summary.ranks, members, matrix);
                   });
  }
  ns_per_byte = rate_for(options, summary);
  recommendation = recommendation_for(summary, ns_per_byte);
  facts = {{"program", printable(summary.program)},
           {"ranks", std::to_string(summary.ranks)},
           {"nodes", std::to_string(summary.nodes)},
           {"run time", format_seconds(summary.seconds / summary.ranks)},
           {"in MPI calls", format_seconds(summary.seconds_in_calls / summary.ranks)},
           {"empty polls", format_number(summary.empty_polls, 0)},
           {"trace bytes", std::to_string(file.bytes)},
           {"structure bytes", std::to_string(file.structure_bytes)}};
  times = table_of_times(summary);
  streams = table_of_streams(summary, ns_per_byte);
  calls = table_of_calls(tallies, summary.ranks);
}

}  // namespace compmpi::tools
