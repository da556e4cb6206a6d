#include "tools/hosts.hpp"

#include <unistd.h>

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "gpu/loading.hpp"
#include "tools/commands.hpp"
#include "tools/job/entries.hpp"
#include "tools/launched.hpp"

namespace compmpi::tools {
namespace {

using Json = nlohmann::ordered_json;

bool loads(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW) != nullptr; }

std::string describe_gpus(Json& obstacles) {
  std::string found;
  for (const auto& [vendor, has_driver] : {std::pair<std::string, bool>{"cuda", loads("libcuda.so.1")},
                                           {"hip", gpu::has_hip_driver()},
                                           {"level_zero", loads("libze_loader.so.1")}}) {
    if (!has_driver) continue;
    gpu::Runtime* runtime = gpu::load_plugin(module_path("gpu-" + vendor));
    int devices = 0;
    while (runtime != nullptr && runtime->device_numbered(devices) != nullptr) ++devices;
    found += (found.empty() ? "" : ", ") + vendor + " driver, " +
             (runtime != nullptr ? std::to_string(devices) + " devices" : "no plug-in");
    if (runtime == nullptr)
      obstacles.push_back("no " + vendor + " plug-in loads: a program that uses that runtime sends plain");
  }
  return found.empty() ? "none" : found;
}

std::string describe_host(const LaunchedMpi& mpi, const policy::Settings& settings) {
  Json obstacles = Json::array();
  for (const std::filesystem::path& file : {library_path(), module_path("backend-" + mpi.abi)}) {
    if (!exists(file)) obstacles.push_back(file.string() + " is missing");
  }
  if (obstacles.empty() && !loads(module_path("backend-" + mpi.abi))) obstacles.push_back(dlerror());
  if (settings.may_use_zfp() && !codecs::zfp_load_error().empty())
    obstacles.push_back("the settings ask for zfp: " + std::string(codecs::zfp_load_error()));
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const Json facts = {{"compmpi", COMPMPI_VERSION},
                      {"MPI", mpi.version + " (" + mpi.path + ")"},
                      {"back end", mpi.abi},
                      {"vector unit", codecs::vector_unit()},
                      {"GPU", describe_gpus(obstacles)}};
  return Json{{"name", name.data()}, {"facts", facts}, {"obstacles", obstacles}}.dump(
      -1, ' ', false, Json::error_handler_t::replace);
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return text;
}

}  // namespace

bool survey_hosts(const std::string& wanted_mpi, const policy::Settings& settings) {
  const LaunchedMpi mpi(wanted_mpi);
  std::vector<std::string> texts;
  const int ranks = mpi.entry<decltype(compmpi_survey)>("compmpi_survey")(
      [&] { return describe_host(mpi, settings); }, texts);
  if (texts.empty()) return false;

  std::map<Json, std::vector<std::string>> hosts_by_facts;
  std::map<std::string, std::vector<std::string>> hosts_by_obstacle;
  std::set<std::string> versions;
  for (const std::string& text : texts) {
    const Json host = Json::parse(text);
    hosts_by_facts[host["facts"]].push_back(host["name"]);
    for (const Json& obstacle : host["obstacles"]) hosts_by_obstacle[obstacle].push_back(host["name"]);
    versions.insert(host["facts"]["compmpi"].get<std::string>());
  }
  std::cout << "ranks: " << ranks << "\nhosts: " << texts.size() << '\n';
  for (const auto& [facts, hosts] : hosts_by_facts) {
    std::cout << '\n' << listed(hosts) << '\n';
    for (const auto& fact : facts.items())
      std::cout << "  " << fact.key() << ": " << fact.value().get<std::string>() << '\n';
  }

  std::vector<std::string> obstacles;
  obstacles.reserve(hosts_by_obstacle.size());
  for (const auto& [obstacle, hosts] : hosts_by_obstacle)
    obstacles.push_back("on " + listed(hosts) + ": " + obstacle);
  if (versions.size() > 1) obstacles.emplace_back("the hosts have different versions of compmpi");
  if (!settings.enable) obstacles.emplace_back("COMPMPI_ENABLE=0");
  if (settings.allows_no_codec()) obstacles.emplace_back("the settings allow no codec");
  if (texts.size() == 1 && !settings.may_force_anything())
    obstacles.emplace_back("all ranks are on one host (to compress there too: COMPMPI_FORCE=1)");
  std::cout << (obstacles.empty() ? "\nNothing would stop compression.\n"
                                  : "\nWhat would stop compression:\n");
  for (const std::string& obstacle : obstacles) std::cout << "  " << obstacle << '\n';
  return true;
}

}  // namespace compmpi::tools
