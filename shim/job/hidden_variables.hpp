#pragma once

#include <cstdlib>

#include "policy/mvapich.hpp"
#include "shim/mpi/version.hpp"

namespace compmpi::job {

// While it lives, the environment lacks the variables that the MPI library must not read as it starts.
class HiddenVariables {
 public:
  explicit HiddenVariables(policy::Environment& ours) {
    auto division = policy::mvapich::divide(policy::process_environment(), mpi::version_mentions("MVAPICH"));
    for (const std::string& name : division.hidden) {
      hidden_[name] = division.ours[name];
      unsetenv(name.c_str());
    }
    ours = std::move(division.ours);
  }
  ~HiddenVariables() {
    for (const auto& [name, value] : hidden_) setenv(name.c_str(), value.c_str(), 0);
  }
  HiddenVariables(const HiddenVariables&) = delete;
  HiddenVariables& operator=(const HiddenVariables&) = delete;

 private:
  policy::Environment hidden_;
};

}  // namespace compmpi::job
