#pragma once

#include <cstddef>
#include <cstdint>

namespace compmpi::codecs {

// What an array holds. To exact codecs it is a hint; only f32 and f64 may lose anything. Stored in chunks.
enum class Element : std::uint8_t { u8, u16, u32, u64, f32, f64 };
constexpr std::size_t element_kinds = 6;

constexpr bool is_float(Element element) { return element == Element::f32 || element == Element::f64; }

constexpr std::size_t width_of(Element element) {
  if (is_float(element)) return element == Element::f32 ? 4 : 8;
  return std::size_t{1} << static_cast<unsigned>(element);
}

// The integer element that best describes values of `width` bytes.
constexpr Element integer_element(std::size_t width) {
  if (width % 8 == 0) return Element::u64;
  if (width % 4 == 0) return Element::u32;
  return width % 2 == 0 ? Element::u16 : Element::u8;
}

// Calls visit() with a zero of the unsigned type that is this wide.
template <class Visit>
auto with_width(std::size_t width, Visit visit) {
  if (width == 1) return visit(std::uint8_t{});
  if (width == 2) return visit(std::uint16_t{});
  return width == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

}  // namespace compmpi::codecs
