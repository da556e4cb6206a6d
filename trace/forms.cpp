#include "trace/forms.hpp"

#include <algorithm>

namespace compmpi::trace {
namespace {

std::int64_t modulo(std::int64_t value, std::int64_t divisor) {
  return (value % divisor + divisor) % divisor;
}

}  // namespace

std::size_t Formula::first_form() const {
  std::size_t index = 0;
  while (!forms.test(index)) ++index;
  return index;
}

Forms::Forms(int ranks) : ranks_(ranks), forms_{{Kind::fixed}, {Kind::offset}, {Kind::exclusive_or}} {
  constexpr std::size_t most_widths = 14;
  std::vector<std::int64_t> widths;  // those of the squarest grids last
  for (std::int64_t width = 2; width * width <= ranks; ++width) {
    if (ranks % width != 0) continue;
    if (width * width < ranks) widths.push_back(ranks / width);
    widths.push_back(width);
    // A square grid's transposition, of single ranks or of pairs.
    if (width * width == ranks || 2 * width * width == ranks) forms_.push_back({Kind::transpose, width});
  }
  std::ranges::reverse(widths);
  widths.resize(std::min(widths.size(), most_widths));
  for (const Kind kind : {Kind::shift, Kind::column, Kind::row, Kind::row_start}) {
    for (const std::int64_t width : widths) forms_.push_back({kind, width});
  }
  // Sweeps along the diagonals of a square grid: one coordinate is a sum or a difference, the other is plain.
  if (widths.empty() || widths[0] * widths[0] != ranks) return;
  for (const int sign : {1, -1}) {
    for (const auto& [by_column, by_row] : {std::pair{1, 0}, {0, 1}, {-1, 0}, {0, -1}}) {
      forms_.push_back({Kind::shift, widths[0], {1, sign, by_column, by_row}});
      forms_.push_back({Kind::shift, widths[0], {by_column, by_row, 1, sign}});
    }
  }
}

// What the parameter is added to, in the forms that add it. A shift adds to each coordinate, and wraps.
std::int64_t Forms::origin(const Form& form, std::int64_t rank) const {
  const std::int64_t width = form.width;
  if (form.kind == Kind::transpose) {
    const std::int64_t cell = ranks_ / (width * width);
    return (rank / cell % width * width + rank / cell / width) * cell + rank % cell;
  }
  if (form.kind == Kind::shift) {
    const auto [a, b, c, d] = form.matrix;
    const std::int64_t column = rank % width;
    const std::int64_t row = rank / width;
    return modulo(c * column + d * row, ranks_ / width) * width + modulo(a * column + b * row, width);
  }
  if (form.kind == Kind::column) return rank % width;
  if (form.kind == Kind::row) return rank / width;
  return form.kind == Kind::row_start ? rank / width * width : 0;
}

std::int64_t Forms::parameter_of(const Form& form, std::int64_t rank, std::int64_t value) const {
  const std::int64_t width = form.width;
  if (form.kind == Kind::offset) return modulo(value - rank + ranks_ / 2, ranks_) - ranks_ / 2;
  if (form.kind == Kind::exclusive_or) return value ^ rank;
  const std::int64_t from = origin(form, rank);
  if (form.kind != Kind::shift) return value - from;
  return modulo(value / width - from / width, ranks_ / width) * width + modulo(value - from, width);
}

std::int64_t Forms::apply(const Form& form, std::int64_t rank, std::int64_t parameter) const {
  if (form.kind == Kind::fixed) return parameter;
  if (form.kind == Kind::exclusive_or) return rank ^ parameter;
  parameter %= ranks_;
  if (form.kind == Kind::offset) return modulo(rank + parameter, ranks_);
  const std::int64_t width = form.width;
  const std::int64_t from = origin(form, rank);
  if (form.kind != Kind::shift) return from + parameter;
  return modulo(from / width + parameter / width, ranks_ / width) * width + modulo(from + parameter, width);
}

std::int64_t Forms::value_of(const Formula& formula, int rank) const {
  // Unsigned, since a damaged file can hold any numbers.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(formula.base) +
                                   apply(forms_[formula.first_form()], rank, formula.parameter));
}

Formula Forms::formula_for(std::int64_t value, bool is_tag) const {
  std::int64_t round = 100;
  while (round < ranks_) round *= 10;
  const std::int64_t rest = is_tag ? value % round : value;
  if (rest < 0 || rest >= ranks_) return {1, value};
  return {~decltype(Formula::forms)() >> (Formula().forms.size() - size()), rest, value - rest};
}

Formula Forms::common(const Formula& first, int first_rank, const Formula& second, int second_rank) const {
  Formula both{.base = first.base};
  if (first.base != second.base) return both;
  const std::int64_t first_value = value_of(first, first_rank) - both.base;
  const std::int64_t second_value = value_of(second, second_rank) - both.base;
  const auto candidates = first.forms & second.forms;
  for (std::size_t index = size(); index-- > 0;) {
    if (!candidates[index]) continue;
    const std::int64_t parameter = parameter_of(forms_[index], first_rank, first_value);
    if (parameter != parameter_of(forms_[index], second_rank, second_value)) continue;
    both.parameter = parameter;
    both.forms.set(index);
  }
  return both;
}

}  // namespace compmpi::trace
