#include <sstream>

#include "policy/profile.hpp"
#include "policy/values.hpp"
#include "tools/guided/output.hpp"
#include "trace/file.hpp"
#include "trace/forecast.hpp"

namespace compmpi::tools {
namespace {

using codecs::CodecId;
using policy::Collective;

// Only where the choice does not depend on the number of ranks.
std::optional<std::string_view> algorithm_for(const trace::StreamKey& key, double ns_per_byte) {
  if (!key.collective || !policy::is_slow(ns_per_byte) || key.least_bytes() < 64 * KiB) return {};
  if (key.collective == Collective::alltoall || key.collective == Collective::gather ||
      key.collective == Collective::scatter)
    return "direct";
  if (key.least_bytes() < MiB) return {};
  if (key.collective == Collective::bcast || key.collective == Collective::reduce) return "chain";
  return key.collective != Collective::neighbor ? std::optional("ring") : std::nullopt;
}

std::string size_of(std::size_t bytes) {
  if (bytes % MiB == 0) return '"' + std::to_string(bytes / MiB) + "M\"";
  return bytes % KiB == 0 ? '"' + std::to_string(bytes / KiB) + "K\"" : std::to_string(bytes);
}

// Why the adaptive policy would do better, if it would.
std::string_view objection_to(const trace::StreamKey& key, const trace::Stream& stream,
                              const trace::Plan& plan, double ns_per_byte) {
  if (key.is_float_reduction()) return "floating-point reductions need reorder = true under [settings]";
  if (stream.most_share > 1.5 * stream.least_share)
    return "its messages differ, and each should get its own codec";
  if (!plan.trial && ns_per_byte > 0.5) return "only earlier messages could shorten it";
  if (plan.trial && !policy::is_slow(ns_per_byte))
    return "at this rate, only the link itself can show whether a codec pays";
  return {};
}

void write_rule(std::ostream& out, const trace::StreamKey& key, const trace::Stream& stream,
                double ns_per_byte) {
  const trace::Plan plan = best_plan(key, stream, ns_per_byte, 0);
  out << "\n# " << describe(key) << ": " << policy::format_size(stream.bytes) << " in "
      << format_number(stream.messages, 0) << " messages";
  if (const std::string_view objection = objection_to(key, stream, plan, ns_per_byte); !objection.empty()) {
    out << ".\n# No rule: " << objection << ".\n";
    return;
  }
  const CodecId codec = plan.trial ? trace::trials[*plan.trial].codec : CodecId::none;
  if (plan.trial) out << ", ratio " << format_number(stream.performance(*plan.trial).ratio);
  out << ".\n[[rule]]\ncall = \"" << key.call_name() << "\"\ndatatype = \""
      << policy::element_names[static_cast<std::size_t>(key.element)]
      << "\"\nmin_size = " << size_of(key.least_bytes()) << "\nmax_size = " << size_of(key.most_bytes())
      << "\ncodec = \"" << codec_of(codec).name << "\"\n";
  if (stream.layout &&
      (codec == CodecId::strong || (codec == CodecId::exact && key.element == codecs::Element::u8)))
    out << "layout = " << policy::to_string(*stream.layout) << '\n';
}

}  // namespace

int tune(const TraceOptions& options) {
  const trace::Summary summary = trace::read_trace(options.trace).summary;
  const double ns_per_byte = rate_for(options, summary);
  std::ostringstream out;
  out << "# For " << printable(summary.program) << " at " << policy::format_rate(ns_per_byte)
      << " a rank, from a run on " << summary.ranks << " ranks. Use it with COMPMPI_PROFILE.\n"
      << "# A message takes the first rule that it matches, and the adaptive policy has the rest. No rule "
         "here loses anything.\n"
      << "format = " << policy::profile_format << '\n';
  double all_bytes = 0;
  for (const auto& stream : summary.streams) all_bytes += stream.second.link_bytes;
  std::map<std::string_view, std::pair<std::string_view, std::size_t>>
      algorithms;  // by call, with the least size
  for (const auto& [key, stream] : summary.streams) {
    if (stream.samples == 0 || stream.link_bytes <= 0.005 * all_bytes) continue;
    write_rule(out, key, stream, ns_per_byte);
    if (const auto algorithm = algorithm_for(key, ns_per_byte)) {
      const std::size_t bytes =
          key.least_bytes() * (key.collective == Collective::allgather ? summary.ranks : 1);
      std::size_t& least = algorithms.try_emplace(key.call_name(), *algorithm, bytes).first->second.second;
      least = std::min(least, bytes);
    }
  }
  for (const auto& [call, choice] : algorithms) {
    out << "\n# Spares the contest with the MPI library's algorithm.\n[[rule]]\ncall = \"" << call
        << "\"\nmin_size = " << size_of(choice.second) << "\nalgorithm = \"" << choice.first << "\"\n";
  }
  deliver(options, out.str());
  return EXIT_SUCCESS;
}

}  // namespace compmpi::tools
