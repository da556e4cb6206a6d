#include "policy/report.hpp"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "codecs/float_scope.hpp"
#include "policy/values.hpp"

namespace compmpi::policy {
namespace {

using Tally = Statistics::Tally;

struct Explanation {
  std::string_view key;
  std::string_view reason;
  std::string_view setting;  // that would change it
};

// In the order of Reason.
constexpr std::array<Explanation, reason_count> explanations = {{
    {"small", "below the smallest size", "a lower COMPMPI_MIN_SIZE"},
    {"same_node", "inside one node", "COMPMPI_FORCE=1"},
    {"to_self", "sent to the same rank", ""},
    {"fast_link", "the link is faster than the codecs", "COMPMPI_FORCE=1"},
    {"incompressible", "the data does not compress", "COMPMPI_LOSSY for floating point, or COMPMPI_FORCE=1"},
    {"measuring", "sent plain to measure the link", "COMPMPI_FORCE=1"},
    {"memory", "the memory budget was used up", "a higher COMPMPI_MEMORY"},
    {"stalled_receiver", "the receiver was busy in other MPI calls", "COMPMPI_FORCE=1"},
    {"codec_none", "no codec is allowed", "COMPMPI_CODEC=auto"},
    {"buffered", "a buffered send", ""},
    {"communicator", "an intercommunicator, or another that is not followed", ""},
    {"gpu_runtime", "a GPU runtime without a plug-in is loaded", ""},
    {"shared_buffer", "the receiver posts several receives into one buffer", "COMPMPI_FORCE=1"},
}};

double ratio_of(const Tally& tally) {
  return tally.wire_bytes > 0 ? static_cast<double>(tally.bytes) / static_cast<double>(tally.wire_bytes) : 1;
}

double seconds_per_rank(std::int64_t ns, int ranks) { return 1e-9 * static_cast<double>(ns) / ranks; }

std::ostream& row(std::ostream& out, std::string_view name, const Tally& tally) {
  return out << "  " << std::left << std::setw(12) << name << std::right << std::setw(11) << tally.messages
             << std::setw(12) << format_size(static_cast<double>(tally.bytes)) << std::setw(12)
             << format_size(static_cast<double>(tally.wire_bytes)) << std::setw(8) << std::setprecision(2)
             << ratio_of(tally);
}

nlohmann::ordered_json json_of(const Tally& tally) {
  return {{"messages", tally.messages}, {"bytes_before", tally.bytes}, {"bytes_after", tally.wire_bytes}};
}

// Calls visit(collective's name, algorithm's name, tally) for each pair that ran.
template <class Visit>
void for_each_collective(const Statistics& job, Visit visit) {
  for (std::size_t c = 0; c < collective_names.size(); ++c) {
    for (std::size_t a = 0; a < algorithm_names.size(); ++a) {
      const Tally& tally = job.collectives[static_cast<Collective>(c)][a];
      if (tally.messages > 0) visit(collective_names[c], algorithm_names[a], tally);
    }
  }
}

// One late rank makes a call look slow, but not most of them.
bool reordering_would_pay(const Statistics& job) {
  return job.slow_float_reduction_ns > job.float_reduction_ns / 2;
}

void write_collectives(std::ostream& out, const Statistics& job, int ranks) {
  const char* heading = "  collective      algorithm                calls       bytes\n";
  for_each_collective(job, [&](std::string_view collective, std::string_view algorithm, const Tally& tally) {
    out << std::exchange(heading, "") << "  " << std::left << std::setw(16) << collective << std::setw(19)
        << algorithm << std::right << std::setw(11) << tally.messages << std::setw(12)
        << format_size(static_cast<double>(tally.bytes)) << '\n';
  });
  if (!reordering_would_pay(job)) return;
  out << "  floating-point reductions took " << seconds_per_rank(job.float_reduction_ns, ranks)
      << " s a rank on slow links: COMPMPI_REORDER=1 or COMPMPI_LOSSY would shorten that\n";
}

}  // namespace

std::string report_table(const Statistics& job, const Setup& setup) {
  const int ranks = setup.ranks;
  const FloatScope scope;
  std::ostringstream out;
  out << std::fixed << "compmpi: messages sent by " << ranks << (ranks == 1 ? " rank\n" : " ranks\n")
      << "  codec          messages      before       after   ratio\n";
  for (std::size_t i = 0; i < codecs::codec_count; ++i) {
    if (job.compressed[i].messages > 0) row(out, codecs::all_codecs[i]->name, job.compressed[i]) << '\n';
  }
  for (std::size_t i = 0; i < reason_count; ++i) {
    if (job.left_alone[i].messages == 0) continue;
    row(out, "left alone", job.left_alone[i]) << "  " << explanations[i].reason;
    if (!explanations[i].setting.empty()) out << " (to change: " << explanations[i].setting << ')';
    out << '\n';
  }
  row(out, "total", job.total()) << '\n';
  out << "  estimated time saved: " << std::setprecision(3) << seconds_per_rank(job.saved_ns, ranks)
      << " s a rank\n";
  if (setup.link_ns_per_byte) {
    out << "  links at the start: about " << format_rate(*setup.link_ns_per_byte)
        << " a rank; smallest size: " << format_size(static_cast<double>(setup.smallest_bytes)) << '\n';
  }
  if (job.detached_sends > 0)
    out << "  sends that stopped waiting for their receiver: " << job.detached_sends << '\n';
  write_collectives(out, job, ranks);
  return out.str();
}

std::string report_json(const Statistics& job, const Setup& setup) {
  const int ranks = setup.ranks;
  const FloatScope scope;
  nlohmann::ordered_json report = {{"format", 1}, {"ranks", ranks}};
  report.update(json_of(job.total()));
  report["estimated_seconds_saved"] = seconds_per_rank(job.saved_ns, ranks);
  report["smallest_size"] = setup.smallest_bytes;
  if (setup.link_ns_per_byte) report["link_gigabits_per_second"] = 8 / *setup.link_ns_per_byte;
  report["detached_sends"] = job.detached_sends;
  report["float_reduction_seconds"] = seconds_per_rank(job.float_reduction_ns, ranks);
  report["reorder_would_pay"] = reordering_would_pay(job);
  report["codecs"] = report["left_alone"] = report["collectives"] = nlohmann::ordered_json::object();
  for (std::size_t i = 0; i < codecs::codec_count; ++i) {
    if (job.compressed[i].messages > 0)
      report["codecs"][std::string(codecs::all_codecs[i]->name)] = json_of(job.compressed[i]);
  }
  for (std::size_t i = 0; i < reason_count; ++i) {
    if (job.left_alone[i].messages == 0) continue;
    auto& entry = report["left_alone"][std::string(explanations[i].key)] = json_of(job.left_alone[i]);
    entry["reason"] = explanations[i].reason;
    if (!explanations[i].setting.empty()) entry["setting"] = explanations[i].setting;
  }
  for_each_collective(job, [&](std::string_view collective, std::string_view algorithm, const Tally& tally) {
    report["collectives"][std::string(collective)][std::string(algorithm)] = {{"calls", tally.messages},
                                                                              {"bytes", tally.bytes}};
  });
  return report.dump(2) + '\n';
}

}  // namespace compmpi::policy
