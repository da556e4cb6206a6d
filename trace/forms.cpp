#include "trace/forms.hpp"

#include <algorithm>
#include <bit>

namespace compmpi::trace {
namespace {

std::int64_t modulo(std::int64_t value, std::int64_t divisor) {
  return (value % divisor + divisor) % divisor;
}

}  // namespace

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
}

// What the parameter is added to, in the forms that add it.
std::int64_t Forms::origin(const Form& form, std::int64_t rank) const {
  const std::int64_t width = form.width;
  if (form.kind == Kind::transpose) {
    const std::int64_t cell = ranks_ / (width * width);
    return (rank / cell % width * width + rank / cell / width) * cell + rank % cell;
  }
  if (form.kind == Kind::column) return rank % width;
  if (form.kind == Kind::row) return rank / width;
  return form.kind == Kind::row_start ? rank / width * width : 0;
}

std::int64_t Forms::parameter_of(const Form& form, std::int64_t rank, std::int64_t value) const {
  const std::int64_t width = form.width;
  if (form.kind == Kind::offset) return modulo(value - rank + ranks_ / 2, ranks_) - ranks_ / 2;
  if (form.kind == Kind::exclusive_or) return value ^ rank;
  if (form.kind != Kind::shift) return value - origin(form, rank);
  return modulo(value / width - rank / width, ranks_ / width) * width + modulo(value - rank, width);
}

std::int64_t Forms::value_of(const Formula& formula, int rank) const {
  const Form& form = forms_[std::countr_zero(formula.forms)];
  if (form.kind == Kind::fixed) return formula.parameter;
  const std::int64_t parameter = formula.parameter % ranks_;
  const std::int64_t width = form.width;
  if (form.kind == Kind::offset) return modulo(rank + parameter, ranks_);
  if (form.kind == Kind::exclusive_or) return rank ^ formula.parameter;
  if (form.kind != Kind::shift) return origin(form, rank) + parameter;
  return modulo(rank / width + parameter / width, ranks_ / width) * width + modulo(rank + parameter, width);
}

Formula Forms::formula_for(std::int64_t value) const {
  const bool may_be_rank = value >= 0 && value < ranks_;
  return {may_be_rank ? (std::uint64_t{1} << size()) - 1 : 1, value};
}

Formula Forms::common(const Formula& first, int first_rank, const Formula& second, int second_rank) const {
  const std::int64_t first_value = value_of(first, first_rank);
  const std::int64_t second_value = value_of(second, second_rank);
  Formula both{};
  for (std::uint64_t left = first.forms & second.forms; left != 0; left &= left - 1) {
    const Form& form = forms_[std::countr_zero(left)];
    const std::int64_t parameter = parameter_of(form, first_rank, first_value);
    if (parameter != parameter_of(form, second_rank, second_value)) continue;
    if (both.forms == 0) both.parameter = parameter;
    both.forms |= left & (0 - left);
  }
  return both;
}

}  // namespace compmpi::trace
