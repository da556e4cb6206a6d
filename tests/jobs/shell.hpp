// Runs commands as a user would. They can name the variables that tests/jobs/CMakeLists.txt sets.
#pragma once

#include <filesystem>
#include <string>

#include "tests/support/catch.hpp"

namespace compmpi::test {

inline const std::string command = R"("$BUILD/bin/compmpi" )";

struct Ran {
  int status;
  std::string output;  // standard error too

  int count(const std::string& text) const;
  bool says(const std::string& text) const { return count(text) > 0; }
};

// A temporary directory, in which commands run.
class Shell {
 public:
  Shell();
  ~Shell();
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;

  Ran run(const std::string& line) const;

  // On two ranks, through `compmpi run`.
  Ran job(const std::string& settings, const std::string& program) const;

  // The number at a JSON pointer in report.json; 0 if there is none.
  double reported(const std::string& pointer) const;

  const std::filesystem::path& directory() const { return directory_; }

 private:
  std::filesystem::path directory_;
};

}  // namespace compmpi::test
