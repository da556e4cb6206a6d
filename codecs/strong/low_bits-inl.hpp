// The bits of residuals that their symbols leave open. They are random, and are copied. Values are dealt to
// the lanes of a 32-byte group, each lane packs its own bits into words, and the words lie in the order in
// which the decoder needs them. Included once for each vector unit, by strong_codec.cpp.

namespace compmpi::codecs::strong::HWY_NAMESPACE {

// Arrays of residuals and symbols are followed by zeros up to a multiple of this.
constexpr std::size_t group_values = 32;

template <class T>
class LowBits {
  using Word = WordOf<T>;
  using D = block::HWY_NAMESPACE::Lanes<Word>;
  using Vector = hn::Vec<D>;
  using Part = hn::FixedTag<Word, 16 / sizeof(Word)>;

  static constexpr std::size_t lanes = hn::MaxLanes(D());
  static constexpr std::size_t part_lanes = hn::MaxLanes(Part());
  static constexpr std::size_t group_lanes = 32 / sizeof(Word);
  static constexpr std::size_t vectors = group_lanes / lanes;
  static constexpr Word word_bits = bits_in<Word>;

 public:
  LowBits(const std::uint8_t* symbols, std::size_t count)
      : symbols_(symbols), count_(round_up(count, group_lanes)) {
    if (sizeof(T) == 1) return;
    // A lane's lengths are at most 62, so four of them fit a byte.
    std::array<std::uint32_t, group_values> sums{};
    for (std::size_t start = 0; start < count; start += 4 * group_values) {
      std::array<std::uint8_t, group_values> few{};
      for (std::size_t at = start; at < std::min(start + 4 * group_values, count); at += group_values) {
        COMPMPI_VECTORISE for (std::size_t i = 0; i < group_values; ++i) few[i] +=
            std::max<std::uint8_t>(symbols[at + i] >> kept_bits<T>, 1) - 1;
      }
      COMPMPI_VECTORISE for (std::size_t i = 0; i < group_values; ++i) sums[i] += few[i];
    }
    for (std::size_t i = 0; i < group_values; ++i) lane_bits_[i % group_lanes] += sums[i];
  }

  std::size_t bytes() const {
    std::size_t words = 0;
    for (const Word bits : lane_bits_) words += divide_up(bits, word_bits);
    return words * sizeof(Word);
  }

  // Does what read() does, backwards. Scribbles on the 16 bytes before `start`.
  HWY_NOINLINE void write(const T* HWY_RESTRICT residuals, std::byte* HWY_RESTRICT start) const {
    const D d;
    const LowBits self = *this;  // in registers, whatever is stored
    std::byte* out = start + bytes();
    Vector held[vectors];   // NOLINT(modernize-avoid-c-arrays): std::array drops vector attributes
    Vector spare[vectors];  // NOLINT(modernize-avoid-c-arrays)
    for (std::size_t v = 0; v < vectors; ++v) {
      held[v] = hn::Zero(d);
      spare[v] = within_word(hn::Sub(hn::Zero(d), hn::LoadU(d, lane_bits_.data() + v * lanes)));
    }
    for (std::size_t group = sizeof(T) > 1 ? self.count_ : 0; group > 0; group -= group_lanes) {
      COMPMPI_UNROLL for (std::size_t done = 0; done < vectors; ++done) {
        const std::size_t v = vectors - 1 - done;
        const std::size_t i = group - group_lanes + v * lanes;
        const Vector length = length_of(self.symbols_at(i));
        const Vector bits = hn::And(widened(residuals + i), mask_of(length));
        const Vector before = hn::Add(spare[v], length);
        const auto refilled =
            hn::RebindMask(d, hn::Gt(as_signed(before), as_signed(hn::Set(d, word_bits - 1))));
        spare[v] = within_word(before);
        const Vector words = hn::Or(held[v] << within_word(hn::Sub(length, spare[v])), bits >> spare[v]);
        held[v] = hn::And(hn::Or(held[v] << length, bits), mask_of(spare[v]));
        out = prepend(words, lanes_in(refilled), out);
      }
    }
  }

  // Reads up to 16 bytes past the bits.
  HWY_NOINLINE void read(const std::byte* HWY_RESTRICT in, T* HWY_RESTRICT residuals) const {
    const D d;
    const LowBits self = *this;
    Vector held[vectors];   // NOLINT(modernize-avoid-c-arrays): bits that have been read and not used
    Vector spare[vectors];  // NOLINT(modernize-avoid-c-arrays): how many
    for (std::size_t v = 0; v < vectors; ++v) held[v] = spare[v] = hn::Zero(d);
    for (std::size_t group = 0; group < self.count_; group += group_lanes) {
      COMPMPI_UNROLL for (std::size_t v = 0; v < vectors; ++v) {
        const std::size_t i = group + v * lanes;
        const Vector symbol = self.symbols_at(i);
        const Vector length = length_of(symbol);
        const auto refill = hn::RebindMask(d, hn::Gt(as_signed(length), as_signed(spare[v])));
        const Vector words = take(lanes_in(refill), in);
        const Vector bits = hn::And(hn::Or(held[v], words << spare[v]), mask_of(length));
        held[v] = hn::Or(held[v] >> length, words >> within_word(hn::Sub(length, spare[v])));
        spare[v] = within_word(hn::Sub(spare[v], length));
        store_narrowed(hn::Or(hn::Sub(symbol, hn::ShiftLeft<kept_bits<T>>(length)) << length, bits),
                       residuals + i);
      }
    }
  }

