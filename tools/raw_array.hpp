// Users' raw arrays, as benchmarks take them.
#pragma once

#include <string>
#include <vector>

#include "codecs/bytes.hpp"
#include "codecs/element.hpp"

namespace compmpi::tools {

class RawArray {
 public:
  // A larger file is represented by its start.
  static constexpr std::size_t most_bytes = 256 * MiB;

  // `type` is a name such as f32; if it is empty, the file's extension. Throws for a file that will not do.
  RawArray(const std::string& path, const std::string& type);

  codecs::Element element() const { return element_; }
  const std::string& type_name() const { return type_name_; }
  std::size_t bytes() const { return twice_.size() / 2; }
  Bytes unturned() const { return Bytes(twice_).first(bytes()); }

  // The array turned round by a different amount for each round, so that no round repeats another's bytes.
  Bytes rotation(unsigned round) const;

 private:
  std::string type_name_;
  codecs::Element element_ = codecs::Element::u8;
  std::vector<std::byte> twice_;
};

// The largest difference between two arrays of floats; infinity if one has a NaN or infinity that the other
// lacks.
double largest_error(codecs::Element element, Bytes sent, Bytes received);

}  // namespace compmpi::tools
