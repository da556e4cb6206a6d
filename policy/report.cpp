#include "policy/report.hpp"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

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
    {"gpu_runtime", "a GPU runtime is loaded", ""},
}};

Tally total_of(const Statistics& job) {
  Tally total;
  for (const Tally& tally : job.compressed) total.add(tally);
  for (const Tally& tally : job.left_alone) total.add(tally);
  return total;
}

double ratio_of(const Tally& tally) {
  return tally.wire_bytes > 0 ? static_cast<double>(tally.bytes) / static_cast<double>(tally.wire_bytes) : 1;
}

double seconds_saved_per_rank(const Statistics& job, int ranks) {
  return 1e-9 * static_cast<double>(job.saved_ns) / ranks;
}

std::ostream& row(std::ostream& out, std::string_view name, const Tally& tally) {
  return out << "  " << std::left << std::setw(12) << name << std::right << std::setw(11) << tally.messages
             << std::setw(12) << format_size(static_cast<double>(tally.bytes)) << std::setw(12)
             << format_size(static_cast<double>(tally.wire_bytes)) << std::setw(8) << std::setprecision(2)
             << ratio_of(tally);
}

nlohmann::ordered_json json_of(const Tally& tally) {
  return {{"messages", tally.messages}, {"bytes_before", tally.bytes}, {"bytes_after", tally.wire_bytes}};
}

}  // namespace

std::string report_table(const Statistics& job, int ranks) {
  const FloatScope scope;
  std::ostringstream out;
  out << std::fixed << "compmpi: point-to-point messages sent by " << ranks
      << (ranks == 1 ? " rank\n" : " ranks\n")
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
  row(out, "total", total_of(job)) << '\n';
  out << "  estimated time saved: " << std::setprecision(3) << seconds_saved_per_rank(job, ranks)
      << " s a rank\n";
  if (job.detached_sends > 0)
    out << "  sends that stopped waiting for their receiver: " << job.detached_sends << '\n';
  return out.str();
}

std::string report_json(const Statistics& job, int ranks) {
  const FloatScope scope;
  nlohmann::ordered_json report = {{"format", 1}, {"ranks", ranks}};
  report.update(json_of(total_of(job)));
  report["estimated_seconds_saved"] = seconds_saved_per_rank(job, ranks);
  report["detached_sends"] = job.detached_sends;
  report["codecs"] = report["left_alone"] = nlohmann::ordered_json::object();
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
  return report.dump(2) + '\n';
}

}  // namespace compmpi::policy
