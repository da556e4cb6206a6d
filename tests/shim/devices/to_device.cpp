// A profiling tool that makes every buffer an emulated device's, so that any test of MPI calls becomes one of
// device memory. Odd ranks keep their host buffers if TEST_MIXED is set.
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <tuple>

#include "shim/mpi/native.hpp"
#include "tests/gpu/emulator_controls.hpp"

namespace compmpi::test {
namespace {

// No call has more arguments, and reading ones that were not passed does no harm.
#define COMPMPI_WORDS(type) \
  type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l

template <class... Arguments>
constexpr std::array<bool, 12> buffers_of(int (* /*call*/)(Arguments...)) {
  return {(std::is_same_v<Arguments, void*> || std::is_same_v<Arguments, const void*>)...};
}

int forward(void* function, const std::array<bool, 12>& is_buffer, std::array<void*, 12> words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!is_buffer[i] || words[i] == MPI_BOTTOM || words[i] == MPI_IN_PLACE) continue;
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank % 2 == 0 || std::getenv("TEST_MIXED") == nullptr) words[i] = on_device(words[i]);
  }
  return std::apply(reinterpret_cast<int (*)(COMPMPI_WORDS(void*))>(function), words);
}

}  // namespace

#define COMPMPI_WRAP(name, arity)                                                                \
  [[gnu::visibility("default")]] int wrap_##name(COMPMPI_WORDS(void*)) asm("MPI_" #name);        \
  int wrap_##name(COMPMPI_WORDS(void*)) {                                                        \
    static void* const next = dlsym(RTLD_NEXT, "PMPI_" #name);                                   \
    return forward(next, buffers_of(static_cast<signature::name*>(nullptr)), {COMPMPI_WORDS()}); \
  }
COMPMPI_CALLS(COMPMPI_WRAP)

}  // namespace compmpi::test
