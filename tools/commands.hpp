// The subcommands of `compmpi`. Each returns the exit status, and throws for what the user must put right.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace compmpi::tools {

struct BenchOptions {
  std::vector<std::string> files;
  std::string type;  // empty: by each file's extension
  std::string lossy = "rel:1e-4";
};

struct TraceOptions {
  std::string trace;
  std::string output;  // empty: standard output
  std::string rate;    // empty: the recorded one
  std::string mpi;     // empty: the launcher's
  std::optional<int> printed_rank;
};

int run(char** command);
int info(const std::string& mpi);
int bench(const BenchOptions& options);
int tune(const TraceOptions& options);
int report(const TraceOptions& options);
int replay(const TraceOptions& options);

// libcompmpi.so of the tree that this program is in, wherever that has been moved.
inline std::filesystem::path library_path() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / "libcompmpi.so";
}

inline std::filesystem::path module_path(const std::string& name) {
  return library_path().parent_path() / "compmpi" / (name + ".so");
}

}  // namespace compmpi::tools
