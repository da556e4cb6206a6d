// Times collectives straight in the MPI library and through whatever is preloaded, in turns, and compares the
// results.
//
//   collectives FILE [NAME,...|all] [BYTES,...] [ROUNDS] [WARM_UP_ROUNDS]
//
// BYTES is the whole message: all the blocks of a gather, or of one rank in an exchange. It is the file's
// size unless given, and each rank fills it from the file, turned round by another amount each round. A time
// is the median over the rounds of the slowest rank's, from a barrier.
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <sstream>

#include "benchmarks/unwrapped.hpp"
#include "policy/values.hpp"
#include "tools/mpi_type.hpp"
#include "tools/raw_array.hpp"

namespace {

using namespace compmpi;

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
};

// The first is the MPI library's own.
using Forms = std::array<std::function<void(const Arguments&)>, 2>;

template <class Function, class Call>
Forms forms(Function* plain, Function* wrapped, Call call) {
  return {[=](const Arguments& a) { call(plain, a); }, [=](const Arguments& a) { call(wrapped, a); }};
}

#define BLOCKING(name, ...)                                                                                \
  {                                                                                                        \
#name, forms(COMPMPI_UNWRAPPED(name), MPI_##name, [](auto* f, const Arguments& a) { f(__VA_ARGS__); }) \
  }
#define IMMEDIATE(name, ...)                                                            \
  {                                                                                     \
#name, forms(COMPMPI_UNWRAPPED(name), MPI_##name, [](auto* f, const Arguments& a) { \
      MPI_Request request = MPI_REQUEST_NULL;                                           \
      f(__VA_ARGS__, &request);                                                         \
      MPI_Wait(&request, MPI_STATUS_IGNORE);                                            \
    })                                                                                  \
  }
#define BOTH(name, immediate, ...) BLOCKING(name, __VA_ARGS__), IMMEDIATE(immediate, __VA_ARGS__)

std::map<std::string, Forms> all_collectives() {
  return {
      BLOCKING(Bcast, a.in, a.all, a.type, 0, MPI_COMM_WORLD),
      BLOCKING(Allreduce, a.out, a.in, a.all, a.type, a.op, MPI_COMM_WORLD),
      BLOCKING(Reduce, a.out, a.in, a.all, a.type, a.op, 0, MPI_COMM_WORLD),
      BLOCKING(Reduce_scatter, a.out, a.in, a.counts, a.type, a.op, MPI_COMM_WORLD),
      BOTH(Allgather, Iallgather, a.out, a.each, a.type, a.in, a.each, a.type, MPI_COMM_WORLD),
      BOTH(Allgatherv, Iallgatherv, a.out, a.each, a.type, a.in, a.counts, a.offsets, a.type, MPI_COMM_WORLD),
      BOTH(Alltoall, Ialltoall, a.out, a.each, a.type, a.in, a.each, a.type, MPI_COMM_WORLD),
      BOTH(Alltoallv, Ialltoallv, a.out, a.counts, a.offsets, a.type, a.in, a.counts, a.offsets, a.type,
           MPI_COMM_WORLD),
      BOTH(Gather, Igather, a.out, a.each, a.type, a.in, a.each, a.type, 0, MPI_COMM_WORLD),
      BOTH(Gatherv, Igatherv, a.out, a.each, a.type, a.in, a.counts, a.offsets, a.type, 0, MPI_COMM_WORLD),
      BOTH(Scatter, Iscatter, a.out, a.each, a.type, a.in, a.each, a.type, 0, MPI_COMM_WORLD),
      BOTH(Scatterv, Iscatterv, a.out, a.counts, a.offsets, a.type, a.in, a.each, a.type, 0, MPI_COMM_WORLD),
      BOTH(Neighbor_allgather, Ineighbor_allgather, a.out, a.each, a.type, a.in, a.each, a.type, a.ring),
      BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, a.out, a.each, a.type, a.in, a.counts, a.offsets,
           a.type, a.ring),
      BOTH(Neighbor_alltoall, Ineighbor_alltoall, a.out, a.each, a.type, a.in, a.each, a.type, a.ring),
      BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, a.out, a.counts, a.offsets, a.type, a.in, a.counts,
           a.offsets, a.type, a.ring),
  };
}

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> words;
  std::istringstream in(list);
  for (std::string word; std::getline(in, word, ',');) words.push_back(word);
  return words;
}

