// Jobs on emulated hosts.
#include <fstream>

#include "tests/jobs/scenario.hpp"

namespace compmpi::test {

TEST_CASE("across emulated hosts, a slow link gets fewer bytes with no settings, and the same result",
          "[cluster]") {
  const Shell shell;
  const std::string cluster =
      R"("$SOURCE/scripts/cluster" --mpi "$MPI" --rate 50mbit env COMPMPI_REPORT=report.json )";
  const std::string wave = R"("$BUILD/examples/wave-$MPI" --steps 12 --width 96 )";
  const auto wire_bytes = [](const Ran& ran) { return std::stod(ran.output.substr(ran.output.rfind(' '))); };
  const Ran plain = shell.run(cluster + preload + "COMPMPI_ENABLE=0 " + wave + "--save field");
  const Ran exact = shell.run(cluster + preload + wave + "--compare field");
  CHECK(exact.says("difference: 0\n"));
  CHECK(wire_bytes(exact) < wire_bytes(plain) / 1.05);
  const Ran lossy = shell.run(cluster + preload + "COMPMPI_LOSSY=rel:1e-4 " + wave);
  CHECK(wire_bytes(lossy) < wire_bytes(plain) / 2);
  CHECK(shell.reported("/codecs/strong/messages") > 36);
}

TEST_CASE("across emulated hosts, the report says when reordering would pay, and it does", "[cluster]") {
  const Shell shell;
  const std::string cluster = R"("$SOURCE/scripts/cluster" --mpi "$MPI" --rate 500mbit env )" + preload;
  const Ran exact = shell.run(cluster + "COMPMPI_REPORT=1 " + scenario + "float_traffic");
  CHECK(exact.says("COMPMPI_REORDER=1 or COMPMPI_LOSSY would shorten"));
  CHECK_FALSE(exact.says("is close"));
  const Ran reordered =
      shell.run(cluster + "COMPMPI_REPORT=report.json COMPMPI_REORDER=1 " + scenario + "float_traffic");
  CHECK(reordered.status == 0);
  CHECK(shell.reported("/collectives/allreduce/ring/calls") == 4);
  CHECK(shell.reported("/bytes_after") < 0.9 * shell.reported("/bytes_before"));
}

TEST_CASE("across emulated hosts, a job ends although some ranks finish early", "[cluster]") {
  const std::string hosts = std::to_string(GENERATE(3, 4, 5));
  const std::string cluster =
      R"(timeout 60 "$SOURCE/scripts/cluster" --mpi "$MPI" --hosts )" + hosts + " env " + preload;
  const Ran ran = Shell().run(cluster + (GENERATE(true, false) ? "" : "COMPMPI_ENABLE=0 ") + scenario +
                              "two_stay_behind");
  CHECK((ran.status == 0 && ran.says("intact")));
}

TEST_CASE("across emulated hosts, a link that stalls and comes back loses nothing", "[cluster]") {
  const Shell shell;
  const std::string wave = R"("$BUILD/examples/wave-$MPI" --steps 60 --width 96 )";
  REQUIRE(shell.job("", wave + "--save field").status == 0);
  // Each host drops all that it sends for a while, once its first megabyte has left.
  std::ofstream(shell.directory() / "stall") << R"sh(
    (
      until [ "$(cat /sys/class/net/eth0/statistics/tx_bytes)" -gt 1000000 ]; do sleep 0.01; done
      tc qdisc replace dev eth0 root pfifo limit 0 && sleep 1.2 && tc qdisc del dev eth0 root && echo came back
    ) &
    exec "$BUILD/bin/compmpi" run "$@")sh";
  const Ran ran = shell.run(
      R"(timeout 100 "$SOURCE/scripts/cluster" --mpi "$MPI" --rate 100mbit env COMPMPI_REPORT=report.json sh stall )" +
      wave + "--compare field");
  CHECK((ran.status == 0 && ran.says("came back") && ran.says("difference: 0\n")));
  CHECK(shell.reported("/bytes_after") < 0.95 * shell.reported("/bytes_before"));
}

TEST_CASE("across emulated hosts, the first look tells a slow link from a fast one", "[cluster]") {
  const Shell shell;
  const auto gigabits_at = [&](const std::string& rate) {
    shell.run(R"("$SOURCE/scripts/cluster" --mpi "$MPI" --rate )" + rate +
              " env COMPMPI_REPORT=report.json " + preload + scenario + "pass");
    return shell.reported("/link_gigabits_per_second");
  };
  const double slow = gigabits_at("20mbit");
  CHECK((slow > 0 && slow < 0.04));
  CHECK(shell.reported("/smallest_size") == 4096);
  CHECK(gigabits_at("none") > slow);
}

TEST_CASE("across emulated hosts, links that only look fast get a long head, and compression all the same",
          "[cluster]") {
  const Shell shell;
  const std::string programs = R"("$BUILD/tests/random/random-$MPI" 0 200 1)";
  const Ran plain = shell.run(R"("$LAUNCHER" -n 2 )" + programs);
  REQUIRE(plain.count("\n") == 200);
  const Ran ran = shell.run(R"(timeout 100 "$SOURCE/scripts/cluster" --mpi "$MPI" --rate 200mbit env )" +
                            preload + "COMPMPI_TEST_LINK=0.5 COMPMPI_REPORT=report.json " + programs);
  CHECK((ran.status == 0 && ran.output.starts_with(plain.output)));
  CHECK(shell.reported("/smallest_size") > 32768);
  CHECK(shell.reported("/bytes_after") < 0.95 * shell.reported("/bytes_before"));
}

TEST_CASE("across emulated hosts, info lists hosts that are alike together", "[cluster]") {
  const Ran ran = Shell().run(R"("$SOURCE/scripts/cluster" --mpi "$MPI" "$BUILD/bin/compmpi" info)");
  CHECK((ran.says("hosts: 2\n\nhost1, host2\n") && ran.says("Nothing would stop compression")));
}

}  // namespace compmpi::test
