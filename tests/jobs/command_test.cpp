// The compmpi command, and the library in processes that have no MPI.
#include <fstream>

#include "tests/jobs/shell.hpp"
#include "tests/support/data.hpp"

namespace compmpi::test {
namespace {}  // namespace

TEST_CASE("the library needs only libc, exports only MPI names and dlsym, and does nothing in a shell",
          "[command]") {
  const Shell shell;
  CHECK(shell.run(R"(readelf -d "$BUILD/lib/libcompmpi.so" | grep '(NEEDED)' | grep -v 'libc\.so\|ld-linux')")
            .output.empty());
  CHECK(shell.run(R"(nm -D --defined-only "$BUILD"/lib/libcompmpi.so | grep -v ' P\?MPI_\| dlsym$')")
            .output.empty());
  CHECK(shell.run("COMPMPI_LOSSY=junk " + command + "run bash -c 'grep -c backend /proc/$$/maps; echo done'")
            .output == "0\ndone\n");
}

TEST_CASE("the library does nothing in a Python that has no MPI", "[command]") {
  const Shell shell;
  if (shell.run("command -v python3").status != 0) return;
  CHECK(shell.run(command + R"sh(run python3 -c 'print("backend" in open("/proc/self/maps").read())')sh")
            .output == "False\n");
}

TEST_CASE("run passes on arguments, status and earlier preloads", "[command]") {
  const Shell shell;
  CHECK(shell.run(command + "run printf '[%s]' --help 'a b' '$HOME' -- ''").output ==
        "[--help][a b][$HOME][--][]");
  CHECK(WEXITSTATUS(shell.run(command + "run -- sh -c 'exit 7'").status) == 7);
  const std::string preloads =
      shell.run("LD_PRELOAD=libm.so.6 " + command + "run printenv LD_PRELOAD").output;
  CHECK((preloads.starts_with("libm.so.6:/") && preloads.ends_with("/lib/libcompmpi.so\n")));
  const Ran missing = shell.run(command + "run ./nothing");
  CHECK((WEXITSTATUS(missing.status) == 127 && missing.says("cannot run ./nothing")));
  CHECK(shell.run(command + "run").status != 0);
}

TEST_CASE("every subcommand has help, and info shows and checks the settings", "[command]") {
  const Shell shell;
  for (const char* words : {"--help", "run --help", "info --help", "bench --help"}) {
    const Ran ran = shell.run(command + words);
    CHECK((ran.status == 0 && ran.says("Usage")));
  }
  const Ran info = shell.run("COMPMPI_MEMORY=1G " + command + "info");
  CHECK((info.status == 0 && info.says("COMPMPI_MEMORY=1G") && info.says("COMPMPI_LOSSY=off")));
  const Ran bad = shell.run("COMPMPI_MEMORY=lots " + command + "info");
  CHECK((bad.status != 0 && bad.says("COMPMPI_MEMORY=lots is not valid")));
}

TEST_CASE("bench has a row for every codec, and names what is wrong with a file", "[command]") {
  const Shell shell;
  const std::vector<float> field = smooth_field<float>(20001, 1);
  std::ofstream(shell.directory() / "my field.F32")
      .write(reinterpret_cast<const char*>(field.data()), 4 * std::ssize(field));
  const Ran ran =
      shell.run(command + "bench 'my field.F32' | awk 'NR > 2 { print $1, $2, ($3 > 1.05), ($6 > 0) }'");
  CHECK(ran.output ==
        "none exact 0 0\nexact exact 1 0\nlz4 exact 0 0\nzstd exact 1 0\nzfp exact 1 0\n"
        "strong exact 1 0\nbounded rel:1e-4 1 1\nstrong rel:1e-4 1 1\nzfp rel:1e-4 1 1\nzfp rate:8 1 1\n");
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"nothing", "cannot read nothing"}, {".", "cannot read ."},
      {"empty", "empty is empty"},        {"-t f64 my*", "not a whole number of f64"},
      {"-t real my*", "the type 'real'"}, {"-l 1e-4 my*", "--lossy 1e-4 is not valid"}};
  shell.run("touch empty");
  for (const auto& [arguments, message] : mistakes) {
    const Ran failed = shell.run(std::string(command).append("bench ").append(arguments));
    CHECK((failed.status != 0 && failed.says(message)));
  }
}

}  // namespace compmpi::test
