// How long a message takes with a codec and without. Times are in nanoseconds.
#pragma once

#include <algorithm>

#include "codecs/bytes.hpp"

namespace compmpi::policy {

// What a codec does to some kind of data.
struct Performance {
  double ratio = 1;
  double encode_ns_per_byte = 0;
  double decode_ns_per_byte = 0;
  double launch_ns = 0;  // for each chunk, on a device
};

// What to expect of a device until it has been measured. The bus to the host is its limit.
constexpr Performance device_codec{1, 0.02, 0.02, 20e3};

// The head, note and receipt of one transfer, over TCP. Other transports cost less.
constexpr double transfer_overhead_ns = 20e3;

// The processor time that TCP takes for a byte. A link this fast leaves none to hide a codec in.
constexpr double host_ns_per_byte = 0.35;

// Over a slow link, the cost of handling a message does not show.
constexpr bool is_slow(double ns_per_byte) { return ns_per_byte > 2; }

struct Route {
  double ns_per_byte;
  bool duplex = false;  // this rank is receiving too, so one core both encodes and decodes
  double drag = 1;      // how much longer than this model says compressed transfers have been taking
  std::size_t eager_bytes = 60 * KiB;  // the longest message that leaves without a round trip
  bool backlog = false;  // earlier messages are still on the wire, and hide this one's first and last steps
  double crowding = 1;   // how many processes want this rank's core
  double fresh_ns_per_byte = 0;  // of chunks, for the pages that they are the first to touch
};

inline double plain_ns(std::size_t bytes, const Route& route) {
  return static_cast<double>(bytes) * route.ns_per_byte;
}

// How much of a message goes into a chunk. Chunks should be eager, since the replies that longer ones wait
// for queue behind data going the other way; but a fast link cannot afford many short ones. And a slow codec
// must not keep the wire waiting, for long or for much of a short message's time.
inline std::size_t chunk_raw_bytes(std::size_t message_bytes, const Route& route, const Performance& codec) {
  constexpr std::size_t granule = 8 * KiB;
  if (codec.launch_ns > 0 && !is_slow(route.ns_per_byte)) return MiB;
  const bool too_short = route.eager_bytes < 32 * KiB && !is_slow(route.ns_per_byte);
  if (too_short && route.duplex && codec.encode_ns_per_byte < 1)
    return 768 * KiB;  // one core does it all in turn
  const double filling =
      static_cast<double>(too_short ? 128 * KiB : route.eager_bytes) * std::max(0.9 * codec.ratio, 1.0);
  const double wire_ns = plain_ns(message_bytes, route) / codec.ratio;
  const double longest_encode_ns =
      route.backlog || !is_slow(route.ns_per_byte) ? 80e3 : std::clamp(wire_ns / 40, 25e3, 160e3);
  const double least = codec.encode_ns_per_byte < 3 ? 32 * KiB : 0;  // or its code tables would take over
  const double bytes =
      std::min(filling, std::max(longest_encode_ns / std::max(codec.encode_ns_per_byte, 0.01), least));
  const std::size_t most =
      std::clamp(static_cast<std::size_t>(bytes) / granule * granule, 2 * granule, 384 * KiB);
  // Each chunk has its fixed costs, so none should be much shorter than the others.
  return std::min(round_up(message_bytes / divide_up(message_bytes, most), granule), most);
}

// The stages overlap, so apart from the first encoding and the last decoding the slowest one sets the pace.
inline double compressed_ns(std::size_t bytes, const Route& route, const Performance& codec) {
  const auto all = static_cast<double>(bytes);
  const auto first = route.backlog && is_slow(route.ns_per_byte)
                         ? 0
                         : static_cast<double>(std::min(bytes, chunk_raw_bytes(bytes, route, codec)));
  // On a fast link, the drag already tells of a crowd.
  const double crowding = is_slow(route.ns_per_byte) && codec.launch_ns == 0 ? route.crowding : 1;
  const double both = codec.encode_ns_per_byte + codec.decode_ns_per_byte;
  const double coding = route.duplex ? both : std::max(codec.encode_ns_per_byte, codec.decode_ns_per_byte);
  const double wire = all / codec.ratio * route.ns_per_byte;
  const double moving = (route.duplex ? 2 : 1) * std::min(route.ns_per_byte, host_ns_per_byte);
  const double processor = (all - first) * coding + all / codec.ratio * (moving + route.fresh_ns_per_byte);
  // A slow wire hides most of the handling. A busy core does that of both directions.
  const double handling = is_slow(route.ns_per_byte) ? 1 : route.duplex ? 4 : 2;
  const double launches = 2 * codec.launch_ns;  // the later ones overlap
  // Fewer bytes cannot make a slow wire slower: a transfer that seemed to was disturbed.
  const double wire_drag = is_slow(route.ns_per_byte) ? 1 : route.drag;
  return handling * transfer_overhead_ns + launches + crowding * first * both +
         std::max(wire_drag * wire, route.drag * crowding * processor);
}

// The model is at its worst where the processor is the limit.
inline bool beats_plain(double with_ns, double without_ns, const Route& route) {
  const bool wire_is_limit = !route.duplex && route.drag < 1.1 && route.ns_per_byte > 2 * host_ns_per_byte;
  return with_ns * (is_slow(route.ns_per_byte) ? 1 : wire_is_limit ? 1.03 : 1.15) < without_ns;
}

// What codecs are ranked by. A byte on a slow link also holds up this rank's next message, and its
// neighbours'; so does time on a core that they share.
inline double burden_ns(std::size_t bytes, const Route& route, const Performance& codec) {
  const double waiting_for_core = std::clamp(4 * (route.crowding - 1.15), 0.0, 1.5);
  const double per_byte = route.ns_per_byte / codec.ratio / 2 +
                          waiting_for_core * (codec.encode_ns_per_byte + codec.decode_ns_per_byte);
  return compressed_ns(bytes, route, codec) +
         (is_slow(route.ns_per_byte) ? static_cast<double>(bytes) * per_byte : 0);
}

}  // namespace compmpi::policy
