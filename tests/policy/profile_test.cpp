#include "policy/profile.hpp"

#include "tests/support/catch.hpp"

namespace compmpi::policy {
namespace {

using codecs::CodecId;
using codecs::Element;
using Mode = codecs::Loss::Mode;

std::string mistake_in(const std::string& text) {
  try {
    parse_profile("app.toml", text);
  } catch (const std::runtime_error& mistake) {
    return mistake.what();
  }
  return "";
}

Terms terms_of(const Settings& settings, const Traffic& traffic) {
  return settings.terms_for(traffic.collective, traffic.element, traffic.bytes, settings.rule_for(traffic));
}

}  // namespace

TEST_CASE("the stored profile of format 1 reads as it always has") {
  Environment environment{{"COMPMPI_PROFILE", COMPMPI_SAMPLES "/format1.toml"}, {"COMPMPI_LOSSY", "abs:2"}};
  add_profile_text(environment);
  const ParsedSettings parsed = parse_settings(unpack(pack(environment)));
  REQUIRE(parsed.error.empty());
  CHECK(parsed.warnings.empty());
  const Settings& settings = parsed.settings;
  CHECK(settings.memory == 128 * MiB);
  CHECK(settings.reorder);
  CHECK(settings.terms.loss.mode == Mode::absolute);  // the environment wins

  const Terms halo = terms_of(settings, {{}, Element::f64, 64 * KiB, world_lineage, 7});
  CHECK((halo.guided && halo.codec == CodecId::strong && halo.layout == codecs::Layout{8, 5, 320, 0}));
  CHECK(halo.loss.mode == Mode::bits);
  CHECK_FALSE(terms_of(settings, {{}, Element::f64, 64 * KiB - 1, world_lineage, 7}).guided);
  CHECK_FALSE(terms_of(settings, {{}, Element::f64, 64 * KiB, world_lineage, 8}).guided);

  const Lineage child = lineage_of(lineage_of(world_lineage, 0), 9);
  CHECK_FALSE(terms_of(settings, {Collective::allreduce, Element::f32, MiB, child}).loss.allowed());
  CHECK(terms_of(settings, {Collective::allreduce, Element::f32, MiB, world_lineage}).loss.allowed());
  for (const std::size_t bytes : {MiB, MiB + 1}) {
    const Traffic traffic{Collective::bcast, Element::u8, bytes, world_lineage};
    CHECK(element_under(settings.rule_for(traffic), traffic) == (bytes == MiB ? Element::f32 : Element::u8));
  }
  CHECK(settings.algorithm_for(Collective::bcast, world_lineage, MiB) == Algorithm::chain);
  CHECK_FALSE(settings.algorithm_for(Collective::bcast, world_lineage, MiB - 1));
  CHECK_FALSE(settings.algorithm_for(Collective::bcast, world_lineage, {}));
}

TEST_CASE("a profile reads the same however it was saved") {
  for (const char* text : {"format = 1\n[[rule]]\ncall = 'bcast'\nmin_size = 65536\ncodec = \"none\"",
                           "\xEF\xBB\xBF"
                           "format = 1\r\n\r\n[[rule]]\r\ncall = \"MPI_Bcast\"\r\nmin_size = \" 64kb "
                           "\"\r\ncodec = \"NONE\"\r\n"}) {
    const Rule rule = parse_profile("app.toml", text).rules.at(0);
    CHECK((rule.calls.at(0) == Collective::bcast && rule.min_bytes == 64 * KiB &&
           *rule.codec == CodecId::none));
  }
}

TEST_CASE("a mistake in a profile is named, with its file and line") {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"codec = \"fast\"", "line 3: codec = fast is not valid; allowed: auto"},
      {"codec = none", "line 3: "},
      {"codek = \"none\"", "line 3: a rule has no key codek"},
      {"tag = 4", "line 2: this rule gives no codec"},
      {"tag = -4\ncodec = 'none'", "line 3: tag = -4"},
      {"lossy = 1e-4", "line 3: lossy = "},
      {"holds = 'int32'", "allowed: float or double"},
      {"layout = { width = 3 }", "line 3: layout"},
      {"communicator = 'row'\ncodec = 'none'", "line 3: communicator = row"},
      {"min_size = 9\nmax_size = 8\ncodec = 'none'", "above its max_size"},
      {"call = 'bcast'\nalgorithm = 'ring'", "line 4: algorithm = ring is not valid"},
      {"call = 'bcast'\ndatatype = 'float'\nalgorithm = 'chain'", "line 5: a rule with an algorithm"},
      {"codec = 'none'\n[settings]\nmemory = 'much'", "line 5: memory = much"},
      {"codec = 'none'\n[rules]", "line 4: expected format"}};
  for (const auto& [rule, message] : mistakes) {
    const std::string said = mistake_in("format = 1\n[[rule]]\n" + rule);
    CAPTURE(rule, said);
    CHECK((said.starts_with("app.toml, line ") && said.find(message) != std::string::npos));
  }
  CHECK(mistake_in("") == "app.toml, line 1: a profile must start with format = 1");
  CHECK(mistake_in("format = 2") == "app.toml, line 1: this version of compmpi reads format = 1, not 2");
}

}  // namespace compmpi::policy
