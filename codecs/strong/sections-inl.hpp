// A section of values of one width, encoded and decoded. Included once for each vector unit, by
// strong_codec.cpp.

namespace compmpi::codecs::strong::HWY_NAMESPACE {

// Fills scratch.steps from scratch.rounded, and lists the values that are off the grid. Nothing if there are
// too many.
template <class T>
std::optional<std::uint16_t> quantise(double scale, std::size_t count, Scratch& scratch) {
  const block::HWY_NAMESPACE::Lanes<T> d;
  const hn::RebindToFloat<decltype(d)> as_float;
  const GridOf<T> grid(scale);
  T* HWY_RESTRICT values = scratch.rounded.as<T>();
  T* HWY_RESTRICT steps = scratch.steps.as<T>();
  std::fill_n(values + count, hn::Lanes(d), 0);
  std::size_t exceptions = 0;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto bits = hn::Load(d, values + i);
    const auto step = grid.quantise(bits);
    hn::Store(step, d, steps + i);
    const auto is_number = hn::RebindMask(d, hn::Not(hn::IsNaN(hn::BitCast(as_float, bits))));
    const auto on_grid = hn::And(hn::Eq(grid.dequantise(step), bits), is_number);
    if (HWY_LIKELY(hn::AllTrue(d, on_grid))) continue;
    exceptions = block::HWY_NAMESPACE::set_aside(hn::Not(on_grid), i, steps, scratch.exceptions, exceptions);
    if (exceptions > count / 4) return {};
  }
  return exceptions;
}

template <class T>
class SectionEncoder {
 public:
  // If the tolerance is absolute, `raw` lies in scratch.rounded.
  SectionEncoder(const Encoding& encoding, Bytes raw, const Past& past, Scratch& scratch)
      : encoding_(encoding), raw_(raw), scratch_(scratch) {
    header_.width = sizeof(T);
    if (sizeof(T) > width_of(encoding.element)) header_.skip = find_skip<T>(raw, encoding.layout.stride);
    count_ = (raw.size() - header_.skip) / sizeof(T);
    numbers_ = {raw.data() + header_.skip};
    past_ = past.from(header_.skip);
  }

  // Returns the end of what it wrote, or null if that would not fit. Scribbles a little further.
  std::byte* encode(MutableBytes room) {
    if constexpr (may_be_float<T>) {
      if (encoding_.tolerance.kind == Tolerance::Kind::absolute) take_steps();
    }
    plan();
    for (const std::size_t lag : header_.lags) {
      if (lag == 0) break;
      T* differences = spare();
      differentiate(numbers_, lag, count_, differences);
      numbers_ = array_at(differences);
    }
    Folding<T> folding(header_);
    if (header_.has(SectionHeader::ceiling)) folding.raise_ceiling(numbers_, count_);
    T* residuals = spare();
    fold(header_, folding, numbers_, count_, residuals);
    numbers_ = array_at(residuals);
    std::fill_n(residuals + count_, group_values, 0);
    find_symbols(residuals, round_up(count_, group_values), scratch_.symbols.as<std::uint8_t>());
    return write(folding.ceiling, residuals, room);
  }

 private:
  T* spare() const {
    return (numbers_.bytes == scratch_.first.as() ? scratch_.second : scratch_.first).template as<T>();
  }

  void take_steps() {
    T& after_last = scratch_.rounded.as<T>()[count_];  // bytes of a partial value, which padding overwrites
    const T kept = after_last;
    const std::optional<std::uint16_t> exceptions = quantise<T>(encoding_.tolerance.scale, count_, scratch_);
    after_last = kept;
    if (!exceptions) return;
    header_.flags |= SectionHeader::quantised;
    header_.exceptions = *exceptions;
    numbers_ = {scratch_.steps.as()};
  }

  // Fills in the header's predictors, and takes the past's prediction off the numbers if it is one of them.
  void plan() {
    const T any_bits = bits_of_any(numbers_, count_);
    const Runs runs(count_);
    if (any_bits == 0 || runs.values() == 0) return;
    header_.shift = static_cast<std::uint8_t>(std::countr_zero(any_bits));
    const SectionHeader unplanned = header_;
    const Differences alone = best_differences(runs, numbers_, Folding<T>(header_), encoding_.layout);
    SectionHeader trial = unplanned;
    trial.flags |= SectionHeader::ceiling | (any_bits >> (bits_in<T> - 1) != 0 ? SectionHeader::sign_low : 0);
    const float ceiling_bits = estimate_ceiling(runs, numbers_, Folding<T>(trial));
    header_.lags = alone.lags;
    if (ceiling_bits < alone.bits) header_ = trial;
    if (past_.depth == 0) return;

    trial = unplanned;
    choose_order(runs, numbers_, encoding_.tolerance.scale, past_, trial);
    T* errors = spare();
    extrapolate(trial, encoding_.tolerance.scale, past_, count_, errors);
    subtract_from(numbers_, above_shift<T>(trial), count_, errors);
    const Differences with_past =
        best_differences(runs, array_at(errors), Folding<T>(trial), encoding_.layout);
    if (with_past.bits > std::min(alone.bits, ceiling_bits)) return;
    header_ = trial;
    header_.lags = with_past.lags;
    numbers_ = array_at(errors);
  }

