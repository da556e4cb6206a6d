// The collectives, as the wrappers hand them over.
#pragma once

#include "shim/collectives/blocks.hpp"
#include "shim/collectives/choice.hpp"

namespace compmpi::collectives {

// Each has the call as the program made it, but for the buffers' addresses.
struct BroadcastCall {
  Block block;
  int root;
  MPI_Comm comm;
  FunctionRef<int(void* buffer)> native_at;
};

int broadcast(const BroadcastCall& call);

struct ReduceCall {
  Collective collective;
  const void* contribution;
  void* result;
  Numbers counts;  // of a reduce-scatter: by rank
  MPI_Datatype type;
  MPI_Op op;
  int root;
  MPI_Comm comm;
  FunctionRef<int(const void* contribution, void* result)> native_at;
};

int reduce(const ReduceCall& call);

// Any of the collectives in which blocks go from rank to rank unchanged.
struct ExchangeCall {
  Collective collective;
  Blocks out;
  Blocks in;
  int root;
  MPI_Comm comm;
  std::optional<MPI_Request*> request;

  struct Changes {
    const void* out;
    void* in;
    const void* out_counts;  // of the type of the program's
    const void* in_counts;
  };
  FunctionRef<int(const Changes&)> native_with;
};

int exchange(const ExchangeCall& call);

}  // namespace compmpi::collectives
