// Numbers to residuals and back: prediction from earlier steps, from neighbours, or from the largest number.
// All of it wraps around, so any bits come back. Included once for each vector unit, by strong_codec.cpp.

namespace compmpi::codecs::strong::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using block::HWY_NAMESPACE::as_signed;

template <class T>
constexpr unsigned bits_in = 8 * sizeof(T);

template <class T>
constexpr bool may_be_float = sizeof(T) >= 4;

using block::FloatOf;

template <class T>
using GridOf = block::HWY_NAMESPACE::Grid<FloatOf<T>>;

// Values at any alignment.
template <class T>
struct Array {
  const std::byte* bytes;

  HWY_INLINE T operator[](std::size_t index) const { return load<T>(bytes + index * sizeof(T)); }
  HWY_INLINE Array from(std::size_t index) const { return {bytes + index * sizeof(T)}; }
};

template <class T>
HWY_INLINE Array<T> array_at(const T* values) {
  return {reinterpret_cast<const std::byte*>(values)};
}

template <class T>
HWY_INLINE T zigzag(T step) {
  return static_cast<T>(step << 1) ^ static_cast<T>(0 - (step >> (bits_in<T> - 1)));
}

template <class T>
T bits_of_any(Array<T> numbers, std::size_t count) {
  T any = 0;
  for (std::size_t i = 0; i < count; ++i) any |= numbers[i];
  return any;
}

// Hosts differ in the NaNs that they make, so none is let through.
template <class Number, std::size_t Order, class T>
void extrapolate_as(const Past past, std::size_t count, T* HWY_RESTRICT predicted) {
  for (std::size_t i = 0; i < count; ++i) {
    Number next = extrapolated<Order>([&](std::size_t step) { return Array<Number>{past.steps[step]}[i]; });
    if constexpr (std::is_floating_point_v<Number>) next = std::isnan(next) ? 0 : next;
    predicted[i] = std::bit_cast<T>(next);
  }
}

template <class Number, class T>
void extrapolate_as(const Past& past, std::size_t order, std::size_t count, T* predicted) {
  with_order(order, [&](auto constant) { extrapolate_as<Number, constant()>(past, count, predicted); });
}

// What the past says that the numbers will be. `predicted` has room for a whole last vector.
template <class T>
void extrapolate(const SectionHeader& header, double scale, const Past& past, std::size_t count,
                 T* predicted) {
  if constexpr (may_be_float<T>) {
    if (header.has(SectionHeader::floats | SectionHeader::quantised)) {
      extrapolate_as<FloatOf<T>>(past, header.order, count, predicted);
      if (!header.has(SectionHeader::quantised)) return;
      const block::HWY_NAMESPACE::Lanes<T> d;
      const GridOf<T> grid(scale);
      for (std::size_t i = 0; i < count; i += hn::Lanes(d))
        hn::StoreU(grid.quantise(hn::LoadU(d, predicted + i)), d, predicted + i);
      return;
    }
  }
  extrapolate_as<T>(past, header.order, count, predicted);
}

template <class T>
HWY_INLINE T above_shift(const SectionHeader& header) {
  return static_cast<T>(std::numeric_limits<T>::max() << header.shift);
}

// Turns the prediction into its error.
template <class T>
void subtract_from(Array<T> numbers, T mask, std::size_t count, T* HWY_RESTRICT predicted) {
  for (std::size_t i = 0; i < count; ++i) predicted[i] = numbers[i] - (predicted[i] & mask);
}

template <class T>
void add_prediction(const T* HWY_RESTRICT predicted, T mask, std::size_t count, T* HWY_RESTRICT errors) {
  for (std::size_t i = 0; i < count; ++i) errors[i] += predicted[i] & mask;
}

// At the distances of a value, a row and a plane, these make the Lorenzo predictor of a grid.
template <class T>
void differentiate(Array<T> numbers, std::size_t lag, std::size_t count, T* HWY_RESTRICT differences) {
  std::memcpy(differences, numbers.bytes, std::min(lag, count) * sizeof(T));
  for (std::size_t i = lag; i < count; ++i) differences[i] = numbers[i] - numbers[i - lag];
}

