#include "policy/settings.hpp"

#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>

#include "codecs/float_scope.hpp"
#include "policy/mvapich.hpp"
#include "policy/profile.hpp"
#include "policy/values.hpp"

namespace compmpi::policy {
namespace {

constexpr std::string_view prefix = "COMPMPI_";
constexpr std::string_view profile_variable = "COMPMPI_PROFILE";
// No shell can set these.
const char* const profile_text = "COMPMPI_PROFILE text";
const char* const profile_failure = "COMPMPI_PROFILE failure";

template <class To, class From>
bool assign(To& to, const std::optional<From>& from) {
  if (from) to = *from;
  return from.has_value();
}

// `word` leaves the choice to us.
template <class T>
bool assign_unless(std::string_view word, std::string_view value, std::optional<T>& to,
                   const std::optional<T>& from) {
  if (lower_case(value) != word) return assign(to, from);
  to.reset();
  return true;
}

template <class T>
std::optional<T> between(std::optional<T> value, T low, T high) {
  return value && *value >= low && *value <= high ? value : std::nullopt;
}

std::optional<std::size_t> whole_units(std::optional<std::size_t> size, std::size_t unit, std::size_t most) {
  return size && *size % unit == 0 ? between(size, unit, most) : std::nullopt;
}

bool parse_report(std::string_view value, Settings& settings) {
  const std::optional<bool> on = parse_switch(value);
  settings.report = on.value_or(true);
  settings.report_path = on ? "" : value;
  return true;
}

std::optional<std::size_t> parse_count(std::string_view text) {
  const std::optional<double> number = between(parse_number(text), 1.0, 1e6);
  if (!number || *number != std::floor(*number)) return {};
  return static_cast<std::size_t>(*number);
}

template <Collective Which, Algorithm... Ours>
constexpr Setting collective(std::string_view name, std::string_view allowed, std::string_view help) {
  return {name, "auto", allowed, help, [](std::string_view value, Settings& s) {
            std::optional<Algorithm> named;
            for (const Algorithm algorithm : {Algorithm::native, Ours...}) {
              if (lower_case(value) == algorithm_names[static_cast<std::size_t>(algorithm)])
                named = algorithm;
            }
            return assign_unless("auto", value, s.algorithms[Which], named);
          }};
}

bool parse_osu_algorithm(std::string_view value, std::optional<Algorithm>& to,
                         std::initializer_list<std::pair<std::string_view, Algorithm>> names) {
  for (const auto& [name, algorithm] : names) {
    if (lower_case(value) == name) to = algorithm;
  }
  return to.has_value() || mvapich::is_mpich_algorithm(value);
}

// A switch would otherwise be taken for a file's name.
bool parse_path(std::string_view value, std::string& path) {
  const std::optional<bool> on = parse_switch(value);
  path = on ? "" : value;
  return on != true;
}

constexpr std::array table = {
    Setting{"COMPMPI_ENABLE", "1", "0 or 1", "0: forward every call.",
            [](std::string_view value, Settings& s) { return assign(s.enable, parse_switch(value)); }},
    Setting{"COMPMPI_LOSSY", "off",
            "off, abs:BOUND (above 0), rel:BOUND (between 0 and 1), bits:N (1 to 52) or rate:N (1 to 64)",
            "The error allowed in large floating-point messages.",
            [](std::string_view value, Settings& s) { return assign(s.terms.loss, parse_loss(value)); }},
    Setting{"COMPMPI_CODEC", "auto", "auto, none, exact, bounded, strong, lz4, zstd or zfp",
            "The one codec to consider. Never turns loss on.",
            [](std::string_view value, Settings& s) {
              return assign_unless("auto", value, s.terms.codec, parse_codec(value));
            }},
    Setting{"COMPMPI_FORCE", "0", "0 or 1",
            "1: compress every eligible message, on one node too, whether or not it pays.",
            [](std::string_view value, Settings& s) { return assign(s.terms.force, parse_switch(value)); }},
    Setting{"COMPMPI_MIN_SIZE", "measured", "measured, or a size such as 4096, 64K or 1MiB",
            "The smallest message to consider. measured: from 4 KiB, wherever it pays.",
            [](std::string_view value, Settings& s) {
              return assign_unless("measured", value, s.min_size, parse_size(value));
            }},
    Setting{"COMPMPI_MEMORY", "64M", "a size such as 512K, 64M or 1GiB",
            "What a rank may hold in buffers and history, beyond one message in flight per thread.",
            [](std::string_view value, Settings& s) { return assign(s.memory, parse_size(value)); }},
    Setting{"COMPMPI_REPORT", "off", "0, 1 or a path",
            "1: a table on rank 0's standard error at the end. A path: the same as JSON.", parse_report},
    Setting{"COMPMPI_INIT_TIMEOUT", "120", "a number of seconds above 0",
            "How long MPI_Init waits for ranks that may lack the library. Each rank reads its own.",
            [](std::string_view value, Settings& s) {
              return assign(s.init_timeout_seconds, between(parse_number(value), 1e-9, 1e9));
            }},
    Setting{"COMPMPI_REORDER", "0", "0 or 1",
            "1: floating-point reductions may be combined in our order. A lossy setting implies it.",
            [](std::string_view value, Settings& s) { return assign(s.reorder, parse_switch(value)); }},
    collective<Collective::bcast, Algorithm::chain, Algorithm::binary, Algorithm::quad, Algorithm::wide>(
        "COMPMPI_BCAST", "auto, native, chain, binary, quad or wide", "The algorithm of MPI_Bcast."),
    collective<Collective::allgather, Algorithm::ring, Algorithm::direct>(
        "COMPMPI_ALLGATHER", "auto, native, ring or direct", "The algorithm of MPI_Allgather(v)."),
    collective<Collective::alltoall, Algorithm::direct>("COMPMPI_ALLTOALL", "auto, native or direct",
                                                        "The algorithm of MPI_Alltoall(v, w)."),
    collective<Collective::gather, Algorithm::direct>("COMPMPI_GATHER", "auto, native or direct",
                                                      "The algorithm of MPI_Gather(v)."),
    collective<Collective::scatter, Algorithm::direct>("COMPMPI_SCATTER", "auto, native or direct",
                                                       "The algorithm of MPI_Scatter(v)."),
    collective<Collective::neighbor, Algorithm::direct>("COMPMPI_NEIGHBOR", "auto, native or direct",
                                                        "The algorithm of the neighbourhood collectives."),
    collective<Collective::allreduce, Algorithm::ring, Algorithm::recursive_doubling, Algorithm::binary>(
        "COMPMPI_ALLREDUCE", "auto, native, ring, recursive_doubling or binary",
        "The algorithm of MPI_Allreduce. Floating point also needs COMPMPI_REORDER."),
    collective<Collective::reduce, Algorithm::chain, Algorithm::binary>(
        "COMPMPI_REDUCE", "auto, native, chain or binary",
        "The algorithm of MPI_Reduce. Floating point also needs COMPMPI_REORDER."),
    collective<Collective::reduce_scatter, Algorithm::ring>(
        "COMPMPI_REDUCE_SCATTER", "auto, native or ring",
        "The algorithm of MPI_Reduce_scatter(_block). Floating point also needs COMPMPI_REORDER."),
    Setting{"COMPMPI_TRACE", "off", "off, or a path such as run.trace", "Records the job's communication in that file.",
            [](std::string_view value, Settings& s) { return parse_path(value, s.trace_path); }},
    Setting{profile_variable, "off", "off, or a path such as app.toml", "Follows the settings and rules of that profile.",
            [](std::string_view value, Settings&) { return parse_switch(value) != true; }},
    Setting{"COMPMPI_TEST_HEAD", "1184", "a multiple of 32 from 96 to 64K", "For tests: the length of a head.",
            [](std::string_view value, Settings& s) {
              return assign(s.head_bytes,
                            between<std::size_t>(whole_units(parse_size(value), 32, 64 * KiB), 96, 64 * KiB));
            }},
    Setting{"COMPMPI_TEST_CHUNK", "auto", "auto, or a multiple of 64 up to 64M",
            "For tests: the bytes of a message that go into one chunk.",
            [](std::string_view value, Settings& s) {
              return assign_unless("auto", value, s.chunk_bytes,
                                   whole_units(parse_size(value), 64, 64 * MiB));
            }},
    Setting{"COMPMPI_TEST_LINGER", "0.02", "a number of seconds",
            "For tests: how long a send waits for a receiver that has stalled.",
            [](std::string_view value, Settings& s) {
              return assign(s.linger_seconds, between(parse_number(value), 0.0, 1e6));
            }},
    Setting{"COMPMPI_TEST_NODES", "real", "real, or digits such as 00102",
            "For tests: the node that each rank pretends to be on, repeated for further ranks.",
            [](std::string_view value, Settings& s) {
              s.nodes = lower_case(value) == "real" ? "" : value;
              return s.nodes.find_first_not_of("0123456789") == std::string::npos;
            }},

    Setting{"COMPMPI_TEST_GPU", "off", "off, or a path", "For tests: a plug-in to load in place of CUDA's.",
            [](std::string_view value, Settings& s) {
              s.gpu_plugin = parse_switch(value) == false ? "" : value;
              return true;
            }},

    Setting{mvapich::main_switch, "0", "0 or 1", "1: follow the MVAPICH-Plus variables below.",
            [](std::string_view value, Settings& s) { return assign(s.mvapich.enable, parse_switch(value)); }},
    Setting{"MPIR_CVAR_COMPRESSION_ALGORITHM", "zfp", "zfp", "The codec.",
            [](std::string_view value, Settings&) { return lower_case(value) == "zfp"; }},
    Setting{"MPIR_CVAR_ZFP_RATE", "16", "1 to 32 for FLOAT, 1 to 64 for DOUBLE", "Bits a value.",
            [](std::string_view value, Settings& s) {
              return assign(s.mvapich.rate, between(parse_number(value), 1.0, 64.0));
            }},
    Setting{"MPIR_CVAR_COMPRESSION_DATA_TYPE", "both", "FLOAT, DOUBLE or both", "The type that is compressed.",
            [](std::string_view value, Settings& s) {
              if (lower_case(value) == "float") s.mvapich.element = codecs::Element::f32;
              if (lower_case(value) == "double") s.mvapich.element = codecs::Element::f64;
              return s.mvapich.element || lower_case(value) == "both";
            }},
    Setting{"MPIR_CVAR_ENABLE_PT2PT_GPU_COMPRESSION", "0", "0 or 1",
            "1: compress point-to-point messages, in host memory too.",
            [](std::string_view value, Settings& s) {
              return assign(s.mvapich.point_to_point, parse_switch(value));
            }},
    Setting{"MPIR_CVAR_PT2PT_GPU_COMPRESSION_THRESHOLD", "1M", "a size such as 65536 or 1M",
            "The smallest such message.",
            [](std::string_view value, Settings& s) { return assign(s.mvapich.threshold, parse_size(value)); }},
    Setting{"MPIR_CVAR_COMPRESSION_BUFFER_SIZE", "32M", "a size up to 1T",
            "Times the number of buffers, this replaces the default of COMPMPI_MEMORY.",
            [](std::string_view value, Settings& s) {
              return assign(s.mvapich.buffer_bytes, between<std::size_t>(parse_size(value), 1, 1024 * GiB));
            }},
    Setting{"MPIR_CVAR_COMPRESSION_MAX_NUM_COMPRESSION_BUFFERS", "64", "1 to 1000000", "The number of buffers.",
            [](std::string_view value, Settings& s) { return assign(s.mvapich.buffers, parse_count(value)); }},
    Setting{"MPIR_CVAR_COMPRESSION_NUM_STREAM", "4", "1 to 1000000", "How many GPU streams a message may use, up to 32.",
            [](std::string_view value, Settings& s) { return assign(s.mvapich.streams, parse_count(value)); }},
    Setting{"MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM", "auto", "osu_gpu_compression, or one of MPICH's own",
            "Compresses MPI_Alltoall.",
            [](std::string_view value, Settings& s) {
              return parse_osu_algorithm(value, s.mvapich.algorithms[Collective::alltoall],
                                         {{"osu_gpu_compression", Algorithm::direct}});
            }},
    Setting{"MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM", "auto", "osu_gpu_compression, or one of MPICH's own",
            "Compresses MPI_Allgather.",
            [](std::string_view value, Settings& s) {
              return parse_osu_algorithm(value, s.mvapich.algorithms[Collective::allgather],
                                         {{"osu_gpu_compression", Algorithm::ring}});
            }},
    Setting{"MPIR_CVAR_REDUCE_SCATTER_INTRA_ALGORITHM", "auto", "osu_ring_compression, or one of MPICH's own",
            "Compresses MPI_Reduce_scatter.",
            [](std::string_view value, Settings& s) {
              return parse_osu_algorithm(value, s.mvapich.algorithms[Collective::reduce_scatter],
                                         {{"osu_ring_compression", Algorithm::ring}});
            }},
    Setting{"MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM", "auto",
            "osu_rsa_ring_compression, osu_rd_compression, or one of MPICH's own", "Compresses MPI_Allreduce.",
            [](std::string_view value, Settings& s) {
              return parse_osu_algorithm(value, s.mvapich.algorithms[Collective::allreduce],
                                         {{"osu_rsa_ring_compression", Algorithm::ring},
                                          {"osu_rd_compression", Algorithm::recursive_doubling}});
            }},
};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string_view nearest_name(std::string_view name) {
  const auto distance = [&](const Setting& setting) {
    return edit_distance(lower_case(name), lower_case(setting.name));
  };
  return std::ranges::min_element(table, {}, distance)->name;
}

void add_variable(Environment& environment, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  const std::string_view name = entry.substr(0, equals);
  if (equals != std::string_view::npos && (name.starts_with(prefix) || setting_named(name) != nullptr))
    environment.emplace(name, entry.substr(equals + 1));
}

bool script_covers(const MvapichSettings& script, std::optional<Collective> collective) {
  return collective ? script.algorithms[*collective].has_value() : script.point_to_point;
}

bool script_covers_anything(const MvapichSettings& script) {
  return script.point_to_point ||
         std::ranges::any_of(script.algorithms, [](const auto& algorithm) { return algorithm.has_value(); });
}

// The environment wins over a profile's settings.
std::string take_in_profile(Environment& environment, Settings& settings) {
  if (const auto failure = environment.extract(profile_failure)) return failure.mapped();
  const auto text = environment.extract(profile_text);
  if (!text) return {};
  try {
    Profile profile = parse_profile(std::string(value_of(environment, profile_variable)), text.mapped());
    for (const auto& [name, value] : profile.settings) {
      if (value_of(environment, name).empty()) environment[name] = value;
    }
    settings.rules = std::move(profile.rules);
  } catch (const std::runtime_error& mistake) {
    return mistake.what();
  }
  return {};
}

Terms under(const Rule& rule, Terms terms) {
  terms.loss = rule.loss.value_or(terms.loss);
  terms.codec = rule.codec.value_or(terms.codec);
  terms.guided = rule.codec && terms.codec;
  terms.layout = rule.layout;
  return terms;
}

bool uses_zfp(const Terms& terms) {
  return terms.codec == codecs::CodecId::zfp || terms.loss.mode == codecs::Loss::Mode::rate;
}

}  // namespace

const Rule* Settings::rule_for(const Traffic& traffic) const {
  const auto found = std::ranges::find_if(
      rules, [&](const Rule& rule) { return rule.speaks_of_messages && rule.matches(traffic); });
  return found != rules.end() ? &*found : nullptr;
}

std::optional<Algorithm> Settings::algorithm_for(Collective collective, Lineage communicator,
                                                 std::optional<std::size_t> bytes) const {
  const auto found = std::ranges::find_if(rules, [&](const Rule& rule) {
    return rule.algorithm && (bytes || !rule.has_sizes()) &&
           rule.matches({collective, {}, bytes.value_or(0), communicator});
  });
  return found != rules.end() ? found->algorithm : algorithms[collective];
}

Terms Settings::terms_for(std::optional<Collective> collective, codecs::Element element, std::size_t bytes,
                          const Rule* rule) const {
  const bool scripted = script_covers(mvapich, collective) && is_float(element) &&
                        mvapich.element.value_or(element) == element &&
                        (collective || bytes >= mvapich.threshold);
  const Terms& general = scripted ? mvapich.terms : terms;
  return rule != nullptr ? under(*rule, general) : general;
}

bool Settings::may_force(std::optional<Collective> collective) const {
  return terms.force || (mvapich.terms.force && script_covers(mvapich, collective));
}

bool Settings::may_force_anything() const {
  return terms.force || (mvapich.terms.force && script_covers_anything(mvapich));
}

bool Settings::may_use_zfp() const {
  return uses_zfp(terms) || (uses_zfp(mvapich.terms) && script_covers_anything(mvapich)) ||
         std::ranges::any_of(rules, [this](const Rule& rule) { return uses_zfp(under(rule, terms)); });
}

bool Settings::allows_no_codec() const {
  const auto is_none = [](const Terms& some) { return some.codec == codecs::CodecId::none; };
  return is_none(terms) &&
         std::ranges::all_of(rules, [&](const Rule& rule) { return is_none(under(rule, terms)); });
}

std::span<const Setting> all_settings() { return table; }

const Setting* setting_named(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Setting::name);
  return found != table.end() ? found : nullptr;
}

