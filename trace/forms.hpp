// Ways of giving a value as a function of the rank, so that ranks which do the same thing record the same
// thing.
#pragma once

#include <cstdint>
#include <vector>

namespace compmpi::trace {

struct Formula {
  std::uint64_t forms;     // a bit for each that fits all the ranks so far
  std::int64_t parameter;  // of the first of those
};

// The forms of a job of so many ranks. Their order is part of the file format.
class Forms {
 public:
  explicit Forms(int ranks);

  int ranks() const { return ranks_; }
  std::size_t size() const { return forms_.size(); }

  Formula formula_for(std::int64_t value) const;  // of a single rank
  std::int64_t value_of(const Formula& formula, int rank) const;

  // A formula for the ranks of both, given one rank of each. It has no forms if there is none.
  Formula common(const Formula& first, int first_rank, const Formula& second, int second_rank) const;

 private:
  // Most see the ranks as a grid with rows of `width`.
  enum class Kind : std::uint8_t { fixed, offset, exclusive_or, shift, transpose, column, row, row_start };

  struct Form {
    Kind kind;
    std::int64_t width = 1;
  };

  std::int64_t origin(const Form& form, std::int64_t rank) const;
  std::int64_t parameter_of(const Form& form, std::int64_t rank, std::int64_t value) const;

  int ranks_;
  std::vector<Form> forms_;
};

}  // namespace compmpi::trace
