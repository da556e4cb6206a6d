#include "policy/mvapich.hpp"

#include "tests/support/catch.hpp"

namespace compmpi::policy {
namespace {

using codecs::Element;
using Mode = codecs::Loss::Mode;

// Names that do not start with COMPMPI_ get MVAPICH-Plus's prefix.
Environment script(const Environment& variables) {
  Environment environment = {{"MPIR_CVAR_ENABLE_COMPRESSION", "1"}};
  for (const auto& [name, value] : variables)
    environment[name.starts_with("COMPMPI_") ? name : "MPIR_CVAR_" + name] = value;
  return environment;
}

Settings settings_of(const Environment& variables) {
  const ParsedSettings parsed = parse_settings(script(variables));
  CHECK(parsed.error.empty());
  return parsed.settings;
}

}  // namespace

TEST_CASE("MVAPICH-Plus's variables do nothing without its main switch") {
  const Settings settings = settings_of({{"ENABLE_COMPRESSION", "0"},
                                         {"ZFP_RATE", "junk"},
                                         {"ENABLE_PT2PT_GPU_COMPRESSION", "1"},
                                         {"ALLTOALL_INTRA_ALGORITHM", "osu_gpu_compression"}});
  CHECK_FALSE(settings.may_force_anything());
  CHECK_FALSE(settings.may_use_zfp());
  CHECK(settings.memory == 64 * MiB);
}

TEST_CASE("a script's loss touches only the calls, type and sizes that it names") {
  const Settings settings = settings_of({{"COMPRESSION_ALGORITHM", " ZFP"},
                                         {"ZFP_RATE", "8"},
                                         {"COMPRESSION_DATA_TYPE", "double"},
                                         {"ENABLE_PT2PT_GPU_COMPRESSION", "1"},
                                         {"PT2PT_GPU_COMPRESSION_THRESHOLD", "65536"},
                                         {"COMPRESSION_BUFFER_SIZE", "8M"},
                                         {"COMPRESSION_MAX_NUM_COMPRESSION_BUFFERS", "3"},
                                         {"COMPRESSION_NUM_STREAM", "2"},
                                         {"ALLGATHER_INTRA_ALGORITHM", "ring"},
                                         {"ALLREDUCE_INTRA_ALGORITHM", "osu_rd_compression"}});
  for (const Terms& terms : {settings.terms_for({}, Element::f64, 65536),
                             settings.terms_for(Collective::allreduce, Element::f64, 5000)}) {
    CHECK((terms.force && terms.loss.mode == Mode::rate && terms.loss.amount == 8));
  }
  for (const Terms& terms :
       {settings.terms_for({}, Element::f64, 65535), settings.terms_for({}, Element::f32, GiB),
        settings.terms_for({}, Element::u64, GiB),
        settings.terms_for(Collective::allgather, Element::f64, GiB)}) {
    CHECK_FALSE((terms.force || terms.loss.allowed()));
  }
  CHECK(settings.algorithms[Collective::allreduce] == Algorithm::recursive_doubling);
  CHECK(settings.memory == 24 * MiB);
}

TEST_CASE("a script's defaults are MVAPICH-Plus's") {
  const Settings settings = settings_of({{"ENABLE_PT2PT_GPU_COMPRESSION", "1"}});
  CHECK(settings.terms_for({}, Element::f32, MiB).loss.amount == 16);
  CHECK_FALSE(settings.terms_for({}, Element::f32, MiB - 4).loss.allowed());
  CHECK(settings.memory == 2 * GiB);
}

TEST_CASE("our own variables win over a script's") {
  const Settings settings = settings_of({{"ENABLE_PT2PT_GPU_COMPRESSION", "1"},
                                         {"ALLREDUCE_INTRA_ALGORITHM", "osu_rd_compression"},
                                         {"COMPMPI_LOSSY", "off"},
                                         {"COMPMPI_MIN_SIZE", "8K"},
                                         {"COMPMPI_MEMORY", "5M"},
                                         {"COMPMPI_ALLREDUCE", "native"}});
  const Terms terms = settings.terms_for({}, Element::f32, 8 * KiB);
  CHECK((terms.force && !terms.loss.allowed()));
  CHECK(settings.memory == 5 * MiB);
  CHECK(settings.algorithms[Collective::allreduce] == Algorithm::native);
}

TEST_CASE("a script's bad values are refused with the valid ones") {
  const auto error_of = [](const Environment& variables) { return parse_settings(script(variables)).error; };
  for (const char* rate : {"0", "65", "fast"})
    CHECK(error_of({{"ZFP_RATE", rate}}).ends_with("1 to 64 for DOUBLE"));
  CHECK(error_of({{"ZFP_RATE", "33"}, {"COMPRESSION_DATA_TYPE", "FLOAT"}})
            .starts_with("MPIR_CVAR_ZFP_RATE=33"));
  CHECK(error_of({{"ZFP_RATE", "33"}, {"COMPRESSION_DATA_TYPE", "DOUBLE"}}).empty());
  CHECK(error_of({{"COMPRESSION_ALGORITHM", "sz"}}).ends_with("allowed: zfp"));
  CHECK(error_of({{"ALLREDUCE_INTRA_ALGORITHM", "osu_fast"}}).find("osu_rd_compression") !=
        std::string::npos);
  CHECK(error_of({{"COMPMPI_ALLREDUCE", "chain"}}).find("recursive_doubling") != std::string::npos);
}

TEST_CASE("the MPI library sees its own algorithms' names, but nothing that would make it compress") {
  const Environment environment = script({{"ALLTOALL_INTRA_ALGORITHM", "OSU_gpu_compression"},
                                          {"ALLGATHER_INTRA_ALGORITHM", "osu_direct"},
                                          {"ALLREDUCE_INTRA_ALGORITHM", "recursive_doubling"}});
  using Names = std::vector<std::string>;
  const mvapich::Division under_mvapich = mvapich::divide(environment, true);
  CHECK(under_mvapich.hidden == Names{"MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM", "MPIR_CVAR_ENABLE_COMPRESSION"});
  CHECK(parse_settings(under_mvapich.ours).error.empty());
  CHECK(mvapich::divide(environment, false).hidden.size() == 3);
  CHECK(mvapich::divide(script({{"COMPMPI_ENABLE", "0"}}), true).hidden.empty());
}

}  // namespace compmpi::policy
