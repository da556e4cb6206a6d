#include <cstdio>
#include <utility>

#include "codecs/chunk.hpp"
#include "policy/sampler.hpp"
#include "policy/values.hpp"
#include "tools/commands.hpp"
#include "tools/raw_array.hpp"

namespace compmpi::tools {
namespace {

struct Round {
  std::size_t encoded_bytes = 0;
  std::int64_t encode_ns = 0;
  std::int64_t decode_ns = 0;
};

codecs::Encoding encoding_of(const policy::Candidate& candidate, const codecs::Loss& loss, Bytes raw) {
  const auto& [codec, element, layout] = candidate;
  codecs::Encoding encoding = codecs::encoding_for(codec, element, codecs::tolerance_for(loss, element, raw));
  encoding.layout = layout;
  return encoding;
}

// As a send would do it once the stream's layout is known: the range if the bound needs one, then chunk by
// chunk, checksums included.
Round run_round(const policy::Candidate& candidate, const codecs::Loss& loss, Bytes raw,
                MutableBytes decoded) {
  constexpr std::size_t chunk_bytes = 128 * KiB;
  static std::vector<std::byte> chunk(codecs::encode_room(chunk_bytes));
  Round round;
  std::int64_t mark_ns = policy::steady_ns();
  const auto lap = [&] {
    const std::int64_t before_ns = std::exchange(mark_ns, policy::steady_ns());
    return mark_ns - before_ns;
  };
  const codecs::Encoding encoding = encoding_of(candidate, loss, raw);
  for (std::size_t offset = 0; offset < raw.size(); offset += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, raw.size() - offset);
    const std::size_t encoded = codecs::encode_chunk(encoding, raw.subspan(offset, bytes), chunk.data());
    round.encode_ns += lap();
    if (!codecs::decode_chunk({chunk.data(), encoded}, decoded.subspan(offset, bytes)))
      throw std::runtime_error("a chunk did not decode");
    round.decode_ns += lap();
    round.encoded_bytes += encoded;
  }
  return round;
}

void print_row(const RawArray& array, const codecs::Codec& codec, const std::string& setting) {
  const codecs::Loss loss = policy::parse_loss(setting).value();
  std::vector<std::byte> decoded(array.bytes());
  policy::Candidate candidate{codec.id, array.element()};
  candidate.layout = codecs::find_layout(encoding_of(candidate, loss, array.unturned()), array.rotation(0));
  std::vector<Round> rounds;
  const std::int64_t end_ns = policy::steady_ns() + 200'000'000;
  while (rounds.empty() || (rounds.size() < 1000 && policy::steady_ns() < end_ns)) {
    rounds.push_back(run_round(candidate, loss, array.rotation(rounds.size()), decoded));
  }
  const Bytes last = array.rotation(rounds.size() - 1);
  if (!loss.allowed() && !std::ranges::equal(last, decoded))
    throw std::runtime_error(std::string(codec.name) + " changed the data");
  const auto bytes_per_median = [&](auto member) {
    std::ranges::sort(rounds, {}, member);
    const Round& middle = rounds[rounds.size() / 2];
    return static_cast<double>(array.bytes()) / std::max(static_cast<double>(middle.*member), 1.0);
  };
  std::printf("  %-8s %-10s %8.3f %12.2f %12.2f %14.3g\n", std::string(codec.name).c_str(),
              loss.allowed() ? setting.c_str() : "exact", bytes_per_median(&Round::encoded_bytes),
              bytes_per_median(&Round::encode_ns), bytes_per_median(&Round::decode_ns),
              loss.allowed() ? largest_error(array.element(), last, decoded) : 0.0);
  std::fflush(stdout);
}

void print_table(const std::string& path, const RawArray& array, const std::string& lossy) {
  std::printf("%s: %s of %s, one core (%s)\n  %-8s %-10s %8s %12s %12s %14s\n", path.c_str(),
              policy::format_size(static_cast<double>(array.bytes())).c_str(), array.type_name().c_str(),
              std::string(codecs::vector_unit()).c_str(), "codec", "loss", "ratio", "encode GB/s",
              "decode GB/s", "largest error");
  const bool floats = is_float(array.element());
  const bool zfp = floats && codecs::zfp_load_error().empty();
  for (const codecs::Codec* codec : codecs::all_codecs) {
    if (codec->id != codecs::CodecId::bounded && (zfp || codec->id != codecs::CodecId::zfp))
      print_row(array, *codec, "off");
  }
  using Mode = codecs::Loss::Mode;
  const Mode mode = floats ? policy::parse_loss(lossy).value().mode : Mode::none;
  if (mode != Mode::none && mode != Mode::rate) {
    print_row(array, codecs::bounded_codec, lossy);
    print_row(array, codecs::strong_codec, lossy);
  }
  if (mode != Mode::none && mode != Mode::bits && zfp) print_row(array, codecs::zfp_codec, lossy);
  if (mode != Mode::none && mode != Mode::rate && zfp) print_row(array, codecs::zfp_codec, "rate:8");
}

}  // namespace

int bench(const BenchOptions& options) {
  if (!policy::parse_loss(options.lossy)) {
    throw std::runtime_error("--lossy " + options.lossy +
                             " is not valid; try abs:1e-6, rel:1e-4, bits:20, rate:8 or off");
  }
  for (const std::string& path : options.files)
    print_table(path, RawArray(path, options.type), options.lossy);
  return EXIT_SUCCESS;
}

}  // namespace compmpi::tools
