#include "tests/jobs/scenario.hpp"

namespace compmpi::test {

TEST_CASE("a rank that is killed in the middle of a transfer ends the job", "[mpi]") {
  const std::string victim = GENERATE("0", "1");
  const Ran ran = Shell().run(R"(timeout 60 "$LAUNCHER" -n 2 env COMPMPI_FORCE=1 )" + preload + scenario +
                              "killed " + victim);
  CHECK((ran.says("intact") && !ran.says("survived")));
  CHECK((ran.status != 0 && WEXITSTATUS(ran.status) != 124));
}

TEST_CASE("when allocations fail, a job gives the right results or ends with MPI's error for that",
          "[scarce_memory]") {
  const Shell shell;
  const std::string programs = R"("$BUILD/tests/random/random-$MPI" 0 150 1)";
  const std::string expected = shell.run(R"("$LAUNCHER" -n 2 )" + programs).output;
  REQUIRE(std::ranges::count(expected, '\n') == 150);
  const auto run_with = [&](const std::string& scarcity) {
    return shell.run(R"(timeout 30 "$LAUNCHER" -n 2 env COMPMPI_MIN_SIZE=0 COMPMPI_MEMORY=1M )" + forced +
                     scarcity + R"( LD_PRELOAD="$PROGRAMS/libscarce_memory.so:$BUILD/lib/libcompmpi.so" )" +
                     programs);
  };
  int ended = 0;
  for (const char* scarcity :
       {"SCARCE_BUFFERS=1", "SCARCE_BUFFERS=5", "SCARCE_BUFFERS=100", "SCARCE_RECORDS=2000",
        "SCARCE_RECORDS=5000", "SCARCE_RECORDS=20000", "SCARCE_BUFFERS=20000"}) {
    const Ran ran = run_with(scarcity);
    // Open MPI can lose its message, but exits with the error's number.
    const bool says_why = ran.says("memory") || ran.says("bad_alloc") || WEXITSTATUS(ran.status) == 39;
    CHECK((ran.status == 0 ? ran.output == expected : says_why));
    CHECK((WEXITSTATUS(ran.status) != 124 && !ran.says("terminate called") && !ran.says("Segmentation")));
    ended += ran.status != 0 ? 1 : 0;
  }
  CHECK((ended > 0 && ended < 7));
}

}  // namespace compmpi::test
