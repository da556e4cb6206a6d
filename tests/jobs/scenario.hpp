// Running programs/scenarios.cpp.
#pragma once

#include "tests/jobs/shell.hpp"

namespace compmpi::test {

inline const std::string scenario = R"("$PROGRAMS/scenarios-$MPI" )";
inline const std::string preload = R"(LD_PRELOAD="$BUILD/lib/libcompmpi.so" )";
inline const std::string forced = "COMPMPI_FORCE=1 COMPMPI_REPORT=report.json ";

inline void check_compressed(const Shell& shell, const Ran& ran, int messages) {
  CAPTURE(ran.output);
  REQUIRE(ran.status == 0);
  CHECK(ran.says("intact"));
  CHECK_FALSE(ran.says("changed"));
  CHECK(shell.reported("/messages") >= messages);
  CHECK(shell.reported("/bytes_after") < shell.reported("/bytes_before") / 2);
}

}  // namespace compmpi::test
