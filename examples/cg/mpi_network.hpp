#pragma once

#include <mpi.h>

#include "examples/cg/network.hpp"
#include "examples/cg/problem.hpp"

namespace cg {

class MpiNetwork final : public Network {
 public:
  // Collective. `ghosts`: the rows of other ranks whose values this one needs, ascending.
  MpiNetwork(const std::vector<int>& ghosts, int rows, Share share);

  const std::vector<int>& rows_to_send() const override { return rows_to_send_; }
  void begin_exchange(const double* to_send, double* ghosts, bool exact) override;
  void end_exchange() override;
  void sum(std::span<double> terms) override;
  void begin_sum(std::span<double> terms) override;
  void end_sum() override;
  bool poll() override;

 private:
  struct Neighbour {
    int rank;
    int start;
    int count;
  };

  std::vector<Neighbour> sources_;
  std::vector<Neighbour> destinations_;
  std::vector<int> rows_to_send_;
  std::vector<MPI_Request> exchange_;
  MPI_Request sum_ = MPI_REQUEST_NULL;
};

}  // namespace cg
