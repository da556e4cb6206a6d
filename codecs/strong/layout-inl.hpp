// Finds the width of values, and the lengths of records, rows and planes: the distances at which differences
// are smallest. Included once for each vector unit, by strong_codec.cpp.

namespace compmpi::codecs::strong::HWY_NAMESPACE {

// The best multiple of `unit` in [least, most], or 0 if it takes more bits than to_beat(runs). All are tried
// on a few values, and the better ones on ever more. Of nearly equal ones the shortest wins, as the others
// are likely to be its multiples.
template <class T, class ToBeat>
std::uint32_t best_lag(Array<T> numbers, std::size_t count, std::size_t unit, std::size_t least,
                       std::size_t most, std::span<Lag> lags, ToBeat to_beat) {
  std::size_t left = 0;
  for (std::size_t lag = least; lag <= most && left < lags.size(); lag += unit)
    lags[left++].values = static_cast<std::uint32_t>(lag);
  if (left == 0) return 0;
  most = lags[left - 1].values;
  for (std::size_t most_runs = left > 256 ? 4 : 8;; most_runs *= 4) {
    const Runs runs(most, count, left <= 8 ? 64 : most_runs);
    for (Lag& lag : lags = lags.first(left)) lag.bits = estimate_lag(runs, numbers, lag.values);
    if (left <= 8) {
      const float near = std::ranges::min_element(lags, {}, &Lag::bits)->bits + 0.08F;
      if (near >= to_beat(runs)) return 0;
      return std::ranges::min_element(lags, {},
                                      [&](const Lag& lag) { return lag.bits <= near ? lag.values : ~0U; })
          ->values;
    }
    left = std::max<std::size_t>(left / 12, 6);
    std::nth_element(
        lags.begin(), lags.begin() + static_cast<std::ptrdiff_t>(left), lags.end(),
        [](const Lag& a, const Lag& b) { return std::tie(a.bits, a.values) < std::tie(b.bits, b.values); });
  }
}

// A longer lag must do better than the next value does.
template <class T>
std::uint8_t best_stride(Array<T> numbers, std::size_t count, std::size_t most, Scratch& scratch) {
  const std::uint32_t lag =
      best_lag(numbers, count, 1, 2, most, scratch.lags,
               [&](const Runs& runs) HWY_ATTR { return estimate_lag(runs, numbers, 1) - 0.2F; });
  return static_cast<std::uint8_t>(std::max(lag, 1U));
}

// A further dimension must leave less than `differences` are already.
template <class T>
std::uint32_t best_extent(const T* differences, std::size_t count, std::size_t unit, std::size_t most,
                          Scratch& scratch) {
  const Folding<T> folding(SectionHeader{});
  return best_lag(array_at(differences), count, unit, 4 * unit, most, scratch.lags,
                  [&](const Runs& runs) HWY_ATTR {
                    return estimate_differences(runs, array_at(differences), folding, {}) + 0.1F;
                  });
}

struct Records {
  Layout layout;
  std::size_t skip = 0;
  double share = HUGE_VAL;  // of the bits that differences between records leave
};

template <class T>
Records find_records(Bytes raw, std::size_t alignment, Scratch& scratch) {
  constexpr std::size_t most_stride = sizeof(T) == 1 ? 64 : 32;
  const std::size_t count = (raw.size() + alignment - std::max(sizeof(T), alignment)) / sizeof(T);
  const Runs runs(most_stride, count, 32);
  Records best{{sizeof(T)}};
  for (std::size_t skip = 0; skip < sizeof(T) && runs.values() > 0; skip += alignment) {
    const Array<T> numbers{raw.data() + skip};
    const auto stride = best_stride(numbers, count, most_stride, scratch);
    const double share = estimate_lag(runs, numbers, stride) / bits_in<T>;
    if (share < best.share) best = {{sizeof(T), stride}, skip, share};
  }
  return best;
}

template <class T>
Layout find_grid(Array<T> numbers, std::size_t count, Layout layout, Scratch& scratch) {
  constexpr std::size_t least_rows = 4;
  const std::size_t stride = layout.stride;
  T* along = scratch.first.as<T>();
  differentiate(numbers, stride, count, along);
  layout.row = best_extent(along, count, stride, count / least_rows, scratch);
  if (layout.row == 0) return layout;
  T* across = scratch.second.as<T>();
  differentiate(array_at(along), layout.row, count, across);
  layout.plane = best_extent(across, count, layout.row, count / 2, scratch);
  return layout;
}

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE
