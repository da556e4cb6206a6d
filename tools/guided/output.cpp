#include "tools/guided/output.hpp"

#include <cstring>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "policy/values.hpp"
#include "trace/forecast.hpp"

namespace compmpi::tools {

double rate_for(const TraceOptions& options, const trace::Summary& summary) {
  if (options.rate.empty()) return recorded_ns_per_byte(summary);
  if (const std::optional<double> ns_per_byte = trace::parse_rate(options.rate)) return *ns_per_byte;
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
