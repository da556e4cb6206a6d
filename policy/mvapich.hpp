// MVAPICH-Plus's compression variables, so that its job scripts work unchanged on any MPI.
#pragma once

#include "policy/settings.hpp"

namespace compmpi::policy::mvapich {

constexpr std::string_view prefix = "MPIR_CVAR_";
constexpr std::string_view main_switch = "MPIR_CVAR_ENABLE_COMPRESSION";

// Works out what the parsed variables mean, where no COMPMPI_* variable speaks. Returns an error, or nothing.
std::string apply(const Environment& environment, Settings& settings);

// The names that MPICH gives to its own algorithms. With one of them, a variable is not ours to act on.
bool is_mpich_algorithm(std::string_view value);

// Who gets to see which of a process's variables.
struct Division {
  Environment ours;
  std::vector<std::string> hidden;  // from the MPI library, which would abort or compress a second time
};

Division divide(Environment environment, bool under_mvapich);

}  // namespace compmpi::policy::mvapich