 private:
  using Shuffle = std::array<std::uint8_t, 16>;

  // For each set of a part's lanes: the bytes that spread packed words to them, or pack theirs at the part's
  // end.
  template <bool Spread>
  static constexpr auto shuffles = [] {
    std::array<Shuffle, 1U << part_lanes> table{};
    for (unsigned set = 0; set < table.size(); ++set) {
      table[set].fill(0x80);
      std::size_t packed = Spread ? 0 : 16 - std::popcount(set) * sizeof(Word);
      for (std::size_t byte = 0; byte < 16; ++byte) {
        if ((set >> byte / sizeof(Word) & 1) == 0) continue;
        table[set][Spread ? byte : packed] = static_cast<std::uint8_t>(Spread ? packed : byte);
        ++packed;
      }
    }
    return table;
  }();

  template <bool Spread>
  static HWY_INLINE hn::Vec<Part> shuffled(hn::Vec<Part> words, unsigned set) {
    const hn::Repartition<std::uint8_t, Part> bytes;
    return hn::BitCast(Part(), hn::TableLookupBytesOr0(hn::BitCast(bytes, words),
                                                       hn::LoadU(bytes, shuffles<Spread>[set].data())));
  }

  static HWY_INLINE Vector take(unsigned set, const std::byte* HWY_RESTRICT& in) {
    const auto part = [&](unsigned wanted) HWY_ATTR {
      const auto words = shuffled<true>(hn::LoadU(Part(), reinterpret_cast<const Word*>(in)), wanted);
      in += std::popcount(wanted) * sizeof(Word);
      return words;
    };
    const auto lower = part(set % (1U << part_lanes));
    if constexpr (lanes == part_lanes) {
      return lower;
    } else {
      return hn::Combine(D(), part(set >> part_lanes), lower);
    }
  }

  static HWY_INLINE std::byte* prepend(Vector words, unsigned set, std::byte* out) {
    const auto part = [&](hn::Vec<Part> some, unsigned wanted) HWY_ATTR {
      hn::StoreU(shuffled<false>(some, wanted), Part(), reinterpret_cast<Word*>(out - 16));
      out -= std::popcount(wanted) * sizeof(Word);
    };
    if constexpr (lanes == part_lanes) {
      part(words, set);
    } else {
      part(hn::UpperHalf(Part(), words), set >> part_lanes);
      part(hn::LowerHalf(words), set % (1U << part_lanes));
    }
    return out;
  }

  static HWY_INLINE unsigned lanes_in(hn::Mask<D> mask) {
    std::array<std::uint8_t, 8> set{};
    hn::StoreMaskBits(D(), mask, set.data());
    return set[0];
  }

  template <class Narrow>
  static HWY_INLINE Vector widened(const Narrow* from) {
    const auto loaded = hn::LoadU(hn::Rebind<Narrow, D>(), from);
    if constexpr (sizeof(Narrow) == sizeof(Word)) {
      return loaded;
    } else if constexpr (sizeof(Word) == 4) {
      return hn::PromoteTo(D(), loaded);
    } else {
      return hn::PromoteTo(D(), hn::PromoteTo(hn::Rebind<std::uint32_t, D>(), loaded));
    }
  }

  static HWY_INLINE void store_narrowed(Vector values, T* to) {
    const hn::Rebind<T, D> narrow;
    if constexpr (sizeof(T) == sizeof(Word)) {
      hn::StoreU(values, narrow, to);
    } else {
      hn::StoreU(hn::TruncateTo(narrow, values), narrow, to);
    }
  }

  HWY_INLINE Vector symbols_at(std::size_t index) const { return widened(symbols_ + index); }
  static HWY_INLINE Vector within_word(Vector bits) { return hn::And(bits, hn::Set(D(), word_bits - 1)); }
  static HWY_INLINE Vector mask_of(Vector length) {
    return hn::Sub(hn::Set(D(), 1) << length, hn::Set(D(), 1));
  }
  static HWY_INLINE Vector length_of(Vector symbol) {
    const hn::Repartition<std::uint16_t, D> halves;
    return hn::BitCast(D(), hn::SaturatedSub(hn::BitCast(halves, hn::ShiftRight<kept_bits<T>>(symbol)),
                                             hn::BitCast(halves, hn::Set(D(), 1))));
  }

  const std::uint8_t* symbols_;
  std::size_t count_;
  std::array<Word, group_lanes> lane_bits_{};
};

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE
