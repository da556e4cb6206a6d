#include <iostream>

#include "policy/settings.hpp"
#include "shim/front/abi.hpp"
#include "tools/commands.hpp"
#include "tools/hosts.hpp"
#include "tools/launched.hpp"

namespace compmpi::tools {
namespace {

void print_installation() {
  const std::filesystem::path library = library_path();
  std::cout << "compmpi " COMPMPI_VERSION "\nlibrary:     " << library.string()
            << (std::filesystem::exists(library) ? "" : " (missing)") << "\nback ends:  ";
  for (const std::string abi : front::abi_names) {
    if (exists(module_path("backend-" + abi))) std::cout << ' ' << abi;
  }
  std::cout << "\nGPU plug-ins:";
  for (const std::string vendor : {"cuda", "hip"}) {
    if (exists(module_path("gpu-" + vendor))) std::cout << ' ' << vendor;
  }
  std::cout << "\nvector unit: " << codecs::vector_unit() << "\ncodecs:     ";
  for (const codecs::Codec* codec : codecs::all_codecs) std::cout << ' ' << codec->name;
  if (!codecs::zfp_load_error().empty())
    std::cout << " (zfp is not available: " << codecs::zfp_load_error() << ')';
  std::cout << '\n';
}

void print_settings(const policy::Environment& environment) {
  std::cout << "\nSettings (rank 0's environment governs a job):\n";
  for (const policy::Setting& setting : policy::all_settings()) {
    const std::string_view value = policy::value_of(environment, setting.name);
    std::cout << "\n  " << setting.name << '=' << (value.empty() ? setting.default_value : value);
    if (!value.empty()) std::cout << "  (set here; the default is " << setting.default_value << ')';
    std::cout << "\n      " << setting.help << "\n      Allowed: " << setting.allowed << '\n';
  }
}

}  // namespace

int info(const std::string& mpi) {
  policy::Environment environment = policy::process_environment();
  policy::add_profile_text(environment);
  const policy::ParsedSettings parsed = policy::parse_settings(environment);
  if (!is_launched()) {
    print_installation();
    print_settings(environment);
  } else if (!survey_hosts(mpi, parsed.settings)) {
    return EXIT_SUCCESS;  // only rank 0's settings count
  }
  std::cout.flush();
  for (const std::string& warning : parsed.warnings) std::cerr << "compmpi: warning: " << warning << '\n';
  if (!parsed.error.empty()) throw std::runtime_error(parsed.error);
  return EXIT_SUCCESS;
}

}  // namespace compmpi::tools
