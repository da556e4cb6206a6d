#pragma once

#include "policy/sampler.hpp"
#include "shim/transfer/gpus.hpp"

namespace compmpi::transfer {

// A message to be encoded. Reading bytes that lie on a device brings them down.
class Source : public policy::Content {
 public:
  // All of the message, if it lies on a device in one piece.
  virtual OnDevice on_device() = 0;

  // Once there is one, what has been read is not the message.
  int error() const { return error_; }
  void note(int error) {
    if (error_ == MPI_SUCCESS) error_ = error;
  }

 private:
  int error_ = MPI_SUCCESS;
};

}  // namespace compmpi::transfer
