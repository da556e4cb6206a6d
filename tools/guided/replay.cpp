#include <unistd.h>

#include <cstring>
#include <iostream>

#include "policy/values.hpp"
#include "tools/commands.hpp"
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

std::filesystem::path player_for(const std::string& mpi) {
  return library_path().parent_path() / "compmpi" / ("player-" + mpi);
}

std::string launchers_mpi() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return "openmpi";
  if (std::getenv("MPI_LOCALNRANKS") != nullptr) return "mpich";
  if (exists(player_for("openmpi")) != exists(player_for("mpich")))
    return exists(player_for("mpich")) ? "mpich" : "openmpi";
  throw std::runtime_error(
      "start replay with mpirun, or say which MPI the launcher has with --mpi; --print RANK needs none");
}

}  // namespace

int replay(const TraceOptions& options) {
  if (options.printed_rank) return print(options.trace, *options.printed_rank);
  const std::string mpi = options.mpi.empty() ? launchers_mpi() : policy::lower_case(options.mpi);
  if (mpi != "openmpi" && mpi != "mpich")
    throw std::runtime_error("--mpi " + options.mpi + " is not valid; allowed: openmpi or mpich");
  const std::string player = player_for(mpi);
  execl(player.c_str(), player.c_str(), options.trace.c_str(), nullptr);
  throw std::runtime_error("cannot run " + player + ": " + std::strerror(errno));
}

}  // namespace compmpi::tools
