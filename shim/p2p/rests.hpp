// Streams that the policy has asked not to hear of for some messages. Their sends go plain after one look
// here, which on a cold cache saves microseconds.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include "policy/hash.hpp"
#include "policy/statistics.hpp"
#include "shim/mpi/native.hpp"

namespace compmpi::p2p {

// A wrong match only costs a chance to compress.
class Rests {
 public:
  struct Rest {
    std::uint64_t key = 0;
    unsigned sends_left = 0;
    policy::Reason reason{};
  };

  static std::uint64_t key_of(MPI_Comm comm, int destination, MPI_Datatype type, std::size_t bytes) {
    return hash_of(std::hash<MPI_Comm>()(comm), destination, std::hash<MPI_Datatype>()(type),
                   std::bit_width(bytes));
  }

  void begin(const Rest& rest) { rests_[rest.key % rests_.size()] = rest; }

  std::optional<policy::Reason> take(std::uint64_t key) {
    Rest& rest = rests_[key % rests_.size()];
    if (rest.key != key || rest.sends_left == 0) return {};
    --rest.sends_left;
    return rest.reason;
  }

  bool has_room_for(std::uint64_t key) const { return rests_[key % rests_.size()].sends_left == 0; }

 private:
  std::array<Rest, 256> rests_{};
};

}  // namespace compmpi::p2p
