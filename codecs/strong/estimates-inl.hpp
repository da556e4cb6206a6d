// What a predictor would leave to be coded, judged by a few runs of values. Included once for each vector
// unit, by strong_codec.cpp.

namespace compmpi::codecs::strong::HWY_NAMESPACE {

constexpr std::size_t run_values = 16;

template <class T>
using Run = std::array<T, run_values>;

// Where runs start, spread over [first, count). Unevenly, so as not to keep step with rows.
class Runs {
 public:
  Runs(std::size_t first, std::size_t count, std::size_t most) {
    if (count < first + run_values) return;
    const std::size_t starts = count - first - run_values + 1;
    size_ = std::min({most, starts_.size(), divide_up(starts, run_values)});
    for (std::size_t i = 0; i < size_; ++i) {
      const std::size_t jitter = (i + 1) * 40503 % 65536;
      starts_[i] = static_cast<std::uint32_t>(first + (i * 65536 + jitter) * (starts / size_) / 65536);
    }
  }

  // As many as a section can afford for each predictor.
  explicit Runs(std::size_t count) : Runs(0, count, std::clamp<std::size_t>(count / 512, 6, 24)) {}

  const std::uint32_t* begin() const { return starts_.data(); }
  const std::uint32_t* end() const { return begin() + size_; }
  std::size_t values() const { return size_ * run_values; }

