// For the commands that run as the ranks of a job. The command links no MPI: it loads the launcher's, and
// then the module that was built for that ABI.
#pragma once

#include <string>

namespace compmpi::tools {

bool is_launched();

class LaunchedMpi {
 public:
  // `wanted`: the name of an ABI, or empty for the launcher's.
  explicit LaunchedMpi(const std::string& wanted);

  // One of the entries in tools/job/entries.hpp.
  template <class Function>
  Function* entry(const char* name) const {
    return reinterpret_cast<Function*>(find_entry(name));
  }

  std::string abi;
  std::string path;
  std::string version;  // its first line

 private:
  bool load(const std::string& file);
  void* find_entry(const char* name) const;
};

}  // namespace compmpi::tools
