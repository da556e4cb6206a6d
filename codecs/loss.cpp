#include "codecs/loss.hpp"

#include <cmath>

#include "codecs/block/kernels.hpp"
#include "codecs/float_scope.hpp"

namespace compmpi::codecs {
namespace {

// Scales come from a coarse ladder, so that a received message that is sent on meets the same scale again
// and loses nothing more. Whole scales keep whole numbers whole.
double rung_spacing(double scale) {
  constexpr int significant_bits = 6;
  const double spacing = std::ldexp(1.0, std::ilogb(scale) + 1 - significant_bits);
  return scale > 1 ? std::max(spacing, 1.0) : spacing;
}

double rung_at_least(double scale) { return std::ceil(scale / rung_spacing(scale)) * rung_spacing(scale); }

template <class Float>
bool on_grid(double value, double scale) {
  const auto x = static_cast<Float>(value);
  const auto k = static_cast<Float>(scale);
  return std::nearbyint(x * k) / k == x;
}

// Rounding moves a message's extremes, and with them a relative bound, by at most one rung.
template <class Float>
double rung_already_used(double scale, const Range& range) {
  const double below = scale - rung_spacing(std::nextafter(scale, 0.0));
  for (const double rung : {scale, below, scale + rung_spacing(scale)}) {
    if (on_grid<Float>(range.low, rung) && on_grid<Float>(range.high, rung)) return rung;
  }
  return scale;
}

template <class Float>
Tolerance within(double error, const Range* relative_to) {
  using Limits = std::numeric_limits<Float>;
  // The margins cover a user who works the bound out in single precision, and our own rounding.
  const double bound = std::min<double>(error * (1 - 0x1p-20), 0.125 / Limits::min());
  if (!(bound >= Limits::min())) return {};
  double scale = rung_at_least((1 + 0x1p-9) / (2 * bound));
  if (relative_to != nullptr) scale = rung_already_used<Float>(scale, *relative_to);
  return {Tolerance::Kind::absolute, bound, scale};
}

template <class Float>
Tolerance float_tolerance(const Loss& loss, const Range& range) {
  switch (loss.mode) {
    case Loss::Mode::absolute:
      return within<Float>(loss.amount, nullptr);
    case Loss::Mode::relative:
      return within<Float>(half_width_of(range) * loss.amount * 2, &range);
    case Loss::Mode::bits:
      if (loss.amount >= std::numeric_limits<Float>::digits) return {};
      return {Tolerance::Kind::bits, loss.amount};
    case Loss::Mode::rate:
      if (loss.amount >= 8 * sizeof(Float)) return {};
      return {Tolerance::Kind::rate, loss.amount};
    case Loss::Mode::none:
      break;
  }
  return {};
}

}  // namespace

Range finite_range(Element element, Bytes values) {
  const FloatScope scope;
  return block::finite_range(element, values);
}

double half_width_of(const Range& range) {
  const FloatScope scope;
  volatile const double half = std::max(range.high / 2 - range.low / 2, 0.0);  // worked out inside the scope
  return half;
}

Tolerance tolerance_for(const Loss& loss, Element element, const Range& range) {
  if (!loss.allowed() || !is_float(element)) return {};
  const FloatScope scope;
  return element == Element::f32 ? float_tolerance<float>(loss, range) : float_tolerance<double>(loss, range);
}

Tolerance tolerance_for(const Loss& loss, Element element, Bytes values) {
  const bool needs_range = loss.mode == Loss::Mode::relative && is_float(element);
  return tolerance_for(loss, element, needs_range ? finite_range(element, values) : Range{});
}

Loss share_of(const Loss& loss, double half_range, int roundings) {
  const FloatScope scope;
  Loss share = loss;
  if (loss.mode == Loss::Mode::absolute) share.amount = loss.amount / roundings;
  if (loss.mode == Loss::Mode::relative)
    share = {Loss::Mode::absolute, half_range / roundings * loss.amount * 2};
  // Relative errors compound.
  while (loss.mode == Loss::Mode::bits && roundings > 1 &&
         std::expm1(roundings * std::log1p(std::exp2(-share.amount))) >= std::exp2(-loss.amount)) {
    ++share.amount;
  }
  return share;
}

void round_to(const Tolerance& tolerance, Element element, Bytes values, std::byte* rounded) {
  const FloatScope scope;
  block::round_to(tolerance, element, values, rounded);
}

}  // namespace compmpi::codecs
