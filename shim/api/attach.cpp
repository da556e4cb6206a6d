// The back end's one export, and MPI_Init.
#include <cstdio>

#include "shim/api/wrappers.hpp"
#include "shim/job/hidden_variables.hpp"
#include "shim/job/lifetime.hpp"
#include "shim/mpi/large_collectives.hpp"

namespace compmpi {
namespace {

template <class... Arguments>
constexpr std::size_t arity_of(int (* /*function*/)(Arguments...)) {
  return sizeof...(Arguments);
}

template <class Initialise>
int start_around(Initialise initialise) {
  if (p2p::engine != nullptr) return initialise();
  try {
    policy::Environment environment;
    {
      const job::HiddenVariables hidden(environment);
      if (const int error = initialise(); error != MPI_SUCCESS) return error;
    }
    job::start(environment);
    MPI_Errhandler initial = MPI_ERRHANDLER_NULL;  // launchers can set it
    PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &initial);
    mpi::errors_may_return = initial != MPI_ERRORS_ARE_FATAL;
    PMPI_Errhandler_free(&initial);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "compmpi: error: could not start: %s\n", failure.what());
    return PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  return MPI_SUCCESS;
}

}  // namespace

int api::Init(int* argc, char*** argv) {
  return start_around([=] { return native.Init(argc, argv); });
}

int api::Init_thread(int* argc, char*** argv, int required, int* provided) {
  return start_around([=] { return native.Init_thread(argc, argv, required, provided); });
}

extern "C" [[gnu::visibility("default")]] front::Attach compmpi_attach;

front::Function compmpi_attach(const front::Function* natives, front::Function* wrappers, void (*engage)()) {
#define COMPMPI_CONNECT(name, arity)                                          \
  static_assert(arity_of(static_cast<signature::name*>(nullptr)) == (arity)); \
  native.name = reinterpret_cast<signature::name*>(wrappers[front::name] = natives[front::name]);
#define COMPMPI_WRAP(name, arity) wrappers[front::name] = reinterpret_cast<front::Function>(api::name);
  COMPMPI_CALLS(COMPMPI_CONNECT)
  COMPMPI_WRAPPED_CALLS(COMPMPI_WRAP)
#undef COMPMPI_CONNECT
#undef COMPMPI_WRAP
  job::wrappers = wrappers;
  mpi::stand_in_for_large_collectives();
  job::engage = engage;
  return job::notice_gpu_runtimes;
}

}  // namespace compmpi
