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
};

inline double plain_ns(std::size_t bytes, const Route& route) {
  return static_cast<double>(bytes) * route.ns_per_byte;
}

// How much of a message goes into a chunk. Chunks should be eager, since the replies that longer ones wait
// for queue behind data going the other way; but a fast link cannot afford many short ones. And a slow codec
// must not keep the wire waiting.
inline std::size_t chunk_raw_bytes(const Route& route, const Performance& codec) {
  constexpr double longest_encode_ns = 80e3;
  constexpr std::size_t granule = 8 * KiB;
  if (codec.launch_ns > 0 && !is_slow(route.ns_per_byte)) return MiB;
  const bool too_short = route.eager_bytes < 32 * KiB && !is_slow(route.ns_per_byte);
  if (too_short && route.duplex && codec.encode_ns_per_byte < 1)
    return 768 * KiB;  // one core does it all in turn
  const double filling =
      static_cast<double>(too_short ? 128 * KiB : route.eager_bytes) * std::max(0.9 * codec.ratio, 1.0);
  const double bytes = std::min(filling, longest_encode_ns / std::max(codec.encode_ns_per_byte, 0.01));
  return std::clamp(static_cast<std::size_t>(bytes) / granule * granule, 2 * granule, 384 * KiB);
}

// The stages overlap, so apart from the first encoding and the last decoding the slowest one sets the pace.
inline double compressed_ns(std::size_t bytes, const Route& route, const Performance& codec) {
  const auto all = static_cast<double>(bytes);
  const auto first = static_cast<double>(std::min(bytes, chunk_raw_bytes(route, codec)));
  const double both = codec.encode_ns_per_byte + codec.decode_ns_per_byte;
  const double coding = route.duplex ? both : std::max(codec.encode_ns_per_byte, codec.decode_ns_per_byte);
  const double wire = all / codec.ratio * route.ns_per_byte;
  const double processor =
      (all - first) * coding + all / codec.ratio * std::min(route.ns_per_byte, host_ns_per_byte);
  // A slow wire hides most of the handling. A busy core does that of both directions.
  const double handling = is_slow(route.ns_per_byte) ? 1 : route.duplex ? 4 : 2;
  const double launches = 2 * codec.launch_ns;  // the later ones overlap
  return handling * transfer_overhead_ns + launches + first * both + route.drag * std::max(wire, processor);
}

}  // namespace compmpi::policy
