#include "policy/chooser.hpp"

#include <cmath>
#include <utility>

#include "policy/hash.hpp"

namespace compmpi::policy {
namespace {

using codecs::CodecId;
using codecs::Element;

constexpr std::size_t remembered_kinds = 512;

// A repeat is only compared and copied.
constexpr Performance repeat{1000, 0.1, 0.1};

bool is_block_codec(CodecId codec) { return codec == CodecId::exact || codec == CodecId::bounded; }

// A profile has said all that a trial would find.
bool needs_no_trial(const Message& message) {
  const Terms& terms = message.terms;
  const bool has_layout =
      terms.codec == CodecId::strong ||
      (is_block_codec(terms.codec.value_or(CodecId::none)) && message.element == Element::u8);
  return terms.guided && (terms.layout || !has_layout);
}

bool has_kernels(CodecId codec) { return is_block_codec(codec) || codec == CodecId::zfp; }

// Follows a measurement down fast and up slowly: interruptions only ever add time.
void follow(double& ns_per_byte, double measured) {
  if (measured <= 0) return;
  ns_per_byte += measured < ns_per_byte ? (measured - ns_per_byte) / 2
                                        : (std::min(measured, 2 * ns_per_byte) - ns_per_byte) / 8;
}

// The strong codec works on values of its layout's width, whatever they are declared as.
Element element_of(const Candidate& candidate) {
  if (candidate.codec != CodecId::strong) return candidate.element;
  return codecs::integer_element(candidate.layout.width > 0 ? candidate.layout.width
                                                            : width_of(candidate.element));
}

Performance assumed_speed(CodecId id, Element element) {
  // Much of the strong codec's work is for each value.
  constexpr std::array<double, codecs::element_kinds> by_width = {3, 1.7, 1, 0.85, 1, 0.85};
  const double factor = id == CodecId::strong ? by_width[static_cast<std::size_t>(element)] : 1;
  return {1, factor * codec_of(id).encode_ns_per_byte, factor * codec_of(id).decode_ns_per_byte};
}

void follow(Performance& expected, const Performance& achieved) {
  follow(expected.encode_ns_per_byte, achieved.encode_ns_per_byte);
  follow(expected.decode_ns_per_byte, achieved.decode_ns_per_byte);
}

}  // namespace

Chooser::Chooser(Clock clock) : clock_(clock), sampler_(clock), kinds_(remembered_kinds) {
  device_speeds_.fill(device_codec);
  for (const codecs::Codec* codec : codecs::all_codecs) {
    for (std::size_t element = 0; element < codecs::element_kinds; ++element)
      host_speeds_[static_cast<std::size_t>(codec->id)][element] =
          assumed_speed(codec->id, static_cast<Element>(element));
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
  if (first == CodecId::exact && terms.layout && terms.layout->width > 0) {
    add(first, codecs::integer_element(terms.layout->width));
  } else if (first == CodecId::exact &&
             element == Element::u8) {  // bytes are mostly wider values in disguise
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
  add(CodecId::strong, element);
  return candidates;
}

Performance& Chooser::usual_speed(const Candidate& candidate, bool on_device) {
  if (on_device && has_kernels(candidate.codec))
    return device_speeds_[static_cast<std::size_t>(candidate.codec)];
  return host_speeds_[static_cast<std::size_t>(candidate.codec)]
                     [static_cast<std::size_t>(element_of(candidate))];
}

bool Chooser::may_use_past(const Message& message) {
  const Candidates candidates = candidates_for(message);
  return !message.on_device &&
         std::ranges::find(candidates.list, CodecId::strong, &Candidate::codec) != candidates.list.end();
}

Performance Chooser::with_past(const Message& message, const codecs::Layout& layout, double share_left) {
  if (share_left == 0) return repeat;
  Performance performance = usual_speed({CodecId::strong, message.element, layout}, false);
  performance.ratio = 1 / share_left;
  return performance;
}

std::size_t Chooser::Occasion::finding_of(std::size_t candidate) const {
  const std::size_t depth = outlook.recall.past_from(0).depth;
  if (candidates.list[candidate].codec != CodecId::strong || depth == 0) return candidate;
  return outlook.repeats() ? repeat_finding : max_candidates + depth - 1;
}

// Messages of about one size share a kind, but the faces of a grid differ in their rows.
Chooser::Kind& Chooser::kind_for(std::uint64_t key, std::size_t message_bytes) {
  Kind& kind = kinds_[key % kinds_.size()];
  if (kind.key != key) kind = Kind{key};
  if (kind.layout.row == 0 || kind.laid_out_bytes == message_bytes) return kind;
  key = hash_of(key, message_bytes);
  Kind& sized = kinds_[key % kinds_.size()];
  if (sized.key != key) sized = {key, kind.findings, kind.sample_bias, kind.layout};
  return sized;
}

// Streams that have had no trial yet have their own, so that one with ever new kinds of data cannot keep them
// waiting.
double& Chooser::allowance_of(const Message& message) {
  return allowances_ns_[tried_streams_[message.stream % tried_streams_.size()] == message.stream ? 1 : 0];
}

bool Chooser::is_time_for_trial(const Occasion& occasion, double message_ns, Kind& kind) {
  constexpr double share_for_trials = 0.01;
  constexpr double most_saved_ns = 20e6;
  for (double& allowance : allowances_ns_)
    allowance = std::min(allowance + share_for_trials * message_ns, most_saved_ns);
  if (kind.messages_to_trial > 0) --kind.messages_to_trial;
  if (occasion.route.ns_per_byte > 2.5 * kind.tried_at_ns_per_byte) kind.messages_to_trial = 0;
  return kind.messages_to_trial == 0 && allowance_of(occasion.message) > 0;
}

Choice Chooser::choose(const Message& message, const Route& route, Content& content, const Outlook& outlook) {
  const Candidates candidates = candidates_for(message);
  const Candidate& first = candidates.list[0];
  const bool quick = is_block_codec(first.codec);
  sampler_.allow(message.terms.loss, message.range);
  sampler_.take(content, message.bytes, message.bytes < 128 * KiB ? 4 : 8, KiB);
  const double sampled_ratio = sampler_.ratio(quick ? first : Candidate{CodecId::exact, message.element});
  const Occasion occasion{message, route, content, outlook, candidates, sampled_ratio};
  // Several fields often share a stream. The block codec's ratio tells them apart.
  Kind& kind = kind_for(hash_of(message.stream, message.on_device, std::lround(2 * std::log2(sampled_ratio))),
                        message.bytes);

  Choice best{first, usual_speed(first, message.on_device), kind.key, {}, sampled_ratio};
  const auto cost_of_first = [&](auto cost) {
    if (quick) best.performance.ratio = sampled_ratio * kind.sample_bias;
    return quick ? cost(message.bytes, route, best.performance) : HUGE_VAL;
  };
  const double message_ns = std::min(cost_of_first(compressed_ns), plain_ns(message.bytes, route));
  if (message.terms.layout) kind.layout = *message.terms.layout;
  if (needs_no_trial(message)) {
    if (!quick && !kind.findings[0])
      kind.findings[0].emplace(best.performance).ratio = std::max(sampled_ratio, 1.0);
  } else if (is_time_for_trial(occasion, message_ns, kind)) {
    const std::int64_t start = clock_();
    try_rivals(occasion, quick ? message_ns : HUGE_VAL, kind);
    allowance_of(message) -= static_cast<double>(clock_() - start);
    tried_streams_[message.stream % tried_streams_.size()] = message.stream;
  }
  prefer_rivals(occasion, cost_of_first(burden_ns), kind, best);
  best.candidate.layout = kind.layout;
  // The next trial needs a past to try.
  best.past_is_useless = kind.past_is_useless && kind.messages_to_trial > 2 * codecs::Past::most_steps;
  return best;
}

void Chooser::prefer_rivals(const Occasion& occasion, double best_ns, Kind& kind, Choice& best) {
  const auto& [message, route, content, outlook, candidates, sampled_ratio] = occasion;
  best.highest_ratio = best.performance.ratio;
  for (std::size_t i = 0; i < candidates.count; ++i) {
    const std::size_t finding = occasion.finding_of(i);
    std::optional<Performance>& found = kind.findings[finding];
    if (!found && finding != i) {  // the sketches stand in for a trial
      found = with_past(message, kind.layout, outlook.share_left);
      if (kind.findings[i]) found->ratio = std::max(found->ratio, kind.findings[i]->ratio);
      if (finding > max_candidates && kind.findings[finding - 1])  // a shorter past
        found->ratio = std::max(found->ratio, kind.findings[finding - 1]->ratio);
    }
    if (!found) continue;
    if (is_block_codec(
            candidates.list[i].codec)) {  // another guess at the element, which is as quick as the first
      const double ratio = found->ratio;
      (*found = usual_speed(candidates.list[0], message.on_device)).ratio = ratio;
    }
    best.highest_ratio = std::max(best.highest_ratio, found->ratio);
    const double ns = burden_ns(message.bytes, route, *found);
    // Short samples differ, so a narrow win on them is noise.
    const double margin =
        candidates.list[i].codec == CodecId::strong && is_slow(route.ns_per_byte) ? 1 : 1.04;
    if (margin * ns >= best_ns) continue;
    best.candidate = candidates.list[i];
    best.performance = *found;
    best.finding = finding;
    best_ns = ns;
  }
}

void Chooser::try_rivals(const Occasion& occasion, double time_to_beat, Kind& kind) {
  constexpr unsigned longest_interval = 256;
  const auto& [message, route, content, outlook, candidates, sampled_ratio] = occasion;
  kind.messages_to_trial = kind.trial_interval;
  kind.trial_interval = std::min(4 * kind.trial_interval, longest_interval);
  kind.tried_at_ns_per_byte = route.ns_per_byte;
  bool sampled = false;
  double highest_ratio = sampled_ratio;
  for (std::size_t i = is_block_codec(candidates.list[0].codec) ? 1 : 0; i < candidates.count; ++i) {
    const Candidate& candidate = candidates.list[i];
    const bool strong = candidate.codec == CodecId::strong;
    const Performance usual = usual_speed(candidate, message.on_device);
    // Our own codecs' speeds hardly depend on the data.
    const double luck = strong ? 1.25 : 3;
    const Performance quickest = strong ? assumed_speed(CodecId::strong, Element::u64) : usual;
    const Performance at_best{100, quickest.encode_ns_per_byte / luck, quickest.decode_ns_per_byte / luck};
    if (compressed_ns(message.bytes, route, at_best) >= time_to_beat) continue;
    if (strong) {
      // Its trial is long, and finds nothing in data that is random to all the others.
      if (i == 0 || highest_ratio > 1.01) try_strong(occasion, i, kind);
      continue;
    }
    std::optional<Performance>& found = kind.findings[i];
    if (!std::exchange(sampled, true))
      sampler_.take(content, message.bytes,
                    std::clamp<std::size_t>(message.bytes / MiB, message.bytes < 64 * KiB ? 1 : 2, 8),
                    16 * KiB);
    const Performance on_host = sampler_.performance(candidate);
    found = usual;
    if (usual.launch_ns == 0) {  // a trial finds the caches cold, so only a quick one is believed
      found->encode_ns_per_byte = std::min(on_host.encode_ns_per_byte, usual.encode_ns_per_byte);
      found->decode_ns_per_byte = std::min(on_host.decode_ns_per_byte, usual.decode_ns_per_byte);
    }
    found->ratio = on_host.ratio;
    highest_ratio = std::max(highest_ratio, on_host.ratio);
  }
}

void Chooser::try_strong(const Occasion& occasion, std::size_t index, Kind& kind) {
  const Message& message = occasion.message;
  const auto ratio_of = [&](const Candidate& candidate, const codecs::Past& past) {
    return sampler_.ratio_on_chunks(occasion.content, message.bytes, candidate, past);
  };
  Candidate strong = occasion.candidates.list[index];
  kind.layout = strong.layout =
      message.terms.layout ? *message.terms.layout : sampler_.layout(occasion.content, message.bytes, strong);
  kind.laid_out_bytes = message.bytes;
  // A codec that was slow while the core was shared must get another chance to be measured.
  Performance& usual = usual_speed(strong, false);
  const Performance assumed = assumed_speed(CodecId::strong, element_of(strong));
  if (usual.encode_ns_per_byte > 2 * assumed.encode_ns_per_byte ||
      usual.decode_ns_per_byte > 2 * assumed.decode_ns_per_byte)
    follow(usual, assumed);
  Performance& alone = kind.findings[index].emplace(usual);
  alone.ratio = ratio_of(strong, {});
  // These are often close, so they are compared on the same bytes.
  if (const Candidate& first = occasion.candidates.list[0]; is_block_codec(first.codec))
    kind.sample_bias = ratio_of(first, {}) / occasion.sampled_ratio;
  const std::size_t finding = occasion.finding_of(index);
  kind.past_is_useless = false;
  if (finding == index || finding == repeat_finding) return;
  Performance& with_past = kind.findings[finding].emplace(alone);
  with_past.ratio = ratio_of(strong, occasion.outlook.recall.past_from(0));
  kind.past_is_useless = with_past.ratio < 1.02 * alone.ratio;
}

void Chooser::observe(const Choice& choice, const Performance& achieved) {
  // Runs of zeros and repeats are far quicker than other data.
  constexpr double highest_usual_ratio = 16;
  const bool steady = choice.candidate.codec != CodecId::lz4 && choice.candidate.codec != CodecId::zstd;
  if (steady && achieved.ratio < highest_usual_ratio)
    follow(usual_speed(choice.candidate, choice.performance.launch_ns > 0), achieved);
  Kind& kind = kinds_[choice.kind % kinds_.size()];
  if (kind.key != choice.kind) return;
  if (!choice.finding) {
    kind.sample_bias = std::sqrt(kind.sample_bias * achieved.ratio / choice.sampled_ratio);
  } else if (std::optional<Performance>& found = kind.findings[*choice.finding]) {
    found->ratio = achieved.ratio;
    follow(*found, achieved);
  }
}

}  // namespace compmpi::policy
