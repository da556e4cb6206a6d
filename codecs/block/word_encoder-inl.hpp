// Streams of 32-bit words: choosing a predictor, and packing what it leaves.
// Included once for each vector unit, by block_codec.cpp.

namespace compmpi::codecs::block::HWY_NAMESPACE {

HWY_INLINE WordVector zigzag(WordVector step) { return hn::Xor(hn::Add(step, step), sign_of(step)); }

// Maps words to numbers that are close together when the values are, and back.
template <bool SignLow>
struct Ordering {
  int shift;

  HWY_INLINE WordVector load(const std::uint32_t* from) const {
    const auto word = hn::LoadU(Words(), from);
    if constexpr (SignLow)
      return hn::Or(hn::ShiftRightSame(hn::Add(word, word), shift), hn::ShiftRight<31>(word));
    return hn::BitCast(Words(), hn::ShiftRightSame(as_signed(word), shift));
  }

  HWY_INLINE WordVector word_of(WordVector number) const {
    if constexpr (SignLow)
      return hn::Or(hn::ShiftLeftSame(hn::ShiftRight<1>(number), shift), hn::ShiftLeft<31>(number));
    return hn::ShiftLeftSame(number, shift);
  }

  HWY_INLINE WordVector difference(const std::uint32_t* word, const std::uint32_t* earlier) const {
    return zigzag(hn::Sub(load(word), load(earlier)));
  }

  HWY_INLINE WordVector ceiling(const std::uint32_t* words, std::size_t count) const {
    auto largest = hn::Zero(Words());
    COMPMPI_UNROLL for (std::size_t i = 0; i < count; i += lanes<std::uint32_t>) largest =
        hn::Max(largest, load(words + i));
    return hn::MaxOfLanes(Words(), largest);
  }
};

struct WordStream {
  const std::uint32_t* words;  // zeros follow, up to a multiple of padding_values
  std::size_t count;
  std::uint32_t any_bits;  // all the words ORed together
};

// Picks a stream's predictor from a few of its blocks, and keeps it for the next tiles.
class Planner {
 public:
  StreamHeader plan(const WordStream& stream) {
    const int shift = std::countr_zero(stream.any_bits);
    if (stream.count >= 2 * block_values && tiles_left_-- == 0) {
      choice_ = choose(stream, shift);
      tiles_left_ = tiles_per_plan - 1;
    }
    choice_.shift = static_cast<std::uint8_t>(shift);
    return choice_;
  }

 private:
  static constexpr int tiles_per_plan = 12;
  static constexpr std::size_t sampled_blocks = 6;

  // The summed widths of the sampled blocks. The first block has no past and is left out.
  template <bool SignLow>
  static unsigned sampled_bits(const WordStream& stream, int shift, std::size_t lag) {
    const Ordering<SignLow> order{shift};
    const auto ceiling =
        lag == 0 ? order.ceiling(stream.words, round_up(stream.count, max_lag)) : hn::Zero(Words());
    const std::size_t later_blocks = stream.count / block_values - 1;
    unsigned bits = 0;
    for (std::size_t sample = 0; sample < sampled_blocks; ++sample) {
      const std::uint32_t* block = stream.words + (1 + sample * later_blocks / sampled_blocks) * block_values;
      auto any = hn::Zero(Words());
      COMPMPI_UNROLL for (std::size_t i = 0; i < block_values; i += lanes<std::uint32_t>) {
        any = hn::Or(any, lag == 0 ? hn::Sub(ceiling, order.load(block + i))
                                   : order.difference(block + i, block + i - lag));
      }
      bits += width_of_bits(hn::GetLane(hn::MaxOfLanes(Words(), any)));
    }
    return bits;
  }

  static StreamHeader choose(const WordStream& stream, int shift) {
    // Lags are compared with the sign moved away, which is never far wrong.
    StreamHeader best{Predictor::earlier, 1, 0, 1};
    unsigned fewest = sampled_bits<true>(stream, shift, 1);
    const auto consider = [&](unsigned bits, StreamHeader candidate) {
      if (bits < fewest) best = candidate;
      fewest = std::min(fewest, bits);
    };
    for (std::uint8_t lag = 2; lag <= max_lag; ++lag) {
      consider(sampled_bits<true>(stream, shift, lag) + 1, {Predictor::earlier, lag, 0, 1});
    }
    consider(sampled_bits<false>(stream, shift, best.lag), {Predictor::earlier, best.lag, 0, 0});
    consider(sampled_bits<true>(stream, shift, 0), {Predictor::ceiling, 1, 0, 1});
    consider(sampled_bits<false>(stream, shift, 0), {Predictor::ceiling, 1, 0, 0});
    consider(sampled_blocks * 32 - 3, {Predictor::verbatim, 1, 0, 0});
    return best;
  }

