// The collectives, as the wrappers hand them over.
#pragma once

#include "shim/collectives/blocks.hpp"
#include "shim/collectives/choice.hpp"

namespace compmpi::collectives {

int broadcast(const Block& block, int root, MPI_Comm comm, NativeCall native_call);

struct ReduceCall {
  Collective collective;
  const void* contribution;
  void* result;
  Numbers counts;  // of a reduce-scatter: by rank
  MPI_Datatype type;
  MPI_Op op;
  int root;
  MPI_Comm comm;
  NativeCall native_call;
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
  // The call as the program made it, but with these counts. They have the type of the program's.
  FunctionRef<int(const void* out_counts, const void* in_counts)> native_with;
};

int exchange(const ExchangeCall& call);

}  // namespace compmpi::collectives
