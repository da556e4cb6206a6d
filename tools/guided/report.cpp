#include <iomanip>
#include <sstream>

#include "tools/guided/findings.hpp"
#include "tools/guided/output.hpp"

namespace compmpi::tools {
namespace {

void write(std::ostream& out, const Table& table) {
  std::vector<std::size_t> widths(table.rows[0].size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  out << '\n' << table.title << '\n';
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      out << "  " << (i == 0 ? std::left : std::right) << std::setw(static_cast<int>(widths[i])) << row[i];
    out << '\n';
  }
}

std::string text_of(const Findings& findings) {
  std::ostringstream out;
  for (const std::string& line : findings.recommendation) out << line << '\n';
  out << '\n';
  for (const auto& [name, value] : findings.facts) out << name << ": " << value << '\n';
  for (const Table* table : {&findings.times, &findings.streams, &findings.calls}) write(out, *table);
  return out.str();
}

}  // namespace

int report(const TraceOptions& options) {
  const Findings findings(options);
  deliver(options, options.output.empty() ? text_of(findings) : page_of(findings));
  return EXIT_SUCCESS;
}

}  // namespace compmpi::tools
