#include "examples/cg/block.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace cg {
namespace {

using Row = std::span<Entry>;

// Sorts `entries` by row.
std::vector<Row> rows_of(std::vector<Entry>& entries, int first, int count) {
  std::vector<std::size_t> next(count + 1);
  for (const Entry& entry : entries) ++next[entry.row - first + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Entry> sorted(entries.size());
  std::vector<Row> rows(count);
  for (int row = 0; row < count; ++row) rows[row] = Row(sorted).subspan(next[row], next[row + 1] - next[row]);
  for (const Entry& entry : entries) sorted[next[entry.row - first]++] = entry;
  entries = std::move(sorted);
  for (const Row row : rows) std::ranges::sort(row, {}, &Entry::column);
  return rows;
}

// Rows of one length come together, which saves padding; but only nearby ones, which keeps a product's reads
// close.
std::vector<int> order_by_length(const std::vector<Row>& rows) {
  constexpr std::ptrdiff_t window = 256;
  std::vector<int> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::ptrdiff_t at = 0; at < std::ssize(order); at += window) {
    std::ranges::stable_sort(order.begin() + at, order.begin() + std::min(at + window, std::ssize(order)),
                             std::greater(), [&](int row) { return rows[row].size(); });
  }
  return order;
}

}  // namespace

Block::Block(Problem problem, Share share, int slice_rows) {
  const int first = share.begin(problem.rows);
  const int end = share.end(problem.rows);
  const auto is_own = [=](const Entry& entry) { return entry.column >= first && entry.column < end; };
  const std::vector<Row> rows = rows_of(problem.entries, first, end - first);
  std::vector<Row> own_parts;
  for (const Row row : rows) {
    const auto start = std::ranges::find_if(row, is_own);
    own_parts.emplace_back(start, std::find_if_not(start, row.end(), is_own));
  }
  for (const Entry& entry : problem.entries) {
    if (!is_own(entry)) ghosts.push_back(entry.column);
  }
  std::ranges::sort(ghosts);
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());

  const std::vector<int> order = order_by_length(own_parts);
  const auto count = static_cast<int>(order.size());
  place_of.resize(count);
  inverse_diagonal = b = std::vector<double>((count + slice_rows - 1) / slice_rows * slice_rows);
  for (int place = 0; place < count; ++place) {
    const int row = order[place];
    place_of[row] = place;
    b[place] = problem.b[row];
    double diagonal = 0;
    for (const Entry& entry : rows[row]) {
      if (entry.row == entry.column) diagonal += entry.value;
      if (is_own(entry)) continue;
      border_columns.push_back(
          static_cast<int>(std::ranges::lower_bound(ghosts, entry.column) - ghosts.begin()));
      border_values.push_back(entry.value);
    }
    if (diagonal <= 0) {
      throw std::runtime_error("the matrix is not positive definite: its diagonal is not positive in row " +
                               std::to_string(first + row + 1));
    }
    inverse_diagonal[place] = 1 / diagonal;
    if (rows[row].size() == own_parts[row].size()) continue;
    border_places.push_back(place);
    border_starts.push_back(std::ssize(border_values));
  }

  for (int top = 0; top < count; top += slice_rows) {
    const std::size_t start = values.size();
    values.resize(start + own_parts[order[top]].size() * slice_rows);  // its first row is its longest
    distances.resize(values.size());
    slice_starts.push_back(std::ssize(values));
    for (int place = top; place < std::min(top + slice_rows, count); ++place) {
      std::size_t at = start + place - top;
      for (const Entry& entry : own_parts[order[place]]) {
        distances[at] = place_of[entry.column - first] - top;
        values[at] = entry.value;
        at += slice_rows;
      }
    }
  }
}

}  // namespace cg
