#include "policy/chooser.hpp"

#include <cmath>
#include <utility>

#include "policy/hash.hpp"

namespace compmpi::policy {
namespace {

using codecs::CodecId;
using codecs::Element;

constexpr std::size_t remembered_kinds = 512;

std::size_t rival_sample_bytes(const Message& message) {
  return std::clamp(round_up(message.bytes / 64, 4 * KiB), 16 * KiB, 128 * KiB);
}

bool is_block_codec(CodecId codec) { return codec == CodecId::exact || codec == CodecId::bounded; }

bool has_kernels(CodecId codec) { return is_block_codec(codec) || codec == CodecId::zfp; }

// Follows a measurement down fast and up slowly: interruptions only ever add time.
void follow(double& ns_per_byte, double measured) {
  if (measured <= 0) return;
  ns_per_byte += measured < ns_per_byte ? (measured - ns_per_byte) / 2
                                        : (std::min(measured, 2 * ns_per_byte) - ns_per_byte) / 8;
}

}  // namespace

Chooser::Chooser(Clock clock) : clock_(clock), sampler_(clock), kinds_(remembered_kinds) {
  device_speeds_.fill(device_codec);
  for (const codecs::Codec* codec : codecs::all_codecs) {
    block_speeds_[static_cast<std::size_t>(codec->id)].fill(
        {1, codec->encode_ns_per_byte, codec->decode_ns_per_byte});
  }
}

Chooser::Candidates Chooser::candidates_for(const Message& message) {
  const Element element = message.element;
  const Terms& terms = message.terms;
  Candidates candidates;
  const auto add = [&](CodecId codec, Element as) { candidates.list[candidates.count++] = {codec, as}; };
  const bool lossy = terms.loss.allowed() && is_float(element);
  const bool by_rate = lossy && terms.loss.mode == codecs::Loss::Mode::rate;
  CodecId first = terms.codec.value_or(by_rate && terms.force ? CodecId::zfp : CodecId::bounded);
  if ((first == CodecId::bounded && (!lossy || by_rate)) || (first == CodecId::zfp && !is_float(element))) {
    first = CodecId::exact;
  }
  if (first == CodecId::exact && element == Element::u8) {  // bytes are mostly wider values in disguise
    for (const Element guess : {Element::u32, Element::u64, Element::u8}) add(first, guess);
  } else {
    add(first, element);
  }
  // Forced lossy runs must repeat, so no timing may decide between losing and not.
  if (terms.codec || (lossy && terms.force)) return candidates;
  if (by_rate) add(CodecId::zfp, element);
  if (message.on_device) return candidates;  // the others would have it all cross the bus
  add(CodecId::lz4, element);
  add(CodecId::zstd, element);
  return candidates;
}

Performance& Chooser::block_speed(const Candidate& candidate, bool on_device) {
  if (on_device && has_kernels(candidate.codec))
    return device_speeds_[static_cast<std::size_t>(candidate.codec)];
  return block_speeds_[static_cast<std::size_t>(candidate.codec)]
                      [static_cast<std::size_t>(candidate.element)];
}

Choice Chooser::choose(const Message& message, const Route& route, Content& content) {
  const Candidates candidates = candidates_for(message);
  sampler_.allow(message.terms.loss, message.range);
  Choice best{candidates.list[0], block_speed(candidates.list[0], message.on_device)};
  const bool quick = is_block_codec(best.candidate.codec);
  if (quick) {
    sampler_.take(content, message.bytes, message.bytes < 128 * KiB ? 4 * KiB : 8 * KiB);
    best.performance.ratio = sampler_.ratio(best.candidate);
  }
  // Several fields often share a stream. The block codec's ratio tells them apart.
  best.kind = hash_of(message.stream, message.on_device, std::lround(2 * std::log2(best.performance.ratio)));
  Kind& kind = kinds_[best.kind % kinds_.size()];
  if (kind.key != best.kind) kind = Kind{best.kind, {}};

  double best_ns = quick ? compressed_ns(message.bytes, route, best.performance) : HUGE_VAL;
  constexpr double share_for_trials = 0.01;
  const double message_ns = std::min(best_ns, plain_ns(message.bytes, route));
  trial_allowance_ns_ += share_for_trials * message_ns;
  if (kind.messages_to_trial > 0) --kind.messages_to_trial;
  if (kind.messages_to_trial == 0 && trial_allowance_ns_ > 0) {
    try_rivals(message, route, content, candidates, quick ? message_ns : HUGE_VAL, kind);
  }
  for (std::size_t i = 0; i < candidates.count; ++i) {
    if (!kind.known[i]) continue;
    const double ns = compressed_ns(message.bytes, route, *kind.known[i]);
    constexpr double margin = 1.04;  // the samples differ, so a narrow win is noise
    if (margin * ns >= best_ns) continue;
    best = {candidates.list[i], *kind.known[i], best.kind, i};
    best_ns = ns;
  }
  return best;
}

void Chooser::try_rivals(const Message& message, const Route& route, Content& content,
                         const Candidates& candidates, double time_to_beat, Kind& kind) {
  constexpr unsigned longest_interval = 128;
  kind.messages_to_trial = kind.trial_interval;
  kind.trial_interval = std::min(2 * kind.trial_interval, longest_interval);
  const std::int64_t start = clock_();
  bool sampled = false;
  for (std::size_t i = is_block_codec(candidates.list[0].codec) ? 1 : 0; i < candidates.count; ++i) {
    const Performance usual = block_speed(candidates.list[i], message.on_device);
    const Performance at_best{100, usual.encode_ns_per_byte / 3, usual.decode_ns_per_byte / 3};
    kind.known[i].reset();
    if (compressed_ns(message.bytes, route, at_best) >= time_to_beat) continue;
    if (!std::exchange(sampled, true)) sampler_.take(content, message.bytes, rival_sample_bytes(message));
    const Performance on_host = sampler_.performance(candidates.list[i]);
    kind.known[i] = usual.launch_ns > 0 ? usual : on_host;
    kind.known[i]->ratio = on_host.ratio;
  }
  trial_allowance_ns_ -= static_cast<double>(clock_() - start);
}

void Chooser::observe(const Choice& choice, const Performance& achieved) {
  Performance* expected = &block_speed(choice.candidate, choice.performance.launch_ns > 0);
  if (choice.index > 0 || !is_block_codec(choice.candidate.codec)) {
    Kind& kind = kinds_[choice.kind % kinds_.size()];
    if (kind.key != choice.kind || !kind.known[choice.index]) return;
    expected = &*kind.known[choice.index];
    expected->ratio = achieved.ratio;
  }
  follow(expected->encode_ns_per_byte, achieved.encode_ns_per_byte);
  follow(expected->decode_ns_per_byte, achieved.decode_ns_per_byte);
}

}  // namespace compmpi::policy
