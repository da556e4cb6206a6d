// Values as people type them: any letter case, with spaces around their parts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "codecs/codec.hpp"

namespace compmpi::policy {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

std::optional<bool> parse_switch(std::string_view text);
std::optional<double> parse_number(std::string_view text);      // finite and not negative
std::optional<std::size_t> parse_size(std::string_view text);   // 4096, 64K, 64KB, 64KiB, 1.5M
std::optional<codecs::Loss> parse_loss(std::string_view text);  // off, abs:1e-6, rel:1e-4, bits:20, rate:8
std::optional<codecs::CodecId> parse_codec(std::string_view text);

std::string format_size(double bytes);
std::string format_rate(double ns_per_byte);

}  // namespace compmpi::policy
