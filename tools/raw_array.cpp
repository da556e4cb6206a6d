#include "tools/raw_array.hpp"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>

#include "policy/hash.hpp"
#include "policy/values.hpp"

namespace compmpi::tools {
namespace {

using codecs::Element;

const std::map<std::string, Element> elements_by_name = {
    {"f32", Element::f32},  {"f64", Element::f64}, {"c64", Element::f32}, {"c128", Element::f64},
    {"bytes", Element::u8}, {"i8", Element::u8},   {"i16", Element::u16}, {"i32", Element::u32},
    {"i64", Element::u64},  {"u8", Element::u8},   {"u16", Element::u16}, {"u32", Element::u32},
    {"u64", Element::u64},
};

template <class Float>
double largest_error_as(Bytes sent, Bytes received) {
  double largest = 0;
  for (std::size_t i = 0; i < sent.size(); i += sizeof(Float)) {
    if (std::memcmp(&sent[i], &received[i], sizeof(Float)) == 0) continue;
    const double error = std::abs(static_cast<double>(load<Float>(&sent[i])) - load<Float>(&received[i]));
    largest = std::max(largest, std::isnan(error) ? HUGE_VAL : error);
  }
  return largest;
}

}  // namespace

RawArray::RawArray(const std::string& path, const std::string& type) : type_name_(policy::lower_case(type)) {
  if (type.empty()) {
    const std::string extension = policy::lower_case(std::filesystem::path(path).extension().string());
    type_name_ =
        !extension.empty() && elements_by_name.contains(extension.substr(1)) ? extension.substr(1) : "bytes";
  }
  if (!elements_by_name.contains(type_name_)) {
    throw std::runtime_error("the type '" + type +
                             "' is not one of f32, f64, c64, c128, i8 to i64, u8 to u64 or bytes");
  }
  element_ = elements_by_name.at(type_name_);

  std::error_code error;
  const std::size_t file_bytes = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error("cannot read " + path + ": " + error.message());
  if (file_bytes == 0) throw std::runtime_error(path + " is empty");
  if (file_bytes % width_of(element_) != 0) {
    throw std::runtime_error(path + " has " + std::to_string(file_bytes) +
                             " bytes, which is not a whole number of " + type_name_ + " values");
  }
  const auto count = static_cast<std::ptrdiff_t>(std::min(file_bytes, most_bytes));
  twice_.resize(2 * count);
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(twice_.data()), count)) {
    throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
  }
  std::copy_n(twice_.begin(), count, twice_.begin() + count);
}

Bytes RawArray::rotation(unsigned round) const {
  const std::size_t width = element_ == Element::u8 ? 8 : width_of(element_);  // bytes may hide wider values
  return Bytes(twice_).subspan(hash_of(round) % bytes() / width * width, bytes());
}

double largest_error(Element element, Bytes sent, Bytes received) {
  return element == Element::f32 ? largest_error_as<float>(sent, received)
                                 : largest_error_as<double>(sent, received);
}

}  // namespace compmpi::tools
