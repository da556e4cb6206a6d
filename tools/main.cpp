#include <CLI/CLI.hpp>
#include <iostream>

#include "tools/commands.hpp"

namespace {

using namespace compmpi::tools;

int dispatch(int argc, char** argv) {
  // A program's own arguments are not ours to parse, whatever they look like.
  if (argc > 2 && std::string_view(argv[1]) == "run") {
    if (argv[2][0] != '-') return run(argv + 2);
    if (argc > 3 && std::string_view(argv[2]) == "--") return run(argv + 3);
  }
  CLI::App app("Makes MPI programs faster by compressing their messages.", "compmpi");
  app.set_version_flag("--version", "compmpi " COMPMPI_VERSION);
  app.require_subcommand(0, 1);

  std::vector<std::string> command;
  app.add_subcommand("run", "Run a program with the library preloaded: mpirun -n 64 compmpi run ./app")
      ->add_option("PROGRAM", command, "The program, then its arguments")
      ->required();

  CLI::App* info_command =
      app.add_subcommand("info", "Show the installation and every setting; under mpirun, check each host");

  BenchOptions options;
  CLI::App* bench_command = app.add_subcommand("bench", "Time every codec on raw arrays");
  bench_command->add_option("FILE", options.files, "Little-endian arrays with no header")->required();
  bench_command->add_option(
      "-t,--type", options.type,
      "f32, f64, c64, c128, i8 to i64, u8 to u64 or bytes (default: the file's extension, else bytes)");
  bench_command->add_option("-l,--lossy", options.lossy, "The loss to try on floats, as in COMPMPI_LOSSY")
      ->capture_default_str();

  TraceOptions traced;
  const auto trace_command = [&](const char* name, const char* help) {
    CLI::App* added = app.add_subcommand(name, help);
    added->add_option("TRACE", traced.trace, "What a job with COMPMPI_TRACE wrote")->required();
    return added;
  };
  CLI::App* report_command =
      trace_command("report", "Say what a recorded job sent, and what compression would gain");
  report_command->add_option("-o,--output", traced.output, "Write a web page there");
  CLI::App* tune_command = trace_command("tune", "Make a profile for COMPMPI_PROFILE from a recorded job");
  tune_command->add_option("-o,--output", traced.output, "Write it there (default: standard output)");
  for (CLI::App* some : {report_command, tune_command})
    some->add_option("-r,--rate", traced.rate,
                     "Of a rank's link, such as 500mbit or 10gbit (default: as recorded, else 1gbit)");
  CLI::App* replay_command =
      trace_command("replay", "Repeat a recorded job's communication: mpirun -n 64 compmpi replay TRACE");
  replay_command->add_option("-p,--print", traced.printed_rank,
                             "List this rank's calls instead, with no mpirun");
  for (CLI::App* some : {info_command, replay_command})
    some->add_option("--mpi", traced.mpi, "openmpi, mpich or abi (default: the launcher's)");

  CLI11_PARSE(app, argc, argv);
  if (info_command->parsed()) return info(traced.mpi);
  if (bench_command->parsed()) return bench(options);
  if (report_command->parsed()) return report(traced);
  if (tune_command->parsed()) return tune(traced);
  if (replay_command->parsed()) return replay(traced);
  std::cerr << app.help();
  return EXIT_FAILURE;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "compmpi: error: " << failure.what() << '\n';
    return EXIT_FAILURE;
  }
}