class Bench {
 public:
  Bench(const std::string& path, int rounds, int warm_up_rounds)
      : array_(path, ""), rounds_(rounds), warm_up_rounds_(warm_up_rounds) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    const int periodic = 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks_, &periodic, 0, &ring_);
    if (rank_ == 0)
      std::printf("%-22s %10s %12s %12s %9s %14s\n", "call", "bytes", "plain us", "us", "speed-up",
                  "largest error");
  }

  std::size_t file_bytes() const { return array_.bytes(); }

  void measure(const std::string& name, const Forms& calls, std::size_t bytes) {
    const std::size_t width = width_of(array_.element());
    const int each = std::max(static_cast<int>(bytes / width / ranks_), 1);
    std::vector<std::byte> out(std::max(bytes, width * each * ranks_));
    std::vector<std::byte> in = out;  // one for both forms: a copy's speed depends on its alignment
    std::array<std::vector<std::byte>, 2> results;
    const std::vector<int> counts(ranks_, each);
    std::vector<int> offsets(ranks_);
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    MPI_Datatype type = mpi_type_of(array_.element());

    std::array<std::vector<double>, 2> seconds;
    for (int round = -warm_up_rounds_; round < rounds_; ++round) {
      ++fills_;
      for (int turn = 0; turn < (round < 0 ? 1 : 2); ++turn) {
        const int form = round < 0 ? 1 : (round + turn) % 2;
        const bool is_source = name == "Bcast" && rank_ == 0;
        if (round == rounds_ - 1) std::ranges::fill(in, std::byte{0});
        if (name != "Bcast" || is_source) fill(is_source ? in : out);
        barrier_(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        calls[form]({out.data(), in.data(), static_cast<int>(bytes / width), each, counts.data(),
                     offsets.data(), type, type == MPI_BYTE ? MPI_BXOR : MPI_SUM, ring_});
        if (round >= 0) seconds[form].push_back(MPI_Wtime() - start);
        barrier_(MPI_COMM_WORLD);  // ranks may share cores, so none fills while another is timed
        if (round == rounds_ - 1) results[form] = in;
      }
    }
    report(name, bytes, seconds, results);
  }

 private:
  void fill(MutableBytes buffer) const {
    for (unsigned tile = 0; !buffer.empty(); ++tile) {
      const Bytes turned = array_.rotation((fills_ * ranks_ + rank_) * 64 + tile);
      const std::size_t bytes = std::min(turned.size(), buffer.size());
      std::copy_n(turned.begin(), bytes, buffer.begin());
      buffer = buffer.subspan(bytes);
    }
  }

  void report(const std::string& name, std::size_t bytes, std::array<std::vector<double>, 2>& seconds,
              const std::array<std::vector<std::byte>, 2>& in) const {
    if (in[0] != in[1] && !is_float(array_.element()))
      throw std::runtime_error(name + " gave another result");
    double error = in[0] == in[1] ? 0 : tools::largest_error(array_.element(), in[0], in[1]);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (std::vector<double>& times : seconds) {
      MPI_Allreduce(MPI_IN_PLACE, times.data(), rounds_, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
      std::ranges::sort(times);
    }
    const double plain = seconds[0][rounds_ / 2];
    const double ours = seconds[1][rounds_ / 2];
    if (rank_ != 0) return;
    std::printf("%-22s %10zu %12.2f %12.2f %8.2fx %14.3g\n", name.c_str(), bytes, 1e6 * plain, 1e6 * ours,
                plain / ours, error);
    std::fflush(stdout);
  }

  tools::RawArray array_;
  int rounds_;
  int warm_up_rounds_;
  int rank_ = 0;
  int ranks_ = 0;
  unsigned fills_ = 0;
  MPI_Comm ring_ = MPI_COMM_NULL;
  decltype(&MPI_Barrier) barrier_ = COMPMPI_UNWRAPPED(Barrier);
};

void run(std::vector<std::string> arguments) {
  const std::vector<std::string> defaults = {"", "all", "", "15", "0"};
  if (arguments.empty() || arguments.size() > defaults.size())
    throw std::runtime_error("usage: collectives FILE [NAME,...|all] [BYTES,...] [ROUNDS] [WARM_UP_ROUNDS]");
  arguments.insert(arguments.end(), defaults.begin() + std::ssize(arguments), defaults.end());
  Bench bench(arguments[0], std::clamp(std::stoi(arguments[3]), 1, 500), std::stoi(arguments[4]));
  const std::map<std::string, Forms> collectives = all_collectives();
  std::vector<std::string> names = split(arguments[1]);
  if (arguments[1] == "all") {
    names.clear();
    for (const auto& entry : collectives) names.push_back(entry.first);
  }
  for (const std::string& name : names) {
    if (!collectives.contains(name)) throw std::runtime_error(name + " is not a collective such as Bcast");
    for (const std::string& size :
         split(arguments[2].empty() ? std::to_string(bench.file_bytes()) : arguments[2])) {
      const std::optional<std::size_t> bytes = policy::parse_size(size);
      if (!bytes || *bytes > GiB) throw std::runtime_error(size + " is not a size of up to 1G");
      bench.measure(name, collectives.at(name), *bytes);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    run({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "collectives: %s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Finalize();
}
