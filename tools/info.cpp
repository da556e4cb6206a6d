#include <iostream>

#include "policy/settings.hpp"
#include "tools/commands.hpp"

namespace compmpi::tools {
namespace {

void print_installation() {
  const std::filesystem::path library = library_path();
  std::cout << "compmpi " COMPMPI_VERSION "\nlibrary:     " << library.string()
            << (std::filesystem::exists(library) ? "" : " (missing)") << "\nback ends:  ";
  for (const std::string abi : {"openmpi", "mpich"}) {
    if (std::filesystem::exists(library.parent_path() / "compmpi" / ("backend-" + abi + ".so")))
      std::cout << ' ' << abi;
  }
  std::cout << "\nGPU plug-ins:";
  for (const std::string vendor : {"cuda", "hip"}) {
    if (std::filesystem::exists(library.parent_path() / "compmpi" / ("gpu-" + vendor + ".so")))
      std::cout << ' ' << vendor;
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

int info() {
  print_installation();
  policy::Environment environment = policy::process_environment();
  policy::add_profile_text(environment);
  print_settings(environment);
  std::cout.flush();
  const policy::ParsedSettings parsed = policy::parse_settings(environment);
  for (const std::string& warning : parsed.warnings) std::cerr << "compmpi: warning: " << warning << '\n';
  if (!parsed.error.empty()) throw std::runtime_error(parsed.error);
  return EXIT_SUCCESS;
}

}  // namespace compmpi::tools
