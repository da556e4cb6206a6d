// Times calls straight in the MPI library and through whatever is preloaded, in turns, and compares the
// results.
//
//   calls FILE [NAME,...|all] [BYTES,...] [ROUNDS|SECONDSs] [WARM_UP_ROUNDS]
//
// BYTES is the whole message: all the blocks of a gather, or of one rank in an exchange. It is the file's
// size unless given, and each rank fills it from the file, turned round by another amount each round. A time
// is the median over the rounds of the slowest rank's, from a barrier.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <sstream>

#include "benchmarks/cases.hpp"
#include "benchmarks/main.hpp"
#include "benchmarks/unwrapped.hpp"
#include "policy/values.hpp"
#include "tools/mpi_type.hpp"
#include "tools/raw_array.hpp"

namespace {

using namespace compmpi;

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> words;
  std::istringstream in(list);
  for (std::string word; std::getline(in, word, ',');) words.push_back(word);
  return words;
}

class Bench {
 public:
  Bench(const std::string& path, const std::string& rounds, int warm_up_rounds)
      : array_(path, ""),
        seconds_for_each_(rounds.ends_with('s') ? std::stod(rounds) : 0),
        rounds_(std::clamp(std::stoi(rounds), 1, most_rounds)),
        warm_up_rounds_(warm_up_rounds) {
    MPI_Datatype eight = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(8, mpi_type_of(array_.element()), &eight);
    MPI_Type_create_resized(eight, 0, static_cast<MPI_Aint>(16 * width_of(array_.element())), &strided_);
    MPI_Type_commit(&strided_);
    MPI_Type_free(&eight);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    const int periodic = 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks_, &periodic, 0, &ring_);
    if (rank_ == 0)
      std::printf("%-22s %10s %12s %12s %9s %14s\n", "call", "bytes", "plain us", "us", "speed-up",
                  "largest error");
  }

  ~Bench() { MPI_Type_free(&strided_); }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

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

    const bool is_source = name == "Bcast" && rank_ == 0;
    const auto time = [&](int form) {
      if (name != "Bcast" || is_source) fill(is_source ? in : out);
      barrier_(MPI_COMM_WORLD);
      const double start = MPI_Wtime();
      calls[form]({out.data(), in.data(), static_cast<int>(bytes / width), each, counts.data(),
                   offsets.data(), type, type == MPI_BYTE ? MPI_BXOR : MPI_SUM, ring_, strided_, rank_,
                   ranks_ - 1 - rank_});
      const double taken = MPI_Wtime() - start;
      barrier_(MPI_COMM_WORLD);  // ranks may share cores, so none fills while another is timed
      return taken;
    };
    if (seconds_for_each_ > 0) fit_rounds([&] { time(0); });

    std::array<std::vector<double>, 2> seconds;
    for (int round = -warm_up_rounds_; round < rounds_; ++round) {
      ++fills_;
      if (round < 0) time(1);
      for (int turn = 0; turn < 2 && round >= 0; ++turn) {
        const int form = (round + turn) % 2;
        if (round == rounds_ - 1) std::ranges::fill(in, std::byte{0});
        seconds[form].push_back(time(form));
        if (round == rounds_ - 1) results[form] = in;
      }
    }
    report(name, bytes, seconds, results);
  }

 private:
  static constexpr int most_rounds = 501;

  // A fifth of the time goes to warming up.
  void fit_rounds(const std::function<void()>& round) {
    double shortest = HUGE_VAL;
    for (int i = 0; i < 3 && (i == 0 || shortest < seconds_for_each_ / 20); ++i) {
      const double start = MPI_Wtime();
      round();
      shortest = std::min(shortest, MPI_Wtime() - start);
      MPI_Allreduce(MPI_IN_PLACE, &shortest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    rounds_ = static_cast<int>(std::clamp<double>(0.4 * seconds_for_each_ / shortest, 1, most_rounds)) | 1;
    warm_up_rounds_ = rounds_ / 2;
  }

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
  double seconds_for_each_;  // 0 if the rounds are given
  int rounds_;
  int warm_up_rounds_;
  int rank_ = 0;
  int ranks_ = 0;
  unsigned fills_ = 0;
  MPI_Datatype strided_ = MPI_DATATYPE_NULL;
  MPI_Comm ring_ = MPI_COMM_NULL;
  decltype(&MPI_Barrier) barrier_ = COMPMPI_UNWRAPPED(Barrier);
};

void run(std::vector<std::string> arguments) {
  const std::vector<std::string> defaults = {"", "all", "", "15", "0"};
  if (arguments.empty() || arguments.size() > defaults.size())
    throw std::runtime_error(
        "usage: calls FILE [NAME,...|all] [BYTES,...] [ROUNDS|SECONDSs] [WARM_UP_ROUNDS]");
  arguments.insert(arguments.end(), defaults.begin() + std::ssize(arguments), defaults.end());
  Bench bench(arguments[0], arguments[3], std::stoi(arguments[4]));
  const std::map<std::string, Forms> cases = all_cases();
  std::vector<std::string> names = split(arguments[1]);
  if (arguments[1] == "all") {
    names.clear();
    for (const auto& entry : cases) names.push_back(entry.first);
  }
  for (const std::string& name : names) {
    if (!cases.contains(name)) throw std::runtime_error(name + " is not a call such as Send or Bcast");
    for (const std::string& size :
         split(arguments[2].empty() ? std::to_string(bench.file_bytes()) : arguments[2])) {
      const std::optional<std::size_t> bytes = policy::parse_size(size);
      if (!bytes || *bytes > GiB) throw std::runtime_error(size + " is not a size of up to 1G");
      bench.measure(name, cases.at(name), *bytes);
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return run_as_job(argc, argv, run); }
