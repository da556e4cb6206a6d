#pragma once

#include <vector>

#include "shim/mpi/native.hpp"

namespace compmpi::mpi {

// How a datatype was constructed, the same for the int and the large-count constructors.
class TypeContents {
 public:
  struct Block {
    MPI_Count offset;  // in bytes
    MPI_Count items;
    MPI_Datatype type;
  };

  explicit TypeContents(MPI_Datatype type);
  ~TypeContents();
  TypeContents(const TypeContents&) = delete;
  TypeContents& operator=(const TypeContents&) = delete;

  int combiner() const { return combiner_; }
  bool predefined() const { return children_.empty() && combiner_ != MPI_COMBINER_STRUCT; }
  const std::vector<MPI_Datatype>& children() const { return children_; }

  // In the order in which they travel. Of evenly spaced blocks only the first two; for arrays, none.
  std::vector<Block> blocks() const { return blocks_up_to(2); }

  // All of them, a subarray's too.
  std::vector<Block> all_blocks() const;

 private:
  std::vector<Block> blocks_up_to(MPI_Count most_evenly_spaced) const;

  int combiner_ = MPI_COMBINER_NAMED;
  std::vector<MPI_Count> arguments_;
  std::vector<MPI_Datatype> children_;
};

}  // namespace compmpi::mpi
