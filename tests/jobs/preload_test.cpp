// The library in whole jobs, under the MPI that $MPI names.
#include "tests/jobs/scenario.hpp"

namespace compmpi::test {
namespace {

bool mpi_is(const std::string& name) { return std::getenv("MPI") == name; }

}  // namespace

TEST_CASE("with no settings it says nothing, also when the launcher is preloaded", "[mpi]") {
  const Shell shell;
  CHECK(shell.run(preload + R"("$LAUNCHER" -n 2 )" + scenario + "pass").output == "intact\n");
  CHECK(shell.job("COMPMPI_FORCE=1", scenario + "pass").output == "intact\n");
  CHECK(shell.job("COMPMPI_ENABLE=0 COMPMPI_FORCE=1 COMPMPI_REPORT=1", scenario + "pass").output ==
        "intact\n");
}

TEST_CASE("messages arrive at a late receiver, from MPI_Finalize's callbacks and from exit handlers",
          "[mpi][installation]") {
  const Shell shell;
  for (const char* name : {"late_receiver", "in_finalize", "at_exit"})
    check_compressed(shell, shell.job(forced, scenario + name), 1);
}

TEST_CASE("a send stops waiting for a receiver in a barrier, but not for one that is sending too", "[mpi]") {
  const Shell shell;
  check_compressed(shell, shell.job(forced + "COMPMPI_TEST_LINGER=10", scenario + "swap"), 2);
  CHECK(shell.reported("/detached_sends") == 0);
  check_compressed(shell, shell.job(forced, scenario + "swap_around_barrier"), 2);
  CHECK(shell.reported("/detached_sends") >= 1);
}

TEST_CASE("each codec can be chosen by name", "[mpi]") {
  const Shell shell;
  for (const std::string codec : {"exact", "lz4", "zstd"}) {
    check_compressed(
        shell, shell.job(std::string(forced).append("COMPMPI_CODEC=").append(codec), scenario + "pass"), 1);
    CHECK(shell.reported(std::string("/codecs/").append(codec).append("/messages")) == 1);
  }
  const std::string wave = R"("$BUILD/examples/wave-$MPI" --steps 5 --width 40 )";
  REQUIRE(shell.job("", wave + "--save field").status == 0);
  CHECK(shell.job(forced + "COMPMPI_CODEC=zfp", wave + "--compare field").says("difference: 0\n"));
  CHECK(shell.reported("/codecs/zfp/messages") == 20);
  CHECK(shell.job(forced + "COMPMPI_LOSSY=rate:8", wave + "--compare field").says("difference: 0.0"));
  CHECK(shell.reported("/codecs/zfp/bytes_after") < 0.27 * shell.reported("/codecs/zfp/bytes_before"));
}

TEST_CASE("the report says why traffic was left alone, and what would change that", "[mpi]") {
  const Shell shell;
  const Ran ran = shell.job("COMPMPI_REPORT=1", scenario + "mixed");
  CHECK(ran.count("compmpi:") == 1);
  CHECK(ran.says("inside one node (to change: COMPMPI_FORCE=1)"));
  CHECK(ran.says("estimated time saved"));
  REQUIRE(shell.job(forced, scenario + "mixed").status == 0);
  CHECK(shell.reported("/bytes_before") == 3 * 400'000 + 2 * 8);
  CHECK(shell.reported("/left_alone/small/messages") == 2);
}

TEST_CASE("rank 0's settings govern the job", "[mpi]") {
  const Shell shell;
  const std::string rank = " -n 1 env " + preload;
  check_compressed(shell,
                   shell.run(R"("$LAUNCHER")" + rank + forced + scenario + "pass :" + rank +
                             "COMPMPI_ENABLE=0 COMPMPI_CODEC=junk " + scenario + "pass"),
                   1);
}

TEST_CASE("a bad setting stops the job with one message, and a misspelt one warns once", "[mpi]") {
  const Shell shell;
  for (const std::string setting :
       {"COMPMPI_LOSSY=rel:lots", "COMPMPI_INIT_TIMEOUT=soon", "COMPMPI_REPORT=missing/report.json"}) {
    const Ran ran = shell.job(setting, scenario + "pass");
    CHECK(ran.status != 0);
    CHECK(ran.count("compmpi: error: " + setting) == 1);
    CHECK_FALSE(ran.says("intact"));
  }
  const Ran ran = shell.job("COMPMPI_FROCE=1", scenario + "pass");
  CHECK(ran.status == 0);
  CHECK(ran.count("did you mean COMPMPI_FORCE?") == 1);
}

TEST_CASE("a job in which one rank lacks the library ends with one message", "[mpi]") {
  const std::string with = " -n 2 env COMPMPI_INIT_TIMEOUT=1 " + preload + scenario + "pass ";
  const std::string without = " -n 1 " + scenario + "pass ";
  const Ran ran =
      Shell().run(R"("$LAUNCHER")" + (GENERATE(true, false) ? with + ":" + without : without + ":" + with));
  CHECK(ran.status != 0);
  CHECK(ran.count("Every rank must load the same libcompmpi.so") == 1);
}

TEST_CASE("an unknown MPI is passed through with one warning", "[mpi]") {
  const Ran ran =
      Shell().job(forced + R"(TAP_VERSION='Acme MPI 1.0' LD_PRELOAD="$BUILD/tests/shim/libtap-$MPI.so")",
                  scenario + "pass");
  CHECK(ran.status == 0);
  CHECK(ran.count("compmpi: warning") == 1);
  CHECK(ran.says("Acme MPI 1.0"));
  CHECK(ran.says("intact"));
}

TEST_CASE("a profiling tool sees the program's calls in either preload order", "[mpi][installation]") {
  const Shell shell;
  for (const char* order : {R"(LD_PRELOAD="$PROGRAMS/libprofiler-$MPI.so")",
                            R"(LD_PRELOAD="$BUILD/lib/libcompmpi.so:$PROGRAMS/libprofiler-$MPI.so")"}) {
    const Ran ran = shell.job(forced + order, scenario + "pass");
    check_compressed(shell, ran, 1);
    CHECK(ran.count("profiled") == 1);
    CHECK(ran.says("profiled 400000"));
  }
}

TEST_CASE("it works linked in, and under an MPI that a plug-in loads privately", "[mpi][installation]") {
  const Shell shell;
  check_compressed(shell, shell.run(R"("$LAUNCHER" -n 2 env )" + forced + R"("$PROGRAMS/linked-$MPI" pass)"),
                   1);
  check_compressed(shell,
                   shell.job(forced, R"("$PROGRAMS/plug_in_host" "$PROGRAMS/libplug_in-$MPI.so" pass)"), 1);
}

TEST_CASE("a receive that was looked up on the MPI library's own handle gets the message, not its head",
          "[mpi][installation]") {
  const Shell shell;
  check_compressed(shell, shell.job(forced, scenario + "through_handle"), 1);
}

TEST_CASE("on fast links, a receiver that shares one buffer among its receives gets no more heads", "[mpi]") {
  const Shell shell;
  const Ran ran = shell.job("COMPMPI_TEST_NODES=01 COMPMPI_TEST_LINK=1.2 COMPMPI_REPORT=report.json",
                            scenario + "share_a_buffer");
  CHECK(ran.output == "intact\n");
  CHECK(shell.reported("/bytes_after") < shell.reported("/bytes_before"));
  CHECK(shell.reported("/left_alone/shared_buffer/messages") > 200);
}

TEST_CASE("a spawned child gets its message untouched", "[mpi]") {
  if (!mpi_is("openmpi")) return;  // MPICH's UCX device cannot spawn
  const Ran ran = Shell().run(preload + R"(COMPMPI_FORCE=1 OMPI_MCA_btl=self,tcp "$LAUNCHER" -n 2 )" +
                              scenario + "spawn");
  CHECK(ran.status == 0);
  CHECK(ran.output == "intact\nintact\n");
}

TEST_CASE("a session's messages arrive beside compressed ones, and in a program that has nothing else",
          "[mpi][installation]") {
  const Shell shell;
  const Ran beside = shell.job(forced, scenario + "session");
  if (beside.says("no sessions")) return;
  CHECK((beside.status == 0 && beside.output == "intact\nintact\n"));
  CHECK(shell.reported("/bytes_after") < 0.6 * shell.reported("/bytes_before"));
  CHECK(shell.job(forced, scenario + "session_alone").output == "intact\n");
}

TEST_CASE("info, as a job, names the MPI and says what would stop compression", "[mpi][installation]") {
  const Shell shell;
  const std::string info =
      mpi_is("abi") ? R"("$BUILD/bin/compmpi" info --mpi abi)" : R"("$BUILD/bin/compmpi" info)";
  const Ran plain = shell.run(R"("$LAUNCHER" -n 2 env COMPMPI_CODEC=none )" + info);
  CHECK((plain.status == 0 && plain.count("vector unit: ") == 1 && plain.says("ranks: 2\nhosts: 1\n")));
  CHECK(plain.says("back end: " + std::string(std::getenv("MPI"))));
  CHECK((plain.says("all ranks are on one host") && plain.says("the settings allow no codec")));
  CHECK(shell.job("COMPMPI_FORCE=1", info).says("Nothing would stop compression"));
  const Ran bad = shell.run(R"("$LAUNCHER" -n 2 env COMPMPI_MEMORY=lots )" + info);
  CHECK((bad.status != 0 && bad.count("COMPMPI_MEMORY=lots is not valid") == 1));
}

TEST_CASE("a rank that loads a GPU runtime without a plug-in sends plain, and still receives compressed",
          "[mpi]") {
  const Shell shell;
  const Ran ran = shell.job(forced + "COMPMPI_TEST_GPU=missing.so",
                            scenario + R"(load_library "$PROGRAMS/mock/libcuda.so")");
  check_compressed(shell, ran, 4);
  CHECK(ran.count("intact") == 4);
  CHECK(shell.reported("/left_alone/gpu_runtime/messages") == 1);
}

TEST_CASE("a plug-in is loaded only once its runtime is, and host messages go on being compressed", "[mpi]") {
  const Shell shell;
  const std::string watched =
      forced +
      R"(COMPMPI_CODEC=exact COMPMPI_TEST_GPU="$BUILD/tests/gpu/libgpu-emulated-32.so" LD_DEBUG=files )";
  CHECK_FALSE(shell.job(watched, scenario + "pass").says("libgpu-emulated"));
  const Ran ran = shell.job(watched, scenario + R"(load_library "$PROGRAMS/mock/libcuda.so")");
  CHECK(ran.says("libgpu-emulated"));
  CHECK(shell.reported("/codecs/exact/messages") == 4);
}

TEST_CASE("the sort and the weights come out the same compressed, and the report names the algorithms",
          "[mpi]") {
  const Shell shell;
  const auto checksum = [](const Ran& ran) { return ran.output.substr(0, ran.output.find('\n')); };
  for (const auto& [program, call] : {std::pair{R"("$BUILD/examples/sort-$MPI" 200000)", "alltoall/direct"},
                                      {R"("$BUILD/examples/weights-$MPI" 20 1048576)", "bcast/chain"}}) {
    const Ran plain = shell.job("", program);
    CHECK(plain.says("checksum: "));
    CHECK(checksum(shell.job(forced, program)) == checksum(plain));
    CHECK(shell.reported(std::string("/collectives/").append(call).append("/calls")) >= 2);
    CHECK(shell.reported("/bytes_after") < 0.95 * shell.reported("/bytes_before"));
  }
}

TEST_CASE("an MVAPICH-Plus job script compresses what it names with zfp, and nothing else", "[mpi]") {
  const Shell shell;
  const std::string on =
      "COMPMPI_REPORT=report.json MPIR_CVAR_ENABLE_COMPRESSION=1 MPIR_CVAR_ZFP_RATE=8 "
      "MPIR_CVAR_COMPRESSION_ALGORITHM=zfp MPIR_CVAR_COMPRESSION_DATA_TYPE=FLOAT MPIR_CVAR_";
  const std::string program = scenario + "float_traffic";
  for (const auto& [variable, changed] :
       {std::pair{"ALLTOALL_INTRA_ALGORITHM=osu_gpu_compression", "alltoall"},
        {"ALLGATHER_INTRA_ALGORITHM=osu_gpu_compression", "allgather"},
        {"REDUCE_SCATTER_INTRA_ALGORITHM=osu_ring_compression", "reduce_scatter"},
        {"ALLREDUCE_INTRA_ALGORITHM=osu_rsa_ring_compression", "allreduce"},
        {"ALLREDUCE_INTRA_ALGORITHM=osu_rd_compression", "allreduce"},
        {"ENABLE_PT2PT_GPU_COMPRESSION=1", "send"}}) {
    CAPTURE(variable);
    CHECK(shell.job(on + variable, program).output == std::string(changed) + " is close\n");
    CHECK(shell.reported("/codecs/zfp/messages") > 0);
    CHECK(shell.reported("/codecs/zfp/bytes_after") < 0.26 * shell.reported("/codecs/zfp/bytes_before"));
  }
  const Ran off = shell.job("MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM=osu_gpu_compression", program);
  CHECK((off.status == 0 && off.output.empty()));
  for (const auto& [mistake, remedy] :
       {std::pair{"ALLREDUCE_INTRA_ALGORITHM=osu_zip", "osu_rd_compression"}, {"ZFP_RATE=40", "1 to 32"}}) {
    const Ran ran = shell.job(on + mistake, program);
    CHECK((ran.status != 0 && ran.count("compmpi: error") == 1 && ran.says(remedy)));
  }
}

TEST_CASE("every call that can take a message or complete a request is exported, and none is called by name",
          "[mpi][installation]") {
  const Shell shell;
  const Ran missing = shell.run(R"sh(
    names() { nm -D "$@" | awk '{ print $NF }' | sort; }
    names --defined-only "$BUILD/lib/libcompmpi.so" | grep MPI_ >ours
    names --defined-only $("$LAUNCHER" -n 1 ldd "$PROGRAMS/scenarios-$MPI" | awk '/libmpi/ { print $3 }') |
      grep -E '^P?MPI_(I?m?|I?M)(send)?(recv|probe)|^P?MPI_(Recv|Probe|I?[BSRbsr]?[Ss]end|Wait|Test(any|all|some|$)|Request_(get|free))' >needed
    grep -c . needed
    comm -13 ours needed
    names --undefined-only "$BUILD/lib/compmpi/backend-$MPI.so" | comm -12 ours -)sh");
  CHECK(std::stoi(missing.output) > 60);
  CHECK_FALSE(missing.says("MPI_"));
}

}  // namespace compmpi::test
