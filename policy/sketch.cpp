#include "policy/sketch.hpp"

#include <bit>

#include "codecs/extrapolation.hpp"
#include "policy/hash.hpp"

namespace compmpi::policy {

Sketch::Sketch(Content& content, std::size_t bytes) {
  const std::size_t piece_bytes = std::min(bytes / pieces / 8 * 8, piece_words * 4);
  const std::size_t places = bytes / pieces / piece_bytes;
  for (std::size_t i = 0; i < pieces; ++i) {
    const Bytes piece = content.read((i * places + hash_of(i) % places) * piece_bytes, piece_bytes);
    std::memcpy(&words_[i * piece_words], piece.data(), piece_bytes);
  }
}

float Sketch::share_left_by(const Words& predicted) const {
  std::uint32_t bits = 0;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    const auto error = static_cast<std::int32_t>(words_[i] - predicted[i]);
    // A float's exponent is its width, and vectorises. One bit is for the sign, one for saying how wide.
    const std::uint32_t exponent = std::bit_cast<std::uint32_t>(static_cast<float>(error)) >> 23 & 0xff;
    bits += (exponent - 124) & (0U - static_cast<std::uint32_t>(error != 0));
  }
  return static_cast<float>(bits) / (8 * sizeof(Words));
}

float Sketch::share_left_by(std::span<const Sketch* const> earlier) const {
  Words predicted;
  codecs::with_order(earlier.size(), [&](auto order) {
    for (std::size_t i = 0; i < predicted.size(); ++i)
      predicted[i] =
          codecs::extrapolated<order()>([&](std::size_t step) { return earlier[step]->words_[i]; });
  });
  return share_left_by(predicted);
}

float Sketch::share_left_by_likeness_to(const Sketch& other) const {
  Words elsewhere = other.words_;
  std::rotate(elsewhere.begin(), elsewhere.begin() + 3 * piece_words, elsewhere.end());
  return share_left_by(elsewhere);
}

}  // namespace compmpi::policy
