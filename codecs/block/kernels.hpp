// Vectorised helpers that share the block codecs' run-time dispatch. Callers hold a FloatScope.
#pragma once

#include <cstdint>

#include "codecs/loss.hpp"

namespace compmpi::codecs::block {

Range finite_range(Element element, Bytes values);
void round_to(const Tolerance& tolerance, Element element, Bytes values, std::byte* rounded);
std::uint32_t checksum(Bytes bytes);

}  // namespace compmpi::codecs::block
