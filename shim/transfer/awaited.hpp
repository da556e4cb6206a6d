#pragma once

#include <vector>

#include "shim/mpi/native.hpp"

namespace compmpi::transfer {

// Something that has one receive to wait for at a time.
class Awaited {
 public:
  virtual ~Awaited() = default;
  virtual MPI_Request& request() = 0;
  virtual void arrived(const MPI_Status& status, bool failed) = 0;
};

// Each look in vain costs a round of the MPI library's progress, with its system calls. This makes one do for
// all.
class Lookout {
 public:
  void add(Awaited& awaited) {
    awaited_.push_back(&awaited);
    requests_.push_back(awaited.request());
  }
  bool empty() const { return awaited_.empty(); }

  // Tells those whose receives are complete, and forgets all.
  void look() {
    indices_.resize(requests_.size());
    statuses_.resize(requests_.size());
    int count = 0;
    const int error = native.Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                                      indices_.data(), statuses_.data());
    for (int i = 0; i < count; ++i) {
      Awaited& awaited = *awaited_[indices_[i]];
      awaited.request() = MPI_REQUEST_NULL;
      awaited.arrived(statuses_[i], error != MPI_SUCCESS && statuses_[i].MPI_ERROR != MPI_SUCCESS);
    }
    awaited_.clear();
    requests_.clear();
  }

 private:
  std::vector<Awaited*> awaited_;
  std::vector<MPI_Request> requests_;
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace compmpi::transfer
