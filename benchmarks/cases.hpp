// The calls that benchmarks/calls.cpp can time.
#pragma once

#include <mpi.h>

#include <array>
#include <functional>
#include <map>
#include <string>

namespace compmpi {

struct Arguments {
  std::byte* out;
  std::byte* in;
  int all;   // items
  int each;  // of a rank
  const int* counts;
  const int* offsets;
  MPI_Datatype type;
  MPI_Op op;
  MPI_Comm ring;
  MPI_Datatype strided;  // 8 items of every 16
  int rank;
  int peer;  // ranks are paired, first with last
};

// The first is the MPI library's own.
using Forms = std::array<std::function<void(const Arguments&)>, 2>;

std::map<std::string, Forms> all_cases();

}  // namespace compmpi
