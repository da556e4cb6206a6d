#include "tools/guided/findings.hpp"

#include "policy/values.hpp"
#include "tools/guided/output.hpp"
#include "trace/forecast.hpp"

namespace compmpi::tools {
namespace {

using policy::format_size;

constexpr double usual_bound = trace::tried_bounds[1];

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
    auto& row = table.rows.emplace_back(std::vector{policy::format_rate(ns_per_byte)});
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
  const std::string at = "at " + policy::format_rate(ns_per_byte) + " a rank";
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
  std::map<trace::Call, std::pair<double, double>> tallies;
  file = trace::read_trace(
      options.trace, [&](const trace::Summary&, const trace::Forms&, const trace::Group& group) {
        const std::vector<double> occurrences = group.program.occurrences(group.events.size());
        for (std::size_t i = 0; i < occurrences.size(); ++i) {
          auto& [count, ns] = tallies[group.events[i].call];
          count += occurrences[i] * group.ranks.size();
          ns += occurrences[i] * group.ranks.size() * group.events[i].inside_ns;
        }
      });
  const trace::Summary& summary = file.summary;
  if (!options.output.empty()) matrix = traffic_in(options.trace, summary.ranks);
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
