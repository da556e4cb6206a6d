// All that the solver asks of the other ranks.
#pragma once

#include <span>
#include <vector>

namespace cg {

class Network {
 public:
  virtual ~Network() = default;

  // The rows of this rank, from its first, whose values make up what it sends.
  virtual const std::vector<int>& rows_to_send() const = 0;

  // Both buffers are where the solver's vectors are. An `exact` exchange must not be approximated.
  virtual void begin_exchange(const double* to_send, double* ghosts, bool exact) = 0;
  virtual void end_exchange() = 0;

  // Over all ranks, in place, in host memory.
  virtual void sum(std::span<double> terms) = 0;
  virtual void begin_sum(std::span<double> terms) = 0;
  virtual void end_sum() = 0;

  // Moves on what has begun. Returns false once that needs no more of it.
  virtual bool poll() = 0;
};

}  // namespace cg
