#include <iostream>

#include "tools/commands.hpp"
#include "tools/job/entries.hpp"
#include "tools/launched.hpp"
#include "trace/file.hpp"

namespace compmpi::tools {
namespace {

int print(const std::string& path, int rank) {
  const trace::Calls calls(path, rank);
  const int ranks = calls.summary().ranks;
  if (rank < 0 || rank >= ranks)
    throw std::runtime_error(path + " has ranks 0 to " + std::to_string(ranks - 1));
  calls.for_each([](const trace::Event& event, const trace::Pattern&) {
    if (!(std::cout << to_string(event) << '\n')) throw std::runtime_error("cannot write the output");
  });
  return EXIT_SUCCESS;
}

}  // namespace

int replay(const TraceOptions& options) {
  if (options.printed_rank) return print(options.trace, *options.printed_rank);
  LaunchedMpi(options.mpi).entry<decltype(compmpi_replay)>("compmpi_replay")(options.trace.c_str());
  return EXIT_SUCCESS;
}

}  // namespace compmpi::tools
