#include "policy/settings.hpp"

#include "policy/values.hpp"
#include "tests/support/catch.hpp"

namespace compmpi::policy {

TEST_CASE("with no settings, messages are exact and the choice is the policy's") {
  const ParsedSettings parsed = parse_settings({{"COMPMPI_LOSSY", ""}, {"COMPMPI_MEMORY", "  "}});
  CHECK(parsed.error.empty());
  CHECK(parsed.warnings.empty());
  CHECK(parsed.settings.enable);
  CHECK(parsed.settings.memory == 64 * MiB);
  CHECK(parsed.settings.init_timeout_seconds == 120);
  CHECK_FALSE((parsed.settings.terms.loss.allowed() || parsed.settings.terms.force ||
               parsed.settings.report || parsed.settings.terms.codec));
  for (const Setting& setting : all_settings()) {
    Settings scratch;
    CHECK(setting.parse(setting.default_value, scratch));
  }
}

TEST_CASE("values read the same in any letter case and with spaces") {
  const Settings settings = parse_settings({{"COMPMPI_LOSSY", " REL: 1E-4\r"},
                                            {"COMPMPI_CODEC", "Zstd "},
                                            {"COMPMPI_FORCE", "True"},
                                            {"COMPMPI_BCAST", "NATIVE"},
                                            {"COMPMPI_REPORT", " /tmp/My Report.json "}})
                                .settings;
  CHECK(settings.terms.loss.mode == codecs::Loss::Mode::relative);
  CHECK(settings.terms.loss.amount == 1e-4);
  CHECK(settings.terms.codec == codecs::CodecId::zstd);
  CHECK(settings.terms.force);
  CHECK(settings.report_path == "/tmp/My Report.json");
  for (const char* size : {"65536", "64K", "64k", "64KB", "64KiB", " 64 kib ", "65536B", "0.0625M"})
    CHECK(parse_size(size) == 64 * KiB);
}

TEST_CASE("a bad value gets a message with the variable, the value and what is allowed") {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"LOSSY", "1e-4"},   {"LOSSY", "1"},        {"LOSSY", "abs:"},    {"LOSSY", "abs:0"},
      {"LOSSY", "abs:-1"}, {"LOSSY", "abs:nan"},  {"LOSSY", "abs:inf"}, {"LOSSY", "abs:0,1"},
      {"LOSSY", "rel:2"},  {"LOSSY", "bits:1.5"}, {"LOSSY", "bits:99"}, {"LOSSY", "rate:65"},
      {"CODEC", "gzip"},   {"FORCE", "2"},        {"MEMORY", "lots"},   {"MEMORY", "-1M"},
      {"MEMORY", "1e30"},  {"MEMORY", "64MM"},    {"MIN_SIZE", "K"},    {"INIT_TIMEOUT", "0"},
      {"BCAST", "fast"},   {"PROFILE", "1"},      {"TEST_HEAD", "100"}};
  for (const auto& [suffix, value] : mistakes) {
    const std::string name = "COMPMPI_" + suffix;
    const std::string error = parse_settings({{name, value}}).error;
    CAPTURE(name, value, error);
    CHECK(error.starts_with(std::string(name).append("=").append(value)));
    CHECK(error.find("allowed: ") != std::string::npos);
  }
}

TEST_CASE("an unknown name gets a warning with the nearest known one") {
  const ParsedSettings parsed = parse_settings({{"COMPMPI_LOSY", "abs:1"}});
  CHECK(parsed.warnings ==
        std::vector<std::string>{"COMPMPI_LOSY is not a setting; did you mean COMPMPI_LOSSY?"});
  CHECK_FALSE(parsed.settings.terms.loss.allowed());
}

TEST_CASE("an environment reaches the other ranks unchanged") {
  const Environment environment = {{"COMPMPI_REPORT", "a=b c"}, {"COMPMPI_FORCE", ""}};
  CHECK(unpack(pack(environment)) == environment);
}

}  // namespace compmpi::policy
