// Sizes of messages, and counts beyond an int.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "shim/mpi/native.hpp"

namespace compmpi::mpi {

// The sizes of the predefined datatypes, for deciding in a few instructions that a message is small.
class PredefinedSizes {
 public:
  void assign(const std::vector<MPI_Datatype>& types);

  // From now on no message is small: each must have its memory looked at. Another thread may have just
  // matched a type, so the sizes stay.
  void forget() {
    for (Entry& entry : entries_) entry.type = {};
  }

  // Never true for a negative count or a derived type.
  bool below(int count, MPI_Datatype type, std::size_t limit) const {
    const Entry& entry = entries_[slot_of(type)];
    return __builtin_expect(entry.type == type, 1) &&
           __builtin_expect(static_cast<unsigned>(count) * entry.bytes < limit, 1);
  }
  bool below(MPI_Count count, MPI_Datatype type, std::size_t limit) const {
    return count == static_cast<int>(count) && below(static_cast<int>(count), type, limit);
  }

 private:
  struct Entry {
    MPI_Datatype type;
    std::size_t bytes;
  };

  std::size_t slot_of(MPI_Datatype type) const { return std::hash<MPI_Datatype>()(type) * multiplier_ >> 56; }

  std::uint64_t multiplier_ = 0;
  std::array<Entry, 256> entries_{};
};

inline PredefinedSizes predefined_sizes;

// Zero for arguments that the MPI library is going to reject.
std::size_t message_bytes(MPI_Count count, MPI_Datatype type);

std::size_t received_bytes(const MPI_Status& status);

// Any number of items as an int count of some datatype, which is made if the number needs one.
class IntCount {
 public:
  IntCount(MPI_Count items, MPI_Datatype item_type);
  ~IntCount();
  IntCount(const IntCount&) = delete;
  IntCount& operator=(const IntCount&) = delete;

  static IntCount of_bytes(std::size_t bytes) { return {static_cast<MPI_Count>(bytes), MPI_BYTE}; }

  int count() const { return count_; }
  MPI_Datatype type() const { return type_; }

 private:
  int count_ = -1;  // for a number that the MPI library is to reject
  MPI_Datatype type_;
  bool made_ = false;
};

}  // namespace compmpi::mpi
