#include "policy/values.hpp"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <sstream>

namespace compmpi::policy {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(trimmed(text));
  for (char& c : lower) {  // not std::tolower, which follows the application's locale
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "1" || word == "on" || word == "yes" || word == "true") return true;
  if (word == "0" || word == "off" || word == "no" || word == "false") return false;
  return {};
}

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number) || number < 0)
    return {};
  return number;
}

std::optional<std::size_t> parse_size(std::string_view text) {
  const std::string word = lower_case(text);
  const std::size_t unit_start = std::min(word.find_first_of("kmgtb"), word.size());
  std::string_view unit = std::string_view(word).substr(unit_start);
  const auto number = parse_number(std::string_view(word).substr(0, unit_start));
  const std::size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  const int shift = prefix == std::string_view::npos ? 0 : 10 * static_cast<int>(prefix + 1);
  if (shift > 0) unit.remove_prefix(1);
  if (!number || !(unit.empty() || unit == "b" || (unit == "ib" && shift > 0))) return {};
  const double bytes = std::ldexp(*number, shift);
  if (bytes > 0x1p62) return {};
  return static_cast<std::size_t>(bytes);
}

std::optional<codecs::Loss> parse_loss(std::string_view text) {
  using Mode = codecs::Loss::Mode;
  if (parse_switch(text) == false || lower_case(text) == "none") return codecs::Loss{};
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {};
  const std::string mode = lower_case(text.substr(0, colon));
  const double amount = parse_number(text.substr(colon + 1)).value_or(0);
  if (amount == 0) return {};
  if (mode == "abs") return codecs::Loss{Mode::absolute, amount};
  if (mode == "rel" && amount < 1) return codecs::Loss{Mode::relative, amount};
  if (mode == "bits" && amount <= 52 && amount == std::floor(amount)) return codecs::Loss{Mode::bits, amount};
  if (mode == "rate" && amount >= 1 && amount <= 64) return codecs::Loss{Mode::rate, amount};
  return {};
}

std::optional<codecs::CodecId> parse_codec(std::string_view text) {
  const std::string name = lower_case(text);
  for (const codecs::Codec* codec : codecs::all_codecs) {
    if (codec->name == name) return codec->id;
  }
  return {};
}

std::string format_size(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : 1, bytes, units[unit]);
  return text.data();
}

std::string format_rate(double ns_per_byte) {
  const double gigabits = 8 / ns_per_byte;
  std::ostringstream out;
  out.precision(3);
  out << (gigabits < 0.9995 ? 1000 * gigabits : gigabits) << (gigabits < 0.9995 ? " Mb/s" : " Gb/s");
  return out.str();
}

}  // namespace compmpi::policy