 private:
  std::array<std::uint32_t, 128> starts_;
  std::size_t size_ = 0;
};

// One more than the residual's width in bits, or 0. It is read off a float's exponent, which vectorises.
template <class T>
HWY_INLINE WordOf<T> size_of(T residual) {
  const WordOf<T> unless_zero = WordOf<T>{0} - (residual != 0);
  if constexpr (sizeof(T) == 8) {
    const auto as_double = [](std::uint64_t half, double unit) HWY_ATTR {
      const double whole = 0x1p52 * unit;
      return std::bit_cast<double>(half | std::bit_cast<std::uint64_t>(whole)) - whole;
    };
    const double value = as_double(residual >> 32, 0x1p32) + as_double(residual & UINT32_MAX, 1);
    return ((std::bit_cast<std::uint64_t>(value) >> 52) - 1021) & unless_zero;
  } else {
    const auto half = static_cast<float>(static_cast<std::int32_t>(residual >> 1)) + 0.5F;
    return ((std::bit_cast<std::uint32_t>(half) >> 23) - 124) & unless_zero;
  }
}

// Calls fill(start, run) for the residuals of each run. Returns roughly the bits that a value will take.
template <class T, class Fill>
HWY_INLINE float estimate(const Runs& runs, Fill fill) {
  Run<WordOf<T>> sums{};
  for (const std::size_t start : runs) {
    Run<T> run;
    fill(start, run);
    COMPMPI_VECTORISE for (std::size_t i = 0; i < run_values; ++i) sums[i] += size_of<T>(run[i]);
  }
  return static_cast<float>(std::accumulate(sums.begin(), sums.end(), WordOf<T>{0})) /
         static_cast<float>(runs.values());
}

template <class T>
float estimate_differences(const Runs& runs, Array<T> numbers, const Folding<T>& folding, const Lags& lags) {
  const auto taken = static_cast<unsigned>(std::ranges::find(lags, 0) - lags.begin());
  return estimate<T>(runs, [&](std::size_t start, Run<T>& run) HWY_ATTR {
    run = {};
    for (unsigned corner = 0; corner < 1U << taken; ++corner) {
      std::size_t back = 0;
      for (unsigned i = 0; i < taken; ++i) back += (corner >> i & 1) * lags[i];
      if (back > start) continue;
      const Array<T> term = numbers.from(start - back);
      const T negated = 0 - std::popcount(corner) % 2;
      COMPMPI_VECTORISE for (std::size_t i = 0; i < run_values; ++i) run[i] += (term[i] ^ negated) - negated;
    }
    COMPMPI_VECTORISE for (T& residual : run) residual = folding.near_zero(residual);
  });
}

template <class T>
float estimate_ceiling(const Runs& runs, Array<T> numbers, Folding<T> folding) {
  Run<T> highest{};
  for (const std::size_t start : runs) {
    COMPMPI_VECTORISE for (std::size_t i = 0; i < run_values; ++i) highest[i] =
        std::max(highest[i], folding.rank(numbers[start + i]));
  }
  folding.ceiling = std::ranges::max(highest);
  return estimate<T>(runs, [&](std::size_t start, Run<T>& run) HWY_ATTR {
    COMPMPI_VECTORISE for (std::size_t i = 0; i < run_values; ++i) run[i] =
        folding.near_ceiling(numbers[start + i]);
  });
}

struct Differences {
  Lags lags;
  float bits;
};

// Takes a further difference for as long as that helps: of a higher order along the records, or across rows
// and planes.
template <class T>
Differences best_differences(const Runs& runs, Array<T> numbers, const Folding<T>& folding,
                             const Layout& layout) {
  Differences best{{}, estimate_differences(runs, numbers, folding, {})};
  const auto improves = [&](const Lags& lags) HWY_ATTR {
    constexpr float cost_of_a_pass = 0.05F;
    const float bits = estimate_differences(runs, numbers, folding, lags) + cost_of_a_pass;
    if (bits >= best.bits) return false;
    best = {lags, bits};
    return true;
  };
  const std::uint32_t stride = layout.stride;
  if (improves({stride}) && improves({stride, stride})) improves({stride, stride, stride});
  if (layout.row == 0) return best;
  improves({layout.row});
  if (!improves({stride, layout.row})) return best;
  if (layout.plane != 0) improves({stride, layout.row, layout.plane});
  improves({stride, stride, layout.row});
  return best;
}

// Sets the order of extrapolation, and its arithmetic.
template <class T>
void choose_order(const Runs& runs, Array<T> numbers, double scale, const Past& past, SectionHeader& header) {
  const Folding<T> folding(header);
  float fewest = HUGE_VALF;
  const auto consider = [&](const SectionHeader& trial) HWY_ATTR {
    const float bits = estimate<T>(runs, [&](std::size_t start, Run<T>& run) HWY_ATTR {
      extrapolate(trial, scale, past.from(start * sizeof(T)), run_values, run.data());
      subtract_from(numbers.from(start), above_shift<T>(trial), run_values, run.data());
      COMPMPI_VECTORISE for (T& residual : run) residual = folding.near_zero(residual);
    });
    if (bits < fewest) header = trial;
    fewest = std::min(fewest, bits);
  };
  SectionHeader trial = header;
  for (trial.order = 1; trial.order <= static_cast<std::uint8_t>(past.depth); ++trial.order) consider(trial);
  if (!may_be_float<T> || header.order == 1 || header.has(SectionHeader::quantised)) return;
  trial = header;
  trial.flags |= SectionHeader::floats;
  consider(trial);
}

// Quicker than estimate_differences(). The runs start at `lag` or later.
template <class T>
HWY_INLINE float estimate_lag(const Runs& runs, Array<T> numbers, std::size_t lag) {
  return estimate<T>(runs, [&](std::size_t start, Run<T>& run) HWY_ATTR {
    const Array<T> now = numbers.from(start);
    const Array<T> before = numbers.from(start - lag);
    COMPMPI_VECTORISE for (std::size_t i = 0; i < run_values; ++i) run[i] = zigzag<T>(now[i] - before[i]);
  });
}

// Where values start in bytes that may have anything before them.
template <class T>
std::uint8_t find_skip(Bytes raw, std::size_t stride) {
  const Runs runs(stride, std::max<std::size_t>(raw.size() / sizeof(T), 1) - 1, 12);
  if (runs.values() == 0) return 0;
  std::uint8_t best = 0;
  float least = HUGE_VALF;
  for (std::size_t skip = 0; skip < sizeof(T); ++skip) {
    const float bits = estimate_lag(runs, Array<T>{raw.data() + skip}, stride) + (skip > 0 ? 0.5F : 0);
    if (bits < least) best = static_cast<std::uint8_t>(skip);
    least = std::min(least, bits);
  }
  return best;
}

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE
