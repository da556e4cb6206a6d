// Traces and profiles in whole jobs, under the MPI that $MPI names.
#include <fstream>

#include "tests/jobs/shell.hpp"

namespace compmpi::test {
namespace {

const std::string logged = R"("$PROGRAMS/logged-$MPI" )";
const std::string two_nodes = "COMPMPI_TEST_NODES=01 ";

Ran on_three(const Shell& shell, const std::string& settings, const std::string& program) {
  return shell.run(R"("$LAUNCHER" -n 3 env )" + settings + ' ' + command + "run " + program);
}

}  // namespace

TEST_CASE("a trace lists exactly the calls that each rank made, and replays", "[guided]") {
  const Shell shell;
  const std::string settings = GENERATE(std::string(), "COMPMPI_FORCE=1 " + two_nodes);
  const Ran ran =
      on_three(shell, settings + "COMPMPI_TRACE=run.trace", logged + std::to_string(settings.size()) + " 16");
  REQUIRE(ran.output.empty());
  const std::string each = "for rank in 0 1 2; do " + command;
  CHECK(shell.run(each + "replay run.trace --print $rank | diff - log.$rank; done").output.empty());
  const Ran replayed =
      on_three(shell, "COMPMPI_FORCE=1 COMPMPI_REPORT=report.json", command + "replay run.trace");
  CAPTURE(replayed.output);
  CHECK((replayed.status == 0 && replayed.says("seconds: ")));
  CHECK(shell.reported("/bytes_after") < 0.95 * shell.reported("/bytes_before"));
  CHECK(shell.reported("/bytes_after") > 0.6 * shell.reported("/bytes_before"));
  CHECK(shell.run(R"("$LAUNCHER" -n 2 )" + command + "replay run.trace").says("needs 3 ranks, not 2"));
}

TEST_CASE("freed receives and persistent buffered sends replay, and the page has every pair's traffic",
          "[guided]") {
  const Shell shell;
  REQUIRE(on_three(shell, "COMPMPI_TRACE=run.trace", logged + "odd").status == 0);
  CHECK(shell.run(R"(timeout 30 "$LAUNCHER" -n 3 )" + command + "replay run.trace").says("seconds: "));
  // Cells of one shade in a row are drawn together.
  CHECK(shell.run(command + "report run.trace -o page.html && cat page.html").count("height='1'") == 7);
}

TEST_CASE("a tuned profile compresses from the first message, and loses nothing", "[guided]") {
  const Shell shell;
  REQUIRE(shell.job("COMPMPI_TRACE=run.trace", logged + "halos").status == 0);
  REQUIRE(shell.run(command + "tune run.trace --rate 100mbit -o app.toml").status == 0);
  const Ran guided =
      shell.job(two_nodes + "COMPMPI_PROFILE=app.toml COMPMPI_REPORT=report.json", logged + "halos");
  CHECK(guided.output == "1 exact\n2 exact\n3 exact\n4 exact\n");
  CHECK(shell.reported("/codecs/strong/messages") + shell.reported("/codecs/exact/messages") == 4);
  CHECK(shell.reported("/bytes_after") < 0.9 * shell.reported("/bytes_before"));
}

TEST_CASE("rules give messages their own bounds, codecs and algorithms", "[guided]") {
  const Shell shell;
  std::ofstream(shell.directory() / "app.toml") << R"(format = 1
    [[rule]]
    tag = 1
    lossy = "off"
    [[rule]]
    call = "bcast"
    algorithm = "chain"
    [[rule]]
    datatype = "bytes"
    holds = "double"
    lossy = "abs:1e-6"
    codec = "strong")";
  const std::string settings = "COMPMPI_PROFILE=app.toml COMPMPI_REPORT=report.json COMPMPI_LOSSY=abs:1e-2 ";
  CHECK(shell.job(settings + "COMPMPI_FORCE=1", logged + "halos").output ==
        "1 exact\n2 coarse\n3 fine\n4 fine\n");
  CHECK(shell.reported("/collectives/bcast/chain/calls") == 2);

  std::ofstream(shell.directory() / "app.toml") << "format = 1\n[[rule]]\ncodec = \"none\"\n";
  CHECK(shell.job(settings + "COMPMPI_FORCE=1", logged + "halos").count("exact") == 4);
  CHECK(shell.reported("/left_alone/codec_none/messages") == 4);
}

TEST_CASE("a bad profile or trace path stops the job, and an older trace outlives a job that fails",
          "[guided]") {
  const Shell shell;
  shell.run(R"(printf 'format = 1\n[[rule]]\ncodec = "fast"\n' >bad.toml; echo old >run.trace)");
  for (const auto& [setting, message] : {std::pair{"PROFILE=bad.toml", "bad.toml, line 3: codec = fast"},
                                         {"PROFILE=none.toml", "none.toml cannot be read: No such file"},
                                         {"TRACE=no/run.trace", "no/run.trace cannot be written"},
                                         {"TRACE=/dev/null", "not a regular file"}}) {
    const Ran ran = shell.job(std::string("COMPMPI_") + setting, logged + "halos");
    CAPTURE(ran.output);
    CHECK((ran.status != 0 && ran.count(message) == 1 && !ran.says("1 exact")));
  }
  // With one rank, the program sends to one that does not exist.
  CHECK(shell.run(R"("$LAUNCHER" -n 1 env COMPMPI_TRACE=run.trace )" + command + "run " + logged + "halos")
            .status != 0);
  CHECK(shell.run("cat run.trace*").output == "old\n");
}

TEST_CASE("the stored trace of format 2 lists the same calls", "[command]") {
  const Ran ran = Shell().run(command + R"(replay "$SOURCE/tests/samples/format2.trace" --print 7 |
                                           diff - "$SOURCE/tests/samples/format2.rank7")");
  CHECK((ran.status == 0 && ran.output.empty()));
}

TEST_CASE("the stored trace of format 1 opens in every command, and its names stay text", "[command]") {
  const Shell shell;
  const std::string trace = R"("$SOURCE/tests/samples/format1.trace" )";
  CHECK(shell.run(command + "replay " + trace + R"(--print 1 | diff - "$SOURCE/tests/samples/format1.rank1")")
            .output.empty());
  const Ran text = shell.run(command + "report " + trace);
  CHECK((text.says("ranks: 3\n") && text.says("send, double, from 128.0 KiB")));
  const Ran page = shell.run(command + "report " + trace + "-o page.html && cat page.html");
  CHECK((page.says("&#60;script&#62;") && !page.says("<script") && page.count("<svg") == 2));
  CHECK(shell
            .run(command + "tune " + trace + "-r 50M -o app.toml && COMPMPI_PROFILE=app.toml " + command +
                 "info")
            .status == 0);
  CHECK(shell.run("cat app.toml").says("[[rule]]"));

  shell.run("head -c 300 " + trace + ">cut.trace");
  for (const auto& [arguments, message] :
       {std::pair<std::string, std::string>{"report cut.trace", "cut short"},
        {"tune app.toml", "not a trace"},
        {"report .", "cannot read ."},
        {"replay --print 3 " + trace, "ranks 0 to 2"},
        {"tune -r 10GBps " + trace, "bits a second"},
        {"tune -r 10GB/s " + trace, "bits a second"}}) {
    const Ran ran = shell.run(command + arguments);
    CAPTURE(ran.output);
    CHECK((WEXITSTATUS(ran.status) == 1 && ran.says(message)));
  }
}

}  // namespace compmpi::test
