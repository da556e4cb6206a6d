#include "policy/policy.hpp"

#include <utility>

#include "codecs/float_scope.hpp"

namespace compmpi::policy {
namespace {

constexpr std::size_t remembered_streams = 1024;
constexpr double least_ratio = 1.05;
constexpr double page_fault_ns_per_byte = 0.6;

std::size_t size_class(const Message& message) { return message.bytes < bulk_bytes ? 0 : 1; }

Decision leave_alone(Reason reason) { return {reason, {}}; }

Decision compress(const Message& message, const Route& route, const Choice& choice, const Outlook& outlook) {
  return {std::nullopt,
          choice,
          chunk_raw_bytes(message.bytes, route, choice.performance),
          static_cast<std::size_t>(static_cast<double>(message.bytes) / choice.performance.ratio),
          0,
          choice.candidate.codec == codecs::CodecId::strong ? outlook.recall : Recall{}};
}

bool beats_plain(const Message& message, const Route& route, const Performance& codec) {
  return policy::beats_plain(compressed_ns(message.bytes, route, codec), plain_ns(message.bytes, route),
                             route);
}

// Enough to time a link, without losing much of a large message to it.
Decision starting_stored(Decision decision, const Route& route) {
  decision.chunk_bytes = chunk_raw_bytes(GiB, route, {});
  decision.stored_bytes = is_slow(route.ns_per_byte) ? 96 * KiB : MiB;
  decision.recall.past = {};  // a relay may have to encode such chunks again, and must then lose nothing more
  return decision;
}

}  // namespace

Policy::Policy(const Settings& settings, std::size_t eager_bytes, Snapshots& snapshots, Clock clock)
    : settings_(settings),
      eager_bytes_(eager_bytes),
      clock_(clock),
      chooser_(clock),
      history_(snapshots),
      streams_(remembered_streams) {}

Link& Policy::link_for(const Message& message) {
  const std::size_t index = size_class(message);
  const std::int64_t key = 2 * std::int64_t{message.peer} + static_cast<std::int64_t>(index);
  return links_.try_emplace(key, latest_ns_per_byte_[index]).first->second;
}

Route Policy::route_to(const Message& message) {
  const Link& link = link_for(message);
  // A reduction drags on its transfers whether they are compressed or not.
  return {link.ns_per_byte(),
          message.duplex,
          message.reduced ? 1 : link.drag(),
          eager_bytes_,
          message.backlog,
          message.crowding_percent / 100.0,
          message.held_whole && message.bytes > settings_.memory / 4 ? page_fault_ns_per_byte : 0};
}

bool Policy::must_be_paced(const Message& message, const Decision& decision) {
  // For a nonblocking exchange on a slow link, eager chunks are worth much of the budget.
  if (message.duplex && message.held_whole && !message.terms.force &&
      is_slow(link_for(message).ns_per_byte()))
    return decision.wire_bytes > settings_.memory / 2;
  return decision.wire_bytes > std::min(4 * MiB, std::max(settings_.memory / 8, MiB)) ||
         message.bytes > 32 * MiB;
}

Policy::Stream& Policy::stream_for(const Message& message) {
  Stream& stream = streams_[message.stream % streams_.size()];
  if (stream.key != message.stream) stream = {message.stream};
  return stream;
}

Outlook Policy::look_back(const Message& message, const Route& route, Content& content,
                          const Audience& audience) {
  constexpr double quickest_ns_per_byte =
      0.5;  // above 16 Gb/s, even a repeat takes as long to find as to send
  constexpr std::size_t least_bytes = 256;
  if (audience.peers.empty() || route.ns_per_byte < quickest_ns_per_byte || message.bytes < least_bytes ||
      !Chooser::may_use_past(message))
    return {};
  return history_.look_back(audience, content, message.bytes);
}

bool Policy::is_worth_keeping(const Message& message, const Route& route, const Outlook& outlook,
                              const Choice& choice, bool compressed) {
  if (!outlook.ideal_share_left) return compressed && outlook.is_young && is_slow(route.ns_per_byte);
  Performance with_past = chooser_.with_past(message, choice.candidate.layout, *outlook.ideal_share_left);
  if (!compressed) return beats_plain(message, route, with_past);
  constexpr double gain_from_neighbours = 1.3;  // which sketches do not show
  if (choice.past_is_useless && with_past.ratio < 2 * choice.performance.ratio) return false;
  if (choice.candidate.codec == codecs::CodecId::strong) return true;
  with_past.ratio = gain_from_neighbours * std::max(with_past.ratio, choice.performance.ratio);
  return compressed_ns(message.bytes, route, with_past) <
         compressed_ns(message.bytes, route, choice.performance);
}

Decision Policy::decide_as_told(const Message& message, Content& content, const Audience& audience) {
  const Route route =
      message.terms.force ? Route{Link::assumed_ns_per_byte, false, 1, eager_bytes_} : route_to(message);
  const Outlook outlook = look_back(message, route, content, audience);
  Choice choice = chooser_.choose(message, route, content, outlook);
  // Where chunks end can decide what is lost, so no timing may move them.
  if (message.terms.force && choice.candidate.codec == codecs::CodecId::bounded)
    choice.performance.encode_ns_per_byte = 0;
  if (message.terms.force && choice.candidate.codec == codecs::CodecId::zfp)
    choice.performance = {2, message.on_device ? 0 : codecs::zfp_codec.encode_ns_per_byte};
  Decision decision = compress(message, route, choice, outlook);
  if (is_worth_keeping(message, route, outlook, choice, true)) decision.recall.keep = history_.record();
  return decision;
}

Decision Policy::decide(const Message& message, Content& content, const Audience& audience) {
  const FloatScope scope;
  if (message.terms.codec == codecs::CodecId::none) return leave_alone(Reason::codec_none);
  if (message.terms.force) return decide_as_told(message, content, audience);
  Link& link = link_for(message);
  Stream& stream = stream_for(message);
  const double message_ns = plain_ns(message.bytes, {link.ns_per_byte()});
  if (message.terms.guided && stream.skip == 0) return decide_as_told(message, content, audience);
  const std::int64_t start = clock_();
  // If the link has slowed down, so has the program, and a look at it comes sooner.
  if (Link* last = std::exchange(last_link_, &link))
    last->earn(static_cast<double>(start - last_decision_ns_));
  last_decision_ns_ = start;
  if (stream.skip > 0) {
    --stream.skip;
    return leave_alone(stream.reason);
  }
  Decision decision = weigh(message, content, audience, link);
  if (!decision.left_alone || decision.left_alone == Reason::measuring) {
    stream.misses = 0;
    return decision;
  }
  // Look ever more rarely, but only until looking costs next to nothing.
  const double share_for_looking = link.measured() && is_slow(link.ns_per_byte()) ? 0.01 : 0.003;
  constexpr unsigned most_doublings = 5;
  constexpr Route fast_route{0.1};  // a link that only ever carries random data is never measured
  const double looking_ns =
      share_for_looking * (link.measured() ? message_ns : plain_ns(message.bytes, fast_route));
  const double affordable = static_cast<double>(clock_() - start) / looking_ns;
  stream.skip = static_cast<unsigned>(std::min<double>((1U << stream.misses) - 1, affordable));
  stream.misses = std::min(stream.misses + 1, most_doublings);
  stream.reason = *decision.left_alone;
  return decision;
}

unsigned Policy::hand_over_rest(const Message& message) {
  const unsigned messages = std::exchange(stream_for(message).skip, 0);
  link_for(message).count_messages(messages);
  return messages;
}

Decision Policy::weigh(const Message& message, Content& content, const Audience& audience, Link& link) {
  const Route expected = route_to(message);
  Route route = expected;
  // If the link turns out to be fast, a slow codec will have cost a long message much.
  constexpr std::size_t most_at_stake = 4 * MiB;
  if (!link.measured() && route.ns_per_byte == Link::assumed_ns_per_byte && message.bytes > most_at_stake)
    route.ns_per_byte = 1.5;
  // Much shorter messages mostly show latency. And a first look finds a link cold, which an exchange that it
  // misleads pays for twice.
  if (first_look_ && message.bytes / 8 > longest_timed_bytes_)
    route.ns_per_byte = std::min(route.ns_per_byte, *first_look_ / (message.duplex ? 1.5 : 1));
  const Outlook outlook = look_back(message, route, content, audience);
  const Choice choice = chooser_.choose(message, route, content, outlook);
  Decision decision = compress(message, expected, choice, outlook);
  const bool pays = beats_plain(message, route, choice.performance);
  const bool slow_exchange = message.duplex && is_slow(expected.ns_per_byte);
  // Paced chunks that are all posted at once each wait for a reply, and the two directions end up in turns.
  if (slow_exchange && message.held_whole && choice.performance.ratio < 2 && must_be_paced(message, decision))
    return leave_alone(Reason::memory);
  // A probe would break a series' first steps, each of which makes the next one shorter.
  const bool gaining = outlook.ideal_share_left && outlook.is_young;
  const Link::Probe probe = pays && !gaining ? link.next_probe() : Link::Probe::none;
  // A long plain message would wait for its reply behind all of the other side's chunks.
  const bool plain_is_dear = slow_exchange && message.bytes > most_at_stake;
  if (probe == Link::Probe::plain && !plain_is_dear) return leave_alone(Reason::measuring);
  // Only a message that is not sent plain can be kept, so one may be sent that way for the sake of later
  // ones.
  if (is_worth_keeping(message, route, outlook, choice, pays)) decision.recall.keep = history_.record();
  if (probe != Link::Probe::none) return starting_stored(std::move(decision), expected);
  if (pays || decision.recall.keep) return decision;
  if (choice.highest_ratio < least_ratio) return leave_alone(Reason::incompressible);
  // Only a compressed transfer can show that the link has slowed down. Its sample may be wrong, hence the
  // floor.
  const double without_ns = plain_ns(message.bytes, route);
  const double with_ns = compressed_ns(message.bytes, route, choice.performance);
  if (!link.spend(std::max(with_ns - without_ns, 0.3 * without_ns))) return leave_alone(Reason::fast_link);
  const bool too_short = decision.wire_bytes < 2 * bulk_bytes;
  return too_short || link.remedy() == Link::Probe::stored ? starting_stored(std::move(decision), route)
                                                           : decision;
}

std::int64_t Policy::observe(const Message& message, const Decision& decision, const Outcome& outcome) {
  const FloatScope scope;
  observe_link(message, outcome.arrival);
  const auto bytes = static_cast<double>(message.bytes);
  const Performance achieved{bytes / static_cast<double>(outcome.wire_bytes), outcome.encode_ns / bytes,
                             outcome.decode_ns / bytes};
  if (decision.stored_bytes == 0) chooser_.observe(decision.choice, achieved);
  const Route route = route_to(message);
  return static_cast<std::int64_t>(plain_ns(message.bytes, route) -
                                   compressed_ns(message.bytes, route, achieved));
}

void Policy::observe_link(const Message& message, const Arrival& arrival) {
  const FloatScope scope;
  Link& link = link_for(message);
  link.observe(message.bytes, arrival);
  longest_timed_bytes_ = std::max(longest_timed_bytes_, message.bytes);
  latest_ns_per_byte_[size_class(message)] = link.ns_per_byte();
  if (link.measured() && message.bytes >= bulk_bytes) measured_ns_per_byte_ = link.ns_per_byte();
}

void Policy::observe_inbound(int peer, std::size_t message_bytes, const Arrival& arrival) {
  const FloatScope scope;
  link_for({message_bytes, {}, peer}).observe_inbound(message_bytes, arrival);
}

void Policy::observe_stall(const Message& message) {
  constexpr unsigned most_stalls = 7;
  Stream& stream = stream_for(message);
  stream.stalls = std::min(stream.stalls + 1, most_stalls);
  stream.skip = 1U << (2 * stream.stalls);
  stream.reason = Reason::stalled_receiver;
}

std::int64_t Policy::stall_limit_ns(const Message& message, std::size_t wire_bytes_in_flight) {
  const FloatScope scope;
  // A full socket takes nothing more until much of it has drained.
  constexpr std::size_t socket_bytes = 4 * MiB;
  const double drain_ns =
      plain_ns(std::min(wire_bytes_in_flight, socket_bytes), {link_for(message).ns_per_byte()});
  return settings_.linger_seconds == 0
             ? 0
             : static_cast<std::int64_t>(1e9 * settings_.linger_seconds + 2 * drain_ns);
}

}  // namespace compmpi::policy
