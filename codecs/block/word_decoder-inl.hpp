// Streams of 32-bit words, back from their bit planes. Included once for each vector unit, by
// block_codec.cpp.

namespace compmpi::codecs::block::HWY_NAMESPACE {

struct Unzigzag {
  HWY_INLINE void operator()(BlockVectors& v) const {
    COMPMPI_UNROLL for (auto& vector : v) {
      vector = hn::Xor(hn::ShiftRight<1>(vector),
                       hn::Sub(hn::Zero(Words()), hn::And(vector, hn::Set(Words(), 1))));
    }
  }
};

// A smooth field has lag 1, and is summed up as it is unpacked; the divider dequantises it meanwhile.
template <bool Quantised>
struct RunningSum {
  WordVector before;
  int shift;
  Grid<float> grid;

  HWY_INLINE void operator()(BlockVectors& v) {
    const Words d;
    Unzigzag()(v);
    auto in_block = hn::Zero(d);
    COMPMPI_UNROLL for (auto& vector : v) {
      vector = hn::Add(vector, hn::ShiftLeftLanes<1>(d, vector));
      vector = hn::Add(hn::Add(vector, hn::ShiftLeftLanes<2>(d, vector)), in_block);
      in_block = hn::Broadcast<3>(vector);
    }
    const auto start = hn::Add(before, previous_parts(d, in_block, hn::Zero(d)));
    before = last_part(d, hn::Add(start, in_block));
    COMPMPI_UNROLL for (auto& vector : v) {
      vector = hn::Add(vector, start);
      if (!Quantised || shift != 0) vector = hn::ShiftLeftSame(vector, shift);
      if constexpr (Quantised) vector = grid.dequantise(vector);
    }
  }

  template <class D>
  static HWY_INLINE hn::Vec<D> last_part(D d, hn::Vec<D> sums) {
    if constexpr (hn::MaxLanes(D()) == 4) {
      return sums;
    } else {
      return hn::ConcatUpperUpper(d, sums, sums);
    }
  }
};

// Undoes predict(). A running sum at any lag needs no shuffles: a number is the one 8 lags back plus the last
// 8 residuals, and 8 lags are a whole number of vectors.
template <bool SignLow>
void restore(const StreamHeader& header, const std::byte* anchors, std::uint32_t* HWY_RESTRICT residuals,
             std::size_t count, std::uint32_t* HWY_RESTRICT words) {
  const Words d;
  constexpr std::size_t step = lanes<std::uint32_t>;
  const Ordering<SignLow> order{header.shift};
  if (header.predictor == Predictor::ceiling) {
    const auto ceiling = hn::Set(d, load<std::uint32_t>(anchors));
    for (std::size_t i = 0; i < count; i += step)
      hn::StoreU(order.word_of(hn::Sub(ceiling, hn::Load(d, residuals + i))), d, words + i);
    return;
  }
  const std::size_t lag = header.lag;
  for (std::size_t i = 0; i < lag; ++i) residuals[i] += load<std::uint32_t>(anchors + 4 * i);
  COMPMPI_UNROLL for (std::size_t end = count; end > 0; end -= step) {
    std::uint32_t* at = residuals + end - step;
    const auto recent = hn::Add(hn::Load(d, at), hn::LoadU(d, at - lag));
    hn::Store(hn::Add(recent, hn::Add(hn::LoadU(d, at - 2 * lag), hn::LoadU(d, at - 3 * lag))), d, at);
  }
  for (std::size_t column = 0; column < 8 * lag; column += step) {
    auto number = hn::Zero(d);
    for (std::size_t i = column; i < count; i += 8 * lag) {
      number = hn::Add(number, hn::Add(hn::Load(d, residuals + i), hn::LoadU(d, residuals + i - 4 * lag)));
      hn::StoreU(order.word_of(number), d, words + i);
    }
  }
}

inline void expand(const StreamHeader& header, const std::byte* anchors, const std::uint8_t* widths,
                   const std::uint32_t* planes, std::size_t count, Scratch& scratch, const Grid<float>* grid,
                   std::uint32_t* words) {
  const std::size_t blocks = divide_up(count, block_values);
  const bool differences = header.predictor == Predictor::earlier;
  if (differences && header.lag == 1 && header.sign_low == 0) {
    const auto first = hn::Set(Words(), load<std::uint32_t>(anchors));
    if (grid != nullptr)
      return unpack_blocks(widths, planes, blocks, words, RunningSum<true>{first, header.shift, *grid});
    return unpack_blocks(widths, planes, blocks, words,
                         RunningSum<false>{first, header.shift, Grid<float>(1)});
  }
  std::uint32_t* residuals = scratch.residuals();
  if (differences) {
    unpack_blocks(widths, planes, blocks, residuals, Unzigzag());
  } else {
    unpack_blocks(widths, planes, blocks, residuals, Unchanged());
  }
  (header.sign_low != 0 ? restore<true> : restore<false>)(header, anchors, residuals,
                                                          round_up(count, max_lag), words);
  if (grid != nullptr) grid->dequantise(words, count);
}

// `words` has room up to a multiple of padding_values. Memory is readable as far as `readable_end`.
// With a `grid`, the words are steps on it, and floats are written in their place.
inline bool decode_words(ByteReader& in, const std::byte* readable_end, std::size_t count, Scratch& scratch,
                         const Grid<float>* grid, std::uint32_t* words) {
  StreamHeader header;
  if (!in.read(header) || !header.is_valid()) return false;
  if (header.predictor == Predictor::zero) {
    std::memset(words, 0, count * 4);
    return true;
  }
  if (header.predictor == Predictor::verbatim) {
    const std::byte* from = in.take(count * 4);
    if (from == nullptr) return false;
    std::memcpy(words, from, count * 4);
    if (grid != nullptr) grid->dequantise(words, count);
    return true;
  }
  const bool differences = header.predictor == Predictor::earlier;
  const std::size_t width_bytes = round_up(divide_up(count, block_values), 4);
  const std::byte* anchors = in.take(differences ? header.lag * 4 : 4);
  const auto* widths = reinterpret_cast<const std::uint8_t*>(in.take(width_bytes));
  if (anchors == nullptr || widths == nullptr) return false;
  unsigned plane_count = 0;
  std::uint8_t widest = 0;
  for (std::size_t i = 0; i < width_bytes; ++i) {
    plane_count += widths[i];
    widest = std::max(widest, widths[i]);
  }
  const std::size_t plane_bytes = std::size_t{4} * plane_count;
  const std::byte* planes = in.take(plane_bytes);
  if (planes == nullptr || widest > 32) return false;
  if (readable_end - (planes + plane_bytes) < 128) {
    planes = static_cast<const std::byte*>(std::memcpy(scratch.planes.bytes.data(), planes, plane_bytes));
  }
  expand(header, anchors, widths, reinterpret_cast<const std::uint32_t*>(planes), count, scratch, grid,
         words);
  return true;
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
