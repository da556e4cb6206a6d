#include "tests/jobs/shell.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

namespace compmpi::test {

int Ran::count(const std::string& text) const {
  int found = 0;
  for (std::size_t at = output.find(text); at != std::string::npos; at = output.find(text, at + 1)) ++found;
  return found;
}

Shell::Shell() {
  std::string name = std::filesystem::temp_directory_path() / "compmpi-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  directory_ = name;
}

Shell::~Shell() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Ran Shell::run(const std::string& line) const {
  std::filesystem::current_path(directory_);
  std::filesystem::remove("report.json");  // an earlier job's must not pass for this one's
  FILE* pipe = popen(("exec 2>&1 </dev/null; " + line).c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output.push_back(static_cast<char>(c));
  UNSCOPED_INFO(line << '\n' << output);
  return {pclose(pipe), output};
}

Ran Shell::job(const std::string& settings, const std::string& program) const {
  return run(R"("$LAUNCHER" -n 2 env )" + settings + R"( "$BUILD/bin/compmpi" run )" + program);
}

double Shell::reported(const std::string& pointer) const {
  return nlohmann::json::parse(std::ifstream(directory_ / "report.json"))
      .value(nlohmann::json::json_pointer(pointer), 0.0);
}

}  // namespace compmpi::test
