// Symbols say roughly how large residuals are, and are entropy-coded. Included once for each vector unit, by
// strong_codec.cpp.

namespace compmpi::codecs::strong::HWY_NAMESPACE {

// The word that a value of this type is worked on in.
template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

// A symbol is the residual as a tiny float, so it is cut from a real one, which vectorises. That must be
// exact.
template <class T>
HWY_INLINE WordOf<T> symbol_of(T residual) {
  using Word = WordOf<T>;
  using Signed = std::make_signed_t<Word>;
  using Float = FloatOf<Word>;
  constexpr unsigned fraction = std::numeric_limits<Float>::digits - 1;
  constexpr Word dropped = bits_in<Word> - fraction;
  constexpr Word bias = std::numeric_limits<Float>::max_exponent - 1;
  constexpr Float whole = Word{1} << fraction;
  const Word drop = Word{residual} >> fraction != 0 ? dropped : 0;
  const Word kept = Word{residual} >> drop;
  const Word bits = std::bit_cast<Word>(std::bit_cast<Float>(kept | std::bit_cast<Word>(whole)) - whole);
  const Word symbol =
      (bits >> (fraction - kept_bits<T>)) + ((drop - (bias + kept_bits<T> - 1)) << kept_bits<T>);
  return static_cast<Signed>(kept) < (1 << kept_bits<T>) ? kept : symbol;
}

template <class T>
void find_symbols(const T* HWY_RESTRICT residuals, std::size_t count, std::uint8_t* HWY_RESTRICT symbols) {
  for (std::size_t i = 0; i < count; ++i)
    symbols[i] = static_cast<std::uint8_t>(sizeof(T) == 1 ? residuals[i] : symbol_of(residuals[i]));
}

// A record's fields get a code each if their sizes differ, and there are enough records to pay for the codes.
template <class T>
std::uint8_t columns_for(const std::uint8_t* symbols, std::size_t count, std::uint8_t stride) {
  constexpr std::size_t least_records = 256;
  constexpr std::size_t sampled = 64;
  const std::size_t records = count / stride;
  if (stride == 1 || records < least_records) return 1;
  std::size_t smallest = SIZE_MAX;
  std::size_t largest = 0;
  for (std::size_t column = 0; column < stride; ++column) {
    std::size_t sum = 0;
    for (std::size_t i = 0; i < sampled; ++i)
      sum += symbols[(2 * i + 1) * records / (2 * sampled) * stride + column];
    smallest = std::min(smallest, sum);
    largest = std::max(largest, sum);
  }
  constexpr std::size_t far_apart = sizeof(T) == 1 ? 4 : std::size_t{sizeof(T)} << kept_bits<T>;
  return largest - smallest > far_apart * sampled ? stride : 1;
}

// A zstd frame for each column. Returns their size, or nothing if they do not fit.
inline std::optional<std::size_t> write_symbols(const std::byte* HWY_RESTRICT symbols, std::size_t count,
                                                std::size_t columns, zstd::Effort effort,
                                                std::byte* HWY_RESTRICT spare, MutableBytes room) {
  if (columns == 1) return zstd::compress(effort, {symbols, count}, room);
  std::size_t written = 0;
  for (std::size_t column = 0; column < columns; ++column) {
    std::size_t rows = 0;
    COMPMPI_UNROLL for (std::size_t i = column; i < count; i += columns) spare[rows++] = symbols[i];
    const auto frame = zstd::compress(effort, {spare, rows}, room.subspan(written));
    if (!frame) return {};
    written += *frame;
  }
  return written;
}

inline bool read_symbols(Bytes frames, std::size_t count, std::size_t columns, std::byte* HWY_RESTRICT spare,
                         std::byte* HWY_RESTRICT symbols) {
  if (!zstd::decompress(frames, {columns == 1 ? symbols : spare, count})) return false;
  for (std::size_t column = 0; columns > 1 && column < columns; ++column) {
    COMPMPI_UNROLL for (std::size_t i = column; i < count; i += columns) symbols[i] = *spare++;
  }
  return true;
}

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE
