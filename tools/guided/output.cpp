#include "tools/guided/output.hpp"

#include <cstring>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "policy/values.hpp"
#include "trace/forecast.hpp"

namespace compmpi::tools {
namespace {

// Bits a second, such as 100mbit, 10G or 10Gb/s. A capital B would mean bytes.
std::optional<double> parse_rate(std::string_view text) {
  const std::string word = policy::lower_case(text);
  const std::size_t prefix = word.find_first_of("mg");
  if (prefix == std::string::npos) return {};
  const std::string unit = word.substr(prefix + 1);
  const bool in_bytes =
      text.find('B') != std::string_view::npos && !word.ends_with("bit") && !word.ends_with("bit/s");
  const std::optional<double> number = policy::parse_number(word.substr(0, prefix));
  if (!number || *number < 1e-3 || in_bytes ||
      !(unit.empty() || unit == "b" || unit == "bit" || unit == "b/s" || unit == "bit/s" || unit == "bps")) {
    return {};
  }
  return 8 / *number * (word[prefix] == 'm' ? 1000 : 1);
}

}  // namespace

double rate_for(const TraceOptions& options, const trace::Summary& summary) {
  if (options.rate.empty()) return recorded_ns_per_byte(summary);
  if (const std::optional<double> ns_per_byte = parse_rate(options.rate)) return *ns_per_byte;
  throw std::runtime_error("--rate " + options.rate +
                           " is not valid; give bits a second, as in 500mbit or 10gbit");
}

void deliver(const TraceOptions& options, const std::string& text) {
  std::error_code ignored;
  if (std::filesystem::equivalent(options.output, options.trace, ignored))
    throw std::runtime_error("the output would overwrite the trace");
  std::ofstream file;
  if (!options.output.empty()) file.open(options.output);
  if (!((options.output.empty() ? std::cout : file) << text << std::flush))
    throw std::runtime_error("cannot write " + (options.output.empty() ? "the output" : options.output) +
                             ": " + std::strerror(errno));
}

std::string printable(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return name;
}

std::string format_number(double value, int decimals) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(decimals) << value;
  return out.str();
}

std::string format_seconds(double seconds) {
  return seconds < 1 ? format_number(1000 * seconds, 1) + " ms"
                     : format_number(seconds, seconds < 100 ? 2 : 0) + " s";
}

std::string describe(const trace::StreamKey& key) {
  return std::string(key.call_name()) + ", " +
         std::string(policy::element_names[static_cast<std::size_t>(key.element)]) + ", from " +
         policy::format_size(static_cast<double>(key.least_bytes()));
}

}  // namespace compmpi::tools
