// Ways of giving a value as a function of the rank, so that ranks which do the same thing record the same
// thing.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

namespace compmpi::trace {

struct Formula {
  std::bitset<128> forms;  // those that fit all the ranks so far
  std::int64_t parameter;  // of the first of those
  std::int64_t base = 0;   // added to what the form gives

  std::size_t first_form() const;
};

// The forms of a job of so many ranks. Their order is part of the file format.
class Forms {
 public:
  explicit Forms(int ranks);

  int ranks() const { return ranks_; }
  std::size_t size() const { return forms_.size(); }

  // Of a single rank. Programs make tags by adding a rank to a round number.
  Formula formula_for(std::int64_t value, bool is_tag) const;
  std::int64_t value_of(const Formula& formula, int rank) const;

  // A formula for the ranks of both, given one rank of each. It has no forms if there is none.
  Formula common(const Formula& first, int first_rank, const Formula& second, int second_rank) const;

 private:
  // Most see the ranks as a grid with rows of `width`.
  enum class Kind : std::uint8_t { fixed, offset, exclusive_or, shift, transpose, column, row, row_start };

  struct Form {
    Kind kind;
    std::int64_t width = 1;
    std::array<int, 4> matrix = {1, 0, 0, 1};  // takes a rank's column and row to those that are shifted
  };

  std::int64_t origin(const Form& form, std::int64_t rank) const;
  std::int64_t apply(const Form& form, std::int64_t rank, std::int64_t parameter) const;
  std::int64_t parameter_of(const Form& form, std::int64_t rank, std::int64_t value) const;

  int ranks_;
  std::vector<Form> forms_;
};

}  // namespace compmpi::trace
