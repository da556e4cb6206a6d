#include "policy/mvapich.hpp"

#include "policy/values.hpp"

namespace compmpi::policy::mvapich {

std::string apply(const Environment& environment, Settings& settings) {
  MvapichSettings& script = settings.mvapich;
  if (!script.enable) return {};
  if (script.element == codecs::Element::f32 && script.rate > 32) {
    return "MPIR_CVAR_ZFP_RATE=" + std::string(value_of(environment, "MPIR_CVAR_ZFP_RATE")) +
           " is not valid for FLOAT; allowed: 1 to 32 for FLOAT, 1 to 64 for DOUBLE";
  }
  const auto silent = [&](std::string_view name) { return value_of(environment, name).empty(); };
  script.terms = settings.terms;
  if (silent("COMPMPI_LOSSY")) script.terms.loss = {codecs::Loss::Mode::rate, script.rate};
  if (silent("COMPMPI_FORCE")) script.terms.force = true;
  if (!silent("COMPMPI_MIN_SIZE")) script.threshold = 0;
  if (script.point_to_point && silent("COMPMPI_MIN_SIZE") &&
      script.threshold < settings.smallest_considered())
    settings.min_size = script.threshold;
  if (silent("COMPMPI_MEMORY")) settings.memory = script.buffer_bytes * script.buffers;
  for (const auto& [collective, name] : {std::pair{Collective::alltoall, "COMPMPI_ALLTOALL"},
                                         {Collective::allgather, "COMPMPI_ALLGATHER"},
                                         {Collective::reduce_scatter, "COMPMPI_REDUCE_SCATTER"},
                                         {Collective::allreduce, "COMPMPI_ALLREDUCE"}}) {
    if (silent(name)) settings.algorithms[collective] = script.algorithms[collective];
  }
  return {};
}

bool is_mpich_algorithm(std::string_view value) {
  constexpr std::array<std::string_view, 20> names = {"auto",
                                                      "nb",
                                                      "smp",
                                                      "tree",
                                                      "ring",
                                                      "ccl",
                                                      "brucks",
                                                      "k_brucks",
                                                      "pairwise",
                                                      "pairwise_sendrecv_replace",
                                                      "scattered",
                                                      "noncommutative",
                                                      "release_gather",
                                                      "recursive_doubling",
                                                      "recursive_halving",
                                                      "recexch",
                                                      "recexch_doubling",
                                                      "recexch_halving",
                                                      "reduce_scatter_allgather",
                                                      "k_reduce_scatter_allgather"};
  return std::ranges::count(names, lower_case(value)) > 0;
}

Division divide(Environment environment, bool under_mvapich) {
  Division division;
  const bool switched_on = parse_switch(value_of(environment, main_switch)) == true;
  const bool stand_aside = parse_switch(value_of(environment, "COMPMPI_ENABLE")) == false;
  if (under_mvapich && stand_aside) return {std::move(environment), {}};
  for (auto& [name, text] : environment) {
    const bool algorithm = name.starts_with(prefix) && name.ends_with("_INTRA_ALGORITHM");
    const std::string value = lower_case(text);
    const bool osu = value.starts_with("osu_");
    if (algorithm && under_mvapich && osu && !value.ends_with("_compression")) continue;  // one of its others
    if (name == main_switch || (algorithm && (osu || (switched_on && !is_mpich_algorithm(value)))))
      division.hidden.push_back(name);
    division.ours.emplace(name, std::move(text));
  }
  return division;
}

}  // namespace compmpi::policy::mvapich