  std::byte* write(T ceiling, const T* residuals, MutableBytes room) {
    const auto* symbols = scratch_.symbols.as<std::uint8_t>();
    const LowBits<T> low_bits(symbols, count_);
    header_.low_bytes = static_cast<std::uint32_t>(low_bits.bytes());
    if (header_.low_bytes + header_.exceptions * (4 + sizeof(T)) >= room.size()) return nullptr;
    std::byte* out = room.data() + sizeof(header_);
    low_bits.write(residuals, out);  // the header is still to be written
    out += header_.low_bytes;
    out = store(out, std::uint64_t{ceiling});
    out = std::copy_n(raw_.begin(), header_.skip, out);
    out = std::ranges::copy(raw_.subspan(header_.skip + count_ * sizeof(T)), out).out;
    for (const std::uint32_t index : std::span(scratch_.exceptions).first(header_.exceptions))
      out = store(store(out, index), Array<T>{raw_.data()}[index]);

    const std::uint8_t stride = encoding_.layout.stride;
    if (sizeof(T) == 1 || header_.order > 0 || header_.lags[0] == stride)
      header_.columns = columns_for<T>(symbols, count_, stride);
    std::byte* const end = room.data() + room.size() + encoder_slack_bytes / 2;  // zstd wants some spare
    // Looking for repeats among the symbols is slow, and only matters where they are much of what is left.
    const auto effort = header_.low_bytes < raw_.size() / 5 ? zstd::Effort::repeats : zstd::Effort::entropy;
    const auto frames = write_symbols(scratch_.symbols.as(), count_, header_.columns, effort,
                                      reinterpret_cast<std::byte*>(spare()), {out, end});
    if (!frames) return nullptr;
    header_.symbol_bytes = static_cast<std::uint32_t>(*frames);
    store(room.data(), header_);
    return out + *frames;
  }

  const Encoding& encoding_;
  Bytes raw_;
  Scratch& scratch_;
  SectionHeader header_;
  std::size_t count_;
  Array<T> numbers_;  // at whatever stage they have reached
  Past past_;
};

template <class T>
bool restore_floats(const SectionHeader& header, double scale, const std::byte* exceptions, std::size_t count,
                    T* numbers) {
  if constexpr (may_be_float<T>) {
    if (header.has(SectionHeader::quantised)) GridOf<T>(scale).dequantise(numbers, count);
  }
  for (std::size_t i = 0; i < header.exceptions; ++i, exceptions += 4 + sizeof(T)) {
    const auto index = load<std::uint32_t>(exceptions);
    if (index >= count) return false;
    numbers[index] = load<T>(exceptions + 4);
  }
  return true;
}

template <class T>
bool decode_section(const SectionHeader& header, double scale, const Past& past, ByteReader& in,
                    Scratch& scratch, MutableBytes raw) {
  if (header.skip > raw.size() || header.order > past.depth || header.shift >= bits_in<T> ||
      header.columns == 0)
    return false;
  const std::size_t count = (raw.size() - header.skip) / sizeof(T);
  const MutableBytes tail = raw.subspan(header.skip + count * sizeof(T));
  const std::byte* lows = in.take(header.low_bytes);
  const std::byte* ceiling = in.take(sizeof(std::uint64_t));
  const std::byte* edges = in.take(header.skip + tail.size());
  const std::byte* exceptions = in.take(header.exceptions * (4 + sizeof(T)));
  const std::byte* frames = in.take(header.symbol_bytes);
  if (lows == nullptr || ceiling == nullptr || edges == nullptr || exceptions == nullptr ||
      frames == nullptr ||
      header.symbol_bytes < 8 ||  // with the ceiling, as much as is read past the low bits
      !read_symbols({frames, header.symbol_bytes}, count, header.columns, scratch.second.as(),
                    scratch.symbols.as())) {
    return false;
  }
  std::fill_n(scratch.symbols.as() + count, group_values, std::byte{0});
  const LowBits<T> low_bits(scratch.symbols.as<std::uint8_t>(), count);
  if (low_bits.bytes() != header.low_bytes) return false;
  T* numbers = scratch.first.as<T>();
  low_bits.read(lows, numbers);
  Folding<T> folding(header);
  folding.ceiling = load<T>(ceiling);
  unfold(header, folding, count, numbers);
  for (const std::size_t lag : header.lags) {
    if (lag == 0) break;
    integrate(lag, count, numbers);
  }
  if (header.order > 0) {
    extrapolate(header, scale, past.from(header.skip), count, scratch.second.as<T>());
    add_prediction(scratch.second.as<T>(), above_shift<T>(header), count, numbers);
  }
  if (!restore_floats(header, scale, exceptions, count, numbers)) return false;
  std::copy_n(edges, header.skip, raw.data());
  std::memcpy(raw.data() + header.skip, numbers, count * sizeof(T));
  std::copy_n(edges + header.skip, tail.size(), tail.data());
  return true;
}

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE
