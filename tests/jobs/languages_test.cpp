#include "tests/jobs/scenario.hpp"

namespace compmpi::test {

TEST_CASE("all three Fortran bindings are covered", "[fortran]") {
  const Shell shell;
  for (const std::string binding : {"77", "90", "8"}) {
    check_compressed(shell, shell.job(forced, R"("$PROGRAMS/fortran-$MPI-")" + binding), 7);
    CHECK(shell.reported("/collectives/allreduce/ring/calls") == 2);
  }
}

TEST_CASE("mpi4py's buffers and pickles are compressed, and ctypes beside it gets no head", "[python]") {
  const Shell shell;
  const Ran ran = shell.job(forced, R"("$PYTHON" "$SOURCE/tests/jobs/programs/bindings.py")");
  check_compressed(shell, ran, 8);
  CHECK(ran.count("intact") == 7);
}

}  // namespace compmpi::test
