// Each setting's name, default, help and parser.
#include <algorithm>
#include <cmath>

#include "policy/mvapich.hpp"
#include "policy/settings.hpp"
#include "policy/values.hpp"

namespace compmpi::policy {
namespace {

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
            "The smallest message to consider. measured: from 4 KiB, or 32 KiB on fast links.",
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
    Setting{"COMPMPI_TEST_LINK", "measured", "measured, or nanoseconds for a byte",
            "For tests: what the first look at the links finds.",
            [](std::string_view value, Settings& s) {
              return assign_unless("measured", value, s.link_ns_per_byte, between(parse_number(value), 1e-3, 1e6));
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

}  // namespace

std::span<const Setting> all_settings() { return table; }

const Setting* setting_named(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Setting::name);
  return found != table.end() ? found : nullptr;
}

}  // namespace compmpi::policy
