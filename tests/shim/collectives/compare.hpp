// Collectives are checked against the MPI library's own, in the same job.
#pragma once

#include <numeric>

#include "tests/shim/harness.hpp"

namespace compmpi::test {

// A collective on one rank sends nothing.
inline int unless_alone(int messages) { return size_of() > 1 ? messages : 0; }

// Enough for every rank to get several chunks, and a whole number of triples.
constexpr int block_items = 30'003;

inline std::vector<int> counting(std::size_t count, int seed) {
  std::vector<int> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<int>(1000 * (seed + 7 * rank_in()) + i / 3);
  return values;
}

inline std::vector<int> offsets_for(const std::vector<int>& counts, int gap = 0) {
  std::vector<int> offsets(counts.size() + 1);
  for (std::size_t i = 0; i < counts.size(); ++i) offsets[i + 1] = offsets[i] + counts[i] + gap;
  return offsets;
}

// Calls call(function, buffer) with the MPI library's function and with ours, each on a copy of `initial`.
// Both must leave the same bytes, in the holes too.
template <class Function, class T, class Call>
void check_same(Function* plain, Function* ours, const std::vector<T>& initial, int compressed, Call call) {
  std::vector<T> expected = initial;
  std::vector<T> found = initial;
  REQUIRE(call(plain, expected.data()) == MPI_SUCCESS);
  const ExpectCompressed expect(compressed);
  REQUIRE(call(ours, found.data()) == MPI_SUCCESS);
  CHECK(std::ranges::equal(bytes_of(expected), bytes_of(found)));
}

// Makes a nonblocking call look like its blocking twin.
template <class Function>
auto waited(Function* function) {
  return [=](auto... arguments) {
    MPI_Request request = MPI_REQUEST_NULL;
    const int error = function(arguments..., &request);
    return error != MPI_SUCCESS ? error : MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
}

template <class Blocking, class Immediate, class T, class Call>
void check_same(Blocking* plain, Blocking* ours, Immediate* plain_immediate, Immediate* our_immediate,
                const std::vector<T>& initial, int compressed, Call call) {
  check_same(plain, ours, initial, compressed, call);
  INFO("nonblocking");
  check_same(plain_immediate, our_immediate, initial, compressed,
             [&](Immediate* function, T* buffer) { return call(waited(function), buffer); });
}

#define PLAIN(name) reinterpret_cast<decltype(&MPI_##name)>(plain_function("PMPI_" #name))
#define FORMS(name) PLAIN(name), &MPI_##name

inline MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Comm_dup(comm, &comm);
  return comm;
}

inline bool summed_correctly(MPI_Comm comm, int count) {
  std::vector<int> values = counting(count, 1);
  std::vector<int> expected(count);
  PLAIN(Allreduce)(values.data(), expected.data(), count, MPI_INT, MPI_SUM, comm);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm);
  return values == expected;
}

// Frees itself.
class Type {
 public:
  template <class Make, class... Arguments>
  explicit Type(Make make, Arguments... arguments) {
    make(arguments..., &type_);
    MPI_Type_commit(&type_);
  }
  ~Type() { MPI_Type_free(&type_); }
  Type(const Type&) = delete;
  Type& operator=(const Type&) = delete;

  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

// Three ints with a hole after each but the last.
inline Type spaced_triple() { return Type(MPI_Type_vector, 3, 1, 2, MPI_INT); }

}  // namespace compmpi::test