  StreamHeader choice_;
  int tiles_left_ = 0;
};

// Fills `residuals`, and writes the numbers that the decoder starts from.
template <bool SignLow>
std::byte* predict(const WordStream& stream, const StreamHeader& header,
                   std::uint32_t* HWY_RESTRICT residuals, std::byte* out) {
  const Words d;
  const Ordering<SignLow> order{header.shift};
  const std::uint32_t* words = stream.words;
  const std::size_t count = round_up(stream.count, max_lag);
  if (header.predictor == Predictor::ceiling) {
    const auto ceiling = order.ceiling(words, count);
    COMPMPI_UNROLL for (std::size_t i = 0; i < count; i += lanes<std::uint32_t>) {
      hn::Store(hn::Sub(ceiling, order.load(words + i)), d, residuals + i);
    }
    return store(out, hn::GetLane(ceiling));
  }
  const std::size_t lag = header.lag;
  std::array<std::uint32_t, max_lag> past;  // the first words predict themselves
  std::array<std::uint32_t, max_lag> anchors;
  for (std::size_t i = 0; i < max_lag; ++i)
    past[i] = compmpi::load<std::uint32_t>(words + (i < lag ? i : i - lag));
  for (std::size_t i = 0; i < max_lag; i += lanes<std::uint32_t>) {
    hn::Store(order.difference(words + i, past.data() + i), d, residuals + i);
    hn::StoreU(order.load(words + i), d, anchors.data() + i);
  }
  COMPMPI_UNROLL for (std::size_t i = max_lag; i < count; i += lanes<std::uint32_t>) {
    hn::Store(order.difference(words + i, words + i - lag), d, residuals + i);
  }
  store(out, anchors);
  return out + lag * sizeof(std::uint32_t);
}

// What predict() does at lag 1, for words that are being packed: a smooth field needs no pass of its own.
struct Differences {
  WordVector last;  // of the blocks before

  HWY_INLINE void operator()(BlockVectors& v) {
    auto before = previous_parts(Words(), v[7], last);
    last = v[7];
    COMPMPI_UNROLL for (auto& vector : v) {
      const auto earlier = hn::CombineShiftRightLanes<3>(Words(), vector, before);
      before = vector;
      vector = zigzag(hn::Sub(vector, earlier));
    }
  }
};

template <class Start>
std::byte* pack(const std::uint32_t* words, std::size_t count, const Scratch& scratch, std::byte* out,
                Start start) {
  const std::size_t blocks = divide_up(count, block_values);
  std::byte* planes = out + round_up(blocks, 4);
  store(planes - 4, std::uint32_t{0});
  return reinterpret_cast<std::byte*>(pack_blocks(words, blocks, reinterpret_cast<std::uint8_t*>(out),
                                                  reinterpret_cast<std::uint32_t*>(planes), scratch.upcoming,
                                                  start));
}

inline std::byte* encode_words(const WordStream& stream, Planner& planner, Scratch& scratch, std::byte* out) {
  if (stream.any_bits == 0) return store(out, StreamHeader{Predictor::zero});
  const StreamHeader header = planner.plan(stream);
  out = store(out, header);
  if (header.predictor == Predictor::verbatim) return append_padded(out, stream.words, stream.count * 4);
  if (header == StreamHeader{Predictor::earlier, 1, 0, 0} && stream.count % padding_values == 0) {
    const auto first = load<std::uint32_t>(stream.words);
    return pack(stream.words, stream.count, scratch, store(out, first), Differences{hn::Set(Words(), first)});
  }
  std::uint32_t* residuals = scratch.residuals();
  out = header.sign_low != 0 ? predict<true>(stream, header, residuals, out)
                             : predict<false>(stream, header, residuals, out);
  pad_with_zeros(residuals, stream.count);
  return pack(residuals, stream.count, scratch, out, Unchanged());
}

}  // namespace compmpi::codecs::block::HWY_NAMESPACE
