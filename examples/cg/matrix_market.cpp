// Every rank reads the whole file and keeps its own rows, so all find the same mistakes.
#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstring>
#include <fstream>

#include "examples/cg/problem.hpp"

namespace cg {
namespace {

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), file_(path) {
    if (!next_line() || !file_.is_open()) {
      throw std::runtime_error("cannot read " + path + ": " +
                               (file_.eof() ? "it is empty" : std::strerror(errno)));
    }
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    read_banner();
    if (!next_data_line()) fail("the file ends before its sizes");
    rows = static_cast<int>(whole("the number of rows", 1, INT_MAX / 2));
    columns = static_cast<int>(whole("the number of columns", 1, INT_MAX / 2));
    const std::int64_t dense = std::int64_t{rows} * (symmetric ? rows + 1 : 2 * columns) / 2;
    entries_ = sparse_ ? whole("the number of entries", 0, INT64_MAX) : dense;
    expect_line_end();
    if (symmetric) expect_square();
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(path_ + ", line " + std::to_string(line_number_) + ": " + cause);
  }

  void expect_square() const {
    if (rows != columns)
      fail("the matrix is " + std::to_string(rows) + " x " + std::to_string(columns) + ", not square");
  }

  // As they are listed: a symmetric file has only one triangle.
  template <class Visit>
  void for_each_entry(Visit visit) {
    Entry entry{};
    for (std::int64_t read = 0; read < entries_; ++read) {
      if (!next_data_line())
        fail("the file ends after " + std::to_string(read) + " of " + std::to_string(entries_) + " entries");
      if (sparse_) {
        entry.row = static_cast<int>(whole("the row", 1, rows) - 1);
        entry.column = static_cast<int>(whole("the column", 1, columns) - 1);
      }
      entry.value = real();
      expect_line_end();
      visit(entry);
      if (!sparse_ && ++entry.row == rows) entry.row = symmetric ? ++entry.column : (++entry.column, 0);
    }
    if (next_data_line()) fail("there are more entries than the " + std::to_string(entries_) + " announced");
  }

  int rows = 0;
  int columns = 0;
  bool symmetric = false;

 private:
  bool next_line() {
    if (!file_.getline(line_.data(), std::ssize(line_))) {
      if (file_.gcount() + 1 == std::ssize(line_)) ++line_number_, fail("the line is longer than 1 MB");
      return false;
    }
    ++line_number_;
    rest_ = {line_.data(), static_cast<std::size_t>(file_.gcount() - (file_.eof() ? 0 : 1))};
    return true;
  }

  bool next_data_line() {
    while (next_line()) {
      skip_spaces();
      if (!rest_.empty() && rest_[0] != '%') return true;
    }
    return false;
  }

  static bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  void skip_spaces() { rest_ = {std::ranges::find_if_not(rest_, is_space), rest_.end()}; }

  std::string_view word() {
    skip_spaces();
    const std::string_view found(rest_.begin(), std::ranges::find_if(rest_, is_space));
    rest_.remove_prefix(found.size());
    return found;
  }

  std::string keyword() {
    std::string found(word().substr(0, 40));
    for (char& c : found)
      c = std::isprint(static_cast<unsigned char>(c)) != 0 ? static_cast<char>(std::tolower(c)) : '?';
    return found;
  }

  void read_banner() {
    if (keyword() != "%%matrixmarket" || keyword() != "matrix")
      fail("it does not start with '%%MatrixMarket matrix'; an archive must be unpacked first");
    const auto one_of = [&](std::initializer_list<std::string_view> allowed, const std::string& needed) {
      std::string found = keyword();
      if (std::ranges::find(allowed, found) == allowed.end())
        fail("it says '" + found + "', but must be " + needed);
      return found;
    };
    sparse_ = one_of({"coordinate", "array"}, "coordinate or array") == "coordinate";
    one_of({"real", "double", "integer", "unsigned-integer"}, "real or integer");
    symmetric = one_of({"general", "symmetric", "hermitian"}, "general or symmetric") != "general";
  }

  template <class Number>
  bool parse(Number& number) {
    std::string_view text = word();
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
  }

  std::int64_t whole(const char* what, std::int64_t least, std::int64_t most) {
    std::int64_t number = 0;
    if (!parse(number) || number < least || number > most)
      fail(what + (" must be a whole number from " + std::to_string(least)) + " to " + std::to_string(most));
    return number;
  }

  double real() {
    double number = 0;
    if (!parse(number) || !std::isfinite(number)) fail("the value must be a finite number");
    return number;
  }

  void expect_line_end() {
    if (!word().empty()) fail("there is more on the line than it should have");
  }

  std::string path_;
  std::ifstream file_;
  std::vector<char> line_ = std::vector<char>(1'000'000);
  std::string_view rest_;
  std::int64_t line_number_ = 0;
  std::int64_t entries_ = 0;
  bool sparse_ = true;
};

// Compares u A v with v A u for two vectors that have no pattern.
class SymmetryCheck {
 public:
  void add(const Entry& entry) {
    skew_ += entry.value * (scrambled(entry.row, 1) * scrambled(entry.column, 2) -
                            scrambled(entry.column, 1) * scrambled(entry.row, 2));
    squares_ += static_cast<long double>(entry.value) * entry.value;
  }
  bool passed() const { return std::abs(skew_) <= 1e-6 * std::sqrt(squares_); }

 private:
  static double scrambled(std::uint64_t index, std::uint64_t vector) {
    const std::uint64_t bits = (2 * index + vector) * 0x9e3779b97f4a7c15;
    return static_cast<double>((bits ^ bits >> 29) * 0xbf58476d1ce4e5b9 >> 11) * 0x1p-53;
  }

  long double skew_ = 0;
  long double squares_ = 0;
};

std::vector<double> read_b(const std::string& path, int rows, Share share) {
  const int first = share.begin(rows);
  std::vector<double> b(share.end(rows) - first, path.empty() ? 1 : 0);
  if (path.empty()) return b;
  Reader file(path);
  if (file.rows != rows || file.columns != 1)
    file.fail("the right-hand side must be " + std::to_string(rows) + " x 1");
  file.for_each_entry([&](const Entry& entry) {
    if (entry.row >= first && entry.row - first < std::ssize(b)) b[entry.row - first] += entry.value;
  });
  return b;
}

}  // namespace

Problem read_problem(const std::string& matrix_path, const std::string& b_path, Share share) {
  Reader file(matrix_path);
  file.expect_square();
  Problem problem{file.rows};
  const auto keep = [&, first = share.begin(file.rows), end = share.end(file.rows)](const Entry& entry) {
    if (entry.row >= first && entry.row < end && entry.value != 0) problem.entries.push_back(entry);
  };
  SymmetryCheck symmetry;
  std::int64_t on_diagonal = 0;
  file.for_each_entry([&](const Entry& entry) {
    keep(entry);
    if (entry.row == entry.column) ++on_diagonal;
    if (file.symmetric && entry.row != entry.column) keep({entry.column, entry.row, entry.value});
    if (!file.symmetric) symmetry.add(entry);
  });
  if (!symmetry.passed()) throw std::runtime_error(matrix_path + ": the matrix is not symmetric");
  if (on_diagonal < file.rows)  // before anything of the announced size is allocated
    throw std::runtime_error("the matrix is not positive definite: its diagonal has a zero");
  problem.b = read_b(b_path, file.rows, share);
  return problem;
}

void write_vector(std::ostream& out, std::span<const double> values) {
  out << "%%MatrixMarket matrix array real general\n" << values.size() << " 1\n";
  out.precision(17);
  for (const double value : values) out << value << '\n';
}

}  // namespace cg