void add_profile_text(Environment& environment) {
  const std::string path(value_of(environment, profile_variable));
  if (path.empty() || parse_switch(path)) return;
  std::string text(MiB + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), std::ssize(text));
  const std::string cause = file.bad() || !file.is_open() ? std::strerror(errno) : "";
  text.resize(file.gcount());
  const std::string problem = !cause.empty()                         ? cause
                              : text.size() > MiB                    ? "it is larger than 1 MiB"
                              : text.find('\0') != std::string::npos ? "it is not UTF-8 text"
                                                                     : "";
  if (problem.empty()) {
    environment[profile_text] = text;
  } else {
    environment[profile_failure] = "COMPMPI_PROFILE=" + path + " cannot be read: " + problem;
  }
}

Environment process_environment() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    add_variable(environment, *entry);
  return environment;
}

std::string pack(const Environment& environment) {
  std::string packed;
  for (const auto& [name, value] : environment) packed.append(name).append("=").append(value).push_back('\0');
  return packed;
}

Environment unpack(std::string_view packed) {
  Environment environment;
  for (std::size_t end = 0; (end = packed.find('\0')) != std::string_view::npos;
       packed.remove_prefix(end + 1)) {
    add_variable(environment, packed.substr(0, end));
  }
  return environment;
}

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found != environment.end() ? trimmed(found->second) : "";
}

ParsedSettings parse_settings(Environment environment) {
  const FloatScope scope;
  ParsedSettings parsed;
  for (const Setting& setting : table) setting.parse(setting.default_value, parsed.settings);
  parsed.error = take_in_profile(environment, parsed.settings);
  const bool scripted = parse_switch(value_of(environment, mvapich::main_switch)) == true;
  for (const auto& [name, text] : environment) {
    const std::string_view value = trimmed(text);
    if (value.empty() || (name.starts_with(mvapich::prefix) && name != mvapich::main_switch && !scripted))
      continue;
    const Setting* setting = setting_named(name);
    if (setting == nullptr) {
      parsed.warnings.push_back(name + " is not a setting; did you mean " + std::string(nearest_name(name)) +
                                "?");
    } else if (!setting->parse(value, parsed.settings) && parsed.error.empty()) {
      parsed.error =
          name + "=" + std::string(value) + " is not valid; allowed: " + std::string(setting->allowed);
    }
  }
  if (parsed.error.empty()) parsed.error = mvapich::apply(environment, parsed.settings);
  return parsed;
}

}  // namespace compmpi::policy
