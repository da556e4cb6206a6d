#include "tools/launched.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "policy/values.hpp"
#include "shim/front/abi.hpp"
#include "tools/commands.hpp"

namespace compmpi::tools {
namespace {

const std::map<std::string, std::vector<std::string>> library_names = {
    {"openmpi", {"libmpi.so.40"}},
    {"mpich", {"libmpi.so.12", "libmpich.so.12", "libmpi.so.0"}},  // the last is MVAPICH 4's
    {"abi", {"libmpi_abi.so.1"}}};

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

bool can_load(const std::string& file) { return dlopen(file.c_str(), RTLD_LAZY) != nullptr; }

// A batch system's launcher does not tell, and then only the loader's search path can.
std::string launchers_abi() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) return "openmpi";
  if (is_set("MPI_LOCALNRANKS")) return "mpich";
  const auto is_at_hand = [](const char* abi) {
    return std::ranges::any_of(library_names.at(abi), can_load);
  };
  if (is_at_hand("openmpi") != is_at_hand("mpich")) return is_at_hand("mpich") ? "mpich" : "openmpi";
  throw std::runtime_error("start this with mpirun, or say which MPI the launcher has with --mpi");
}

// The process that started this rank belongs to the MPI installation, if it is not the batch system's.
std::filesystem::path launchers_libraries() {
  std::error_code ignored;
  const auto starter = std::filesystem::read_symlink("/proc/" + std::to_string(getppid()) + "/exe", ignored);
  return starter.empty() ? starter : starter.parent_path().parent_path() / "lib";
}

}  // namespace

bool is_launched() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}, is_set);
}

LaunchedMpi::LaunchedMpi(const std::string& wanted) {
  const auto names = library_names.find(wanted.empty() ? launchers_abi() : policy::lower_case(wanted));
  if (names == library_names.end())
    throw std::runtime_error("--mpi " + wanted + " is not valid; allowed: openmpi, mpich or abi");
  for (const std::filesystem::path& directory : {launchers_libraries(), {}}) {
    if (std::ranges::any_of(names->second, [&](const std::string& name) { return load(directory / name); }))
      return;
  }
  throw std::runtime_error("cannot find the MPI library, " + names->second.front() +
                           ": add its directory to LD_LIBRARY_PATH");
}

bool LaunchedMpi::load(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (library == nullptr || dlsym(library, front::landmark) == nullptr) return false;
  front::VersionText text{};
  const auto [known, holder] = front::identify(library, dlsym, text);
  path = holder;
  std::istringstream first_line(std::string(text.data(), std::strcspn(text.data(), ",\n")));
  for (std::string word; first_line >> word;) version += (version.empty() ? "" : " ") + word;
  if (known == nullptr)
    throw std::runtime_error("this MPI library is not one that compmpi knows: " + version);
  abi = known;
  return true;
}

void* LaunchedMpi::find_entry(const char* name) const {
  const std::filesystem::path file = module_path("tools-" + abi);
  if (!exists(file)) {
    throw std::runtime_error("this installation was built without the " + abi + " back end, which " +
                             version + " needs: build it again with that MPI's mpicc on PATH");
  }
  void* module = dlopen(file.c_str(), RTLD_NOW);
  void* found = module != nullptr ? dlsym(module, name) : nullptr;
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

}  // namespace compmpi::tools
