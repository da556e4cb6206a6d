// The subcommands of `compmpi`. Each returns the exit status, and throws for what the user must put right.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace compmpi::tools {

struct BenchOptions {
  std::vector<std::string> files;
  std::string type;  // empty: by each file's extension
  std::string lossy = "rel:1e-4";
};

int run(char** command);
int info();
int bench(const BenchOptions& options);

// libcompmpi.so of the tree that this program is in, wherever that has been moved.
inline std::filesystem::path library_path() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / "libcompmpi.so";
}

}  // namespace compmpi::tools