template <class T>
HWY_INLINE void add_row(const T* HWY_RESTRICT before, std::size_t count, T* HWY_RESTRICT row) {
  for (std::size_t i = 0; i < count; ++i) row[i] += before[i];
}

template <class T>
void integrate(std::size_t lag, std::size_t count, T* numbers) {
  if (lag * sizeof(T) >= 128) {
    for (std::size_t row = lag; row < count; row += lag)
      add_row(numbers + row - lag, std::min(lag, count - row), numbers + row);
    return;
  }
  // Each column's sum stays in a register, and the rows that it goes through in the cache.
  const std::size_t stretch = 512 * lag;
  for (std::size_t start = lag; start < count; start += stretch) {
    const std::size_t end = std::min(start + stretch, count);
    for (std::size_t first = start; first < start + lag; ++first) {
      T sum = numbers[first - lag];
      COMPMPI_UNROLL for (std::size_t i = first; i < end; i += lag) numbers[i] = sum += numbers[i];
    }
  }
}

// Maps numbers that are near zero, or near the ceiling, to small residuals. Zeros stay zero either way.
template <class T>
struct Folding {
  explicit Folding(const SectionHeader& header)
      : shift(header.shift), sign_low(header.has(SectionHeader::sign_low) ? 1 : 0) {}

  HWY_INLINE T near_zero(T number) const {
    const T negative = 0 - (number >> (bits_in<T> - 1));
    return static_cast<T>(static_cast<T>(number ^ negative) >> shift << 1) - negative;
  }
  HWY_INLINE T from_near_zero(T residual) const {
    return static_cast<T>(static_cast<T>((residual >> 1) ^ (0 - (residual & 1))) << shift);
  }

  HWY_INLINE T rank(T number) const {
    return static_cast<T>(number << sign_low) >> shift | (number >> (bits_in<T> - 1) & sign_low);
  }
  HWY_INLINE T near_ceiling(T number) const { return number == 0 ? 0 : ceiling - rank(number) + 1; }
  HWY_INLINE T from_near_ceiling(T residual) const {
    const T ranked = residual == 0 ? 0 : ceiling - residual + 1;
    return static_cast<T>(ranked >> sign_low << shift) |
           static_cast<T>((ranked & sign_low) << (bits_in<T> - 1));
  }

  void raise_ceiling(Array<T> numbers, std::size_t count) {
    const Folding self = *this;
    std::array<T, 16> highest{};  // several vectors, so that no comparison waits for the last
    const std::size_t whole = count / highest.size() * highest.size();
    for (std::size_t at = 0; at < whole; at += highest.size()) {
      for (std::size_t i = 0; i < highest.size(); ++i)
        highest[i] = std::max(highest[i], self.rank(numbers[at + i]));
    }
    for (std::size_t i = whole; i < count; ++i) ceiling = std::max(ceiling, rank(numbers[i]));
    ceiling = std::max(ceiling, std::ranges::max(highest));
  }

  unsigned shift;
  unsigned sign_low;
  T ceiling = 0;
};

template <class T>
void fold(const SectionHeader& header, const Folding<T> folding, Array<T> numbers, std::size_t count,
          T* HWY_RESTRICT residuals) {
  if (header.has(SectionHeader::ceiling)) {
    for (std::size_t i = 0; i < count; ++i) residuals[i] = folding.near_ceiling(numbers[i]);
  } else {
    for (std::size_t i = 0; i < count; ++i) residuals[i] = folding.near_zero(numbers[i]);
  }
}

template <class T>
void unfold(const SectionHeader& header, const Folding<T> folding, std::size_t count, T* residuals) {
  if (header.has(SectionHeader::ceiling)) {
    for (std::size_t i = 0; i < count; ++i) residuals[i] = folding.from_near_ceiling(residuals[i]);
  } else {
    for (std::size_t i = 0; i < count; ++i) residuals[i] = folding.from_near_zero(residuals[i]);
  }
}

}  // namespace compmpi::codecs::strong::HWY_NAMESPACE
