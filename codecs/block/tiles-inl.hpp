// A payload as a table of tiles. Included once for each vector unit, by block_codec.cpp.

namespace compmpi::codecs::block::HWY_NAMESPACE {

struct NoLoss {};

template <class T, class Quantiser>
std::byte* encode_tile(const T* values, std::size_t count, const Quantiser& quantiser,
                       IntegerEncoder& integers, Scratch& scratch, std::byte* const start) {
  TileHeader header;
  std::byte* out = start + sizeof(header);
  if constexpr (!std::is_same_v<Quantiser, NoLoss>) {
    if (const auto exceptions = quantise_tile(quantiser, values, count, scratch)) {
      header = {Quantiser::tile_flags, static_cast<std::uint16_t>(*exceptions)};
      out = append_padded(out, scratch.exceptions.data(), *exceptions * sizeof(std::uint16_t));
      for (std::size_t i = 0; i < *exceptions; ++i) out = store(out, load<T>(values + scratch.exceptions[i]));
      values = scratch.integers.as<T>();
    }
  }
  out = integers.encode(values, count, header.flags, out);
  return store(start, header) == out ? start : out;
}

// Returns the end of what it wrote, or null once that is past `give_up`.
template <class T, class Quantiser = NoLoss>
std::byte* encode_tiles(Bytes raw, std::byte* out, const std::byte* give_up,
                        const Quantiser& quantiser = {}) {
  auto& scratch = per_thread<Scratch>();
  IntegerEncoder integers(scratch);
  const std::size_t total = raw.size() / sizeof(T);
  const std::size_t table_bytes = round_up(divide_up(total, tile_values<T>) * sizeof(std::uint16_t), 4);
  std::byte* table = out;
  out = std::fill_n(out, table_bytes, std::byte{0});
  for (std::size_t first = 0; first < total; first += tile_values<T>) {
    const std::size_t count = std::min(total - first, tile_values<T>);
    const T* values = reinterpret_cast<const T*>(raw.data()) + first;
    scratch.upcoming = reinterpret_cast<const std::byte*>(values + count);
    if (count % padding_values != 0) {
      values = static_cast<T*>(std::memcpy(scratch.padded.as<T>(), values, count * sizeof(T)));
      pad_with_zeros(scratch.padded.as<T>(), count);
    }
    std::byte* end = encode_tile(values, count, quantiser, integers, scratch, out);
    if (end >= give_up) return nullptr;
    table = store(table, static_cast<std::uint16_t>(end - out));
    out = end;
  }
  return std::ranges::copy(raw.subspan(total * sizeof(T)), out).out;
}

template <class T>
bool decode_tile(ByteReader in, std::size_t count, IntegerDecoder& integers, T* values) {
  TileHeader header;
  if (!in.rest().empty() && !in.read(header)) return false;
  const std::byte* indices = in.take(round_up(header.exceptions * sizeof(std::uint16_t), 4));
  const std::byte* exceptions = in.take(header.exceptions * sizeof(T));
  if (indices == nullptr || exceptions == nullptr) return false;
  if (!integers.decode(in, header.flags, count, values)) return false;
  for (std::size_t i = 0; i < header.exceptions; ++i) {
    const auto index = load<std::uint16_t>(indices + i * sizeof(std::uint16_t));
    if (index >= count) return false;
    std::memcpy(values + index, exceptions + i * sizeof(T), sizeof(T));
  }
  return true;
}

template <class T>
bool decode_tiles(Bytes payload, double scale, MutableBytes raw) {
  auto& scratch = per_thread<Scratch>();
  IntegerDecoder integers(scratch, payload.data() + payload.size(), scale);
  ByteReader in(payload);
  const std::size_t total = raw.size() / sizeof(T);
  const std::byte* table = in.take(round_up(divide_up(total, tile_values<T>) * sizeof(std::uint16_t), 4));
  if (table == nullptr) return false;
  for (std::size_t first = 0; first < total; first += tile_values<T>, table += sizeof(std::uint16_t)) {
    const std::size_t count = std::min(total - first, tile_values<T>);
    const std::size_t tile_bytes = load<std::uint16_t>(table);
    const std::byte* tile = in.take(tile_bytes);
    T* destination = reinterpret_cast<T*>(raw.data()) + first;
    T* values = count % padding_values == 0 ? destination : scratch.padded.as<T>();
    if (tile == nullptr || !decode_tile(ByteReader({tile, tile_bytes}), count, integers, values)) {
      return false;
    }
    if (values != destination) std::memcpy(destination, values, count * sizeof(T));
  }
  const MutableBytes odd_bytes = raw.subspan(total * sizeof(T));
  if (in.rest().size() != odd_bytes.size()) return false;
  std::ranges::copy(in.rest(), odd_bytes.begin());
  return true;
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
