#pragma once

#include <memory>

#include "policy/sampler.hpp"

namespace compmpi::policy {

inline std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  const auto memory = std::make_shared<std::vector<std::byte>>(bytes);
  return {memory, memory->data()};
}

class InMemory : public Content {
 public:
  explicit InMemory(Bytes bytes) : bytes_(bytes) {}
  Bytes read(std::size_t offset, std::size_t count) override {
    bytes_read += count;
    return bytes_.subspan(offset, count);
  }
  std::size_t bytes_read = 0;

 private:
  Bytes bytes_;
};

}  // namespace compmpi::policy
