#include <unistd.h>

#include <cstring>
#include <iostream>

#include "tools/commands.hpp"

namespace compmpi::tools {
namespace {

void append_to(const char* variable, const std::string& entry) {
  const char* before = std::getenv(variable);
  setenv(variable, (before != nullptr && *before != '\0' ? before + (':' + entry) : entry).c_str(), 1);
}

}  // namespace

int run(char** command) {
  std::filesystem::path library = library_path();
  if (!std::filesystem::exists(library)) throw std::runtime_error(library.string() + " is missing");
  if (library.string().find(':') != std::string::npos) {
    throw std::runtime_error("the loader cannot preload from a path with a colon: " + library.string());
  }
  if (library.string().find(' ') != std::string::npos) {  // LD_PRELOAD would split it there
    append_to("LD_LIBRARY_PATH", library.parent_path());
    library = library.filename();
  }
  append_to("LD_PRELOAD", library);  // last, so that profiling tools see the program's own calls
  execvp(command[0], command);
  const int error = errno;
  std::cerr << "compmpi: error: cannot run " << command[0] << ": " << std::strerror(error) << '\n';
  return error == ENOENT ? 127 : 126;  // as a shell would
}

}  // namespace compmpi::tools
