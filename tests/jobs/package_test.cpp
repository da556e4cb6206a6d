#include <fstream>

#include "tests/jobs/scenario.hpp"

namespace compmpi::test {

TEST_CASE("an installed tree works after it has been moved, to a path with a space too", "[mpi]") {
  const Shell shell;
  REQUIRE(shell.run(R"("$CMAKE" --install "$BUILD" --prefix first && mv first 'new place')").status == 0);
  const Ran ran = shell.run(
      R"("$LAUNCHER" -n 2 env COMPMPI_FORCE=1 COMPMPI_REPORT=report.json 'new place/bin/compmpi' run "$PROGRAMS/scenarios-$MPI" pass)");
  CHECK(ran.output == "intact\n");
  CHECK(shell.reported("/bytes_after") < 200'000);
}

TEST_CASE("the packages run a job, and the tarball's module file and CMake package work", "[packages]") {
  const Shell shell;
  const auto check_runs = [&](const std::string& set_up, const std::string& program) {
    check_compressed(shell, shell.run(set_up + R"(; "$LAUNCHER" -n 2 env )" + forced + program), 1);
  };
  REQUIRE(shell
              .run(R"sh("$(dirname "$CMAKE")/cpack" --config "$BUILD/CPackConfig.cmake" -B . &&
                         mkdir tree && tar xf compmpi-*.tar.gz -C tree --strip-components 1 && rm -r _CPack_Packages)sh")
              .status == 0);
  check_runs(":", "tree/bin/compmpi run " + scenario + "pass");
  CHECK(shell.run(R"("$LAUNCHER" -n 2 tree/bin/compmpi-cg --poisson 5x5x5)").says("residual: "));
  CHECK(shell.run("ldd tree/bin/compmpi tree/lib/compmpi/backend-* | grep hwy | grep -v /tree/")
            .output.empty());
  if (shell.run("dpkg -x compmpi_*.deb root").status == 0) {
    check_runs(":", "root/usr/bin/compmpi run " + scenario + "pass");
    CHECK_FALSE(shell.run("dpkg -c compmpi_*.deb").says("hwy"));
  }
  if (shell.run("command -v modulecmd").status == 0) {
    check_runs(R"sh(mkdir -p modules/compmpi; ln -s "$PWD"/tree/share/modulefiles/compmpi/* modules/compmpi
                    eval "$(MODULEPATH=$PWD/modules modulecmd sh load compmpi)")sh",
               "compmpi run " + scenario + "pass");
  }

  // MPI is named first, which would hide the library if it were linked like any other.
  std::ofstream(shell.directory() / "CMakeLists.txt") << R"(
    cmake_minimum_required(VERSION 3.22)
    project(user CXX)
    find_package(compmpi 0.1 REQUIRED)
    add_executable(user $ENV{SOURCE}/tests/jobs/programs/linked_main.cpp)
    target_link_libraries(user $ENV{PROGRAMS}/libplug_in-$ENV{MPI}.so -Wl,--no-as-needed ${MPI} compmpi::compmpi))";
  REQUIRE(shell
              .run(R"sh("$CMAKE" -B user -DCMAKE_PREFIX_PATH="$PWD/tree" \
                           -DMPI="$(ldd "$PROGRAMS/scenarios-$MPI" | awk '/libmpi/ { print $3; exit }')" && "$CMAKE" --build user)sh")
              .status == 0);
  check_runs(":", "user/user pass");
}

}  // namespace compmpi::test
