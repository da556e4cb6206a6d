// The report as one web page, with no script and nothing to fetch.
#include <cmath>
#include <sstream>

#include "policy/values.hpp"
#include "tools/guided/findings.hpp"
#include "tools/guided/output.hpp"
#include "trace/forecast.hpp"

namespace compmpi::tools {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1140px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; overflow-wrap: anywhere } h2 { font-size: 1.1em; margin: 1.6em 0 .5em }
.advice { background: #eaf3fb; border-left: 4px solid #1565a8; padding: .2em 1em; font-size: 1.1em }
.facts, .figures { display: flex; flex-wrap: wrap; gap: .3em 2em } .facts div { overflow-wrap: anywhere }
.facts span, .note { color: #5a6572 } .facts span { display: block; font-size: .85em } .note { font-size: .9em }
.figures section { flex: 1 1 400px } svg { width: 100%; height: auto; font-size: 12px } svg text { fill: #5a6572 }
.table { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #e3e7ec } tr > :first-child { text-align: left }
.bar { height: .7em; min-width: 1px; background: #1565a8 }
)";

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += special ? "&#" + std::to_string(letter) + ';' : std::string(1, letter);
  }
  return safe;
}

void label(std::ostream& out, double x, double y, std::string_view anchor, std::string_view text) {
  out << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << escaped(text)
      << "</text>";
}

void write(std::ostream& out, const Table& table) {
  out << "<h2>" << escaped(table.title) << "</h2><div class='table'><table>";
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    out << "\n<tr>";
    for (const std::string& cell : table.rows[i]) out << (i == 0 ? "<th>" : "<td>") << escaped(cell);
    if (i > 0 && !table.shares.empty())
      out << "<td><div class='bar' style='width:" << 120 * table.shares[i - 1] << "px'></div>";
  }
  out << "</table></div>\n";
}

void write_matrix(std::ostream& out, const Matrix& matrix, int ranks) {
  constexpr double left = 50;
  constexpr double size = 330;
  constexpr int shades = 8;
  const double most = std::ranges::max(matrix.bytes);
  out << "<section><h2>Who sends to whom</h2><svg viewBox='0 0 480 380' role='img' aria-label='Bytes from "
         "rank to rank'>"
      << "<g transform='translate(" << left << " 36) scale(" << size / matrix.side
      << ")' fill='#1565a8' shape-rendering='crispEdges'>"
      << "<rect width='" << matrix.side << "' height='" << matrix.side << "' fill='#f4f6f8'/>";
  const auto shade_at = [&](int row, int column) {
    const double bytes = matrix.bytes[row * matrix.side + column];
    return bytes > 0 && std::isfinite(most) ? static_cast<int>(std::ceil(shades * bytes / most)) : 0;
  };
  for (int row = 0; row < matrix.side; ++row) {
    for (int column = 0, end = 0; column < matrix.side; column = end) {
      const int shade = shade_at(row, column);
      while (end < matrix.side && shade_at(row, end) == shade) ++end;
      if (shade == 0) continue;
      out << "<rect x='" << column << "' y='" << row << "' width='" << end - column
          << "' height='1' opacity='" << 0.1 + 0.9 * shade / shades << "'/>";
    }
  }
  out << "</g>";
  for (int rank = 0; rank < ranks; rank += divide_up(ranks, 8)) {
    const double place = size * (rank + 0.5) / (matrix.side * matrix.ranks_in_cell);
    label(out, left + place, 30, "middle", std::to_string(rank));
    label(out, left - 6, 40 + place, "end", std::to_string(rank));
  }
  label(out, left + size / 2, 12, "middle", "receiver");
  out << "<text transform='translate(12 200) rotate(-90)' text-anchor='middle'>sender</text>";
  for (int shade = shades; shade > 0 && most > 0; shade -= 2) {
    const double y = 36 + 11 * (shades - shade);
    out << "<rect x='390' y='" << y << "' width='14' height='14' fill='#1565a8' opacity='"
        << 0.1 + 0.9 * shade / shades << "'/>";
    label(out, 408, y + 12, "start", policy::format_size(most * shade / shades));
  }
  out << "</svg><p class='note'>Messages, and the blocks of scatters, all-to-alls and neighbourhood calls.";
  if (matrix.ranks_in_cell > 1) out << " Each row and column adds up " << matrix.ranks_in_cell << " ranks.";
  out << "</p></section>\n";
}

// Both axes are logarithmic.
void write_chart(std::ostream& out, const trace::Summary& summary, double marked_ns_per_byte) {
  struct Line {
    std::optional<double> bound;
    std::string_view name;
    std::string_view colour;
  };
  const std::array<Line, 4> lines = {{{{}, "plain MPI", "#5a6572"},
                                      {0, "exact", "#1565a8"},
                                      {trace::tried_bounds[1], "rel:1e-4", "#d9730d"},
                                      {trace::tried_bounds[2], "rel:1e-2", "#2e8b57"}}};
  constexpr double slowest = 80;
  constexpr double fastest = 0.08;
  const double low = 0.95 * std::max(predicted_seconds(summary, fastest, trace::tried_bounds[2]), 1e-6);
  const double high = std::max(1.05 * predicted_seconds(summary, slowest, {}), 1.2 * low);
  const auto x_of = [](double ns_per_byte) {
    return 70 + 380 * std::log(slowest / ns_per_byte) / std::log(slowest / fastest);
  };
  const auto y_of = [&](double seconds) {
    return 340 - 320 * std::log(std::max(seconds, low) / low) / std::log(high / low);
  };
  out << "<section><h2>Run time against a rank's link</h2><svg viewBox='0 0 480 380' role='img' "
         "aria-label='Predicted run time'>";
  for (int i = 0; i <= 4; ++i) {
    const double seconds = low * std::pow(high / low, i / 4.0);
    out << "<path d='M70 " << y_of(seconds) << "h380' stroke='#e3e7ec'/>";
    label(out, 64, y_of(seconds) + 4, "end", format_seconds(seconds));
  }
  for (const double ns_per_byte : {80.0, 8.0, 0.8, 0.08})
    label(out, x_of(ns_per_byte), 360, "middle", policy::format_rate(ns_per_byte));
  out << "<path d='M" << x_of(std::clamp(marked_ns_per_byte, fastest, slowest))
      << " 20v320' stroke='#9aa4b0' stroke-dasharray='3'/>";
  double legend_y = 40;
  for (const Line& line : lines) {
    out << "<path fill='none' stroke-width='2' stroke='" << line.colour << "' d='M350 " << legend_y - 4
        << "h20M";
    for (int i = 0; i <= 60; ++i) {
      const double ns_per_byte = slowest * std::pow(fastest / slowest, i / 60.0);
      out << x_of(ns_per_byte) << ' ' << y_of(predicted_seconds(summary, ns_per_byte, line.bound)) << ' ';
    }
    out << "'/>";
    label(out, 376, legend_y, "start", line.name);
    legend_y += 18;
  }
  out << "</svg><p class='note'>Predicted from samples, without what earlier messages or better collectives "
         "would add. "
         "The dashed line is the rate that the advice is for.</p></section>\n";
}

}  // namespace

std::string page_of(const Findings& findings) {
  const std::string title = "compmpi report: " + escaped(printable(findings.file.summary.program));
  std::ostringstream out;
  out.precision(4);
  out << "<!doctype html>\n<html lang='en'><meta charset='utf-8'><meta name='viewport' "
         "content='width=device-width'>\n<title>"
      << title << "</title><style>" << style << "</style>\n<h1>" << title << "</h1>\n<div class='advice'>";
  for (const std::string& line : findings.recommendation) out << "<p>" << escaped(line) << "</p>";
  out << "</div>\n<h2>The recorded run</h2><div class='facts'>";
  for (const auto& [name, value] : findings.facts)
    out << "<div><span>" << escaped(name) << "</span>" << escaped(value) << "</div>";
  out << "</div>\n<div class='figures'>";
  write_chart(out, findings.file.summary, findings.ns_per_byte);
  write_matrix(out, findings.matrix, findings.file.summary.ranks);
  out << "</div>";
  for (const Table* table : {&findings.times, &findings.streams, &findings.calls}) write(out, *table);
  return out.str() + "</html>\n";
}

}  // namespace compmpi::tools
