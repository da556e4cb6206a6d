#include "trace/summary.hpp"

#include <bit>

#include "codecs/chunk.hpp"

namespace compmpi::trace {
namespace {

std::optional<codecs::Layout> agreed(std::optional<codecs::Layout> layout,
                                     const std::optional<codecs::Layout>& other) {
  if (!layout || !other || layout->width != other->width || layout->stride != other->stride) return {};
  if (layout->row != other->row) layout->row = 0;
  if (layout->row == 0 || layout->plane != other->plane) layout->plane = 0;
  return layout;
}

Stream::Result result_of(const codecs::Encoding& encoding, Bytes raw) {
  std::vector<std::byte> chunk(codecs::encode_room(raw.size()));
  std::vector<std::byte> decoded(raw.size());
  const std::int64_t start_ns = policy::steady_ns();
  chunk.resize(codecs::encode_chunk(encoding, raw, chunk.data()));
  const std::int64_t encoded_ns = policy::steady_ns();
  if (!codecs::decode_chunk(chunk, decoded)) return {1};
  // A first use finds the caches and the codec's memory cold.
  const codecs::Codec& codec = codec_of(encoding.codec);
  const auto bytes = static_cast<double>(raw.size());
  return {static_cast<double>(chunk.size()) / bytes,
          std::min(static_cast<double>(encoded_ns - start_ns) / bytes, 1.5 * codec.encode_ns_per_byte),
          std::min(static_cast<double>(policy::steady_ns() - encoded_ns) / bytes,
                   1.5 * codec.decode_ns_per_byte)};
}

}  // namespace

std::string_view StreamKey::call_name() const {
  return collective ? policy::collective_names[static_cast<std::size_t>(*collective)] : "send";
}

std::size_t StreamKey::order() const {
  const std::size_t call = collective ? static_cast<std::size_t>(*collective) + 1 : 0;
  return call << 16 | static_cast<std::size_t>(element) << 8 | size_class;
}

StreamKey key_of(std::optional<policy::Collective> collective, codecs::Element element, std::size_t bytes) {
  return {collective, element, static_cast<std::uint8_t>(std::bit_width(bytes))};
}

void Stream::sample(policy::Content& content, std::size_t message_bytes, codecs::Element element) {
  const std::size_t window = std::min(message_bytes, codecs::layout_window_bytes);
  const Bytes middle = content.read((message_bytes - window) / 128 * 64, window);
  const Bytes raw = middle.first(std::min(window, 64 * KiB));
  const codecs::Range range = is_float(element) ? codecs::finite_range(element, middle) : codecs::Range{};
  Stream one{.samples = 1, .layout = codecs::find_layout({codecs::CodecId::strong, element}, middle)};
  if (one.layout->width == 0) one.layout->width = static_cast<std::uint8_t>(width_of(element));
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto [codec, bound] = trials[i];
    if (bound > 0 && !is_float(element)) continue;
    const codecs::Loss loss = bound > 0 ? codecs::Loss{codecs::Loss::Mode::relative, bound} : codecs::Loss{};
    const codecs::Element as =
        codec == codecs::CodecId::exact ? codecs::integer_element(one.layout->width) : element;
    codecs::Encoding encoding = encoding_for(codec, as, tolerance_for(loss, element, range));
    encoding.layout = *one.layout;
    one.results[i] = result_of(encoding, raw);
  }
  one.least_share = one.most_share = one.results[0].share;
  add(one);
}

void Stream::add(const Stream& other) {
  messages += other.messages;
  bytes += other.bytes;
  link_bytes += other.link_bytes;
  if (other.samples == 0) return;
  layout = samples == 0 ? other.layout : agreed(layout, other.layout);
  samples += other.samples;
  least_share = std::min(least_share, other.least_share);
  most_share = std::max(most_share, other.most_share);
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i].share += other.results[i].share;
    results[i].encode_ns_per_byte += other.results[i].encode_ns_per_byte;
    results[i].decode_ns_per_byte += other.results[i].decode_ns_per_byte;
  }
}

policy::Performance Stream::performance(std::size_t trial) const {
  const Result& sums = results[trial];
  if (samples == 0 || sums.share == 0) return {};
  return {samples / sums.share, sums.encode_ns_per_byte / samples, sums.decode_ns_per_byte / samples};
}

void Summary::add(const Summary& other) {
  threads = threads || other.threads;
  seconds += other.seconds;
  seconds_in_calls += other.seconds_in_calls;
  seconds_on_link += other.seconds_on_link;
  empty_polls += other.empty_polls;
  links_measured += other.links_measured;
  link_ns_per_byte += other.link_ns_per_byte;
  busiest_link_bytes = std::max(busiest_link_bytes, other.busiest_link_bytes);
  for (const auto& [key, stream] : other.streams) streams[key].add(stream);
}

}  // namespace compmpi::trace
