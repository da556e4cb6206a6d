// Sends each file from rank 0 to rank 1, as one message of the type that its extension names. Prints the
// seconds that a message takes, and how many times fewer bytes than the file's left the sender's host for it.
//
//   payloads SECONDS FILE...   Over and over, turned round by another amount each time. After a warm-up,
//                              for about that long. The time is the median.
//   payloads once FILE...      In turn, as the steps of a simulation would be.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "benchmarks/main.hpp"
#include "tools/mpi_type.hpp"
#include "tools/raw_array.hpp"

namespace {

using namespace compmpi;

// By the kernel's count, on all of this host's links but the loopback.
double transmitted_bytes() {
  std::ifstream devices("/proc/self/net/dev");
  double total = 0;
  for (std::string line; std::getline(devices, line);) {
    std::istringstream words(line);
    std::string name;
    std::array<double, 9> counts{};
    words >> name;
    for (double& count : counts) words >> count;
    if (words && name != "lo:") total += counts.back();
  }
  return total;
}

class Stream {
 public:
  Stream(const std::string& path, MPI_Comm comm)
      : path_(path), array_(path, ""), received_(array_.bytes()), comm_(comm) {
    MPI_Comm_rank(comm, &rank_);
  }

  void send_once() {
    const double before = transmitted_bytes();
    const double seconds = send(array_.unturned());
    check(array_.unturned());
    print(seconds, transmitted_bytes() - before);
  }

  void send_for(double seconds) {
    constexpr unsigned warm_up_rounds = 8;
    double round_seconds = 0;
    for (unsigned round = 0; round < warm_up_rounds; ++round) round_seconds = send(array_.rotation(round));
    unsigned rounds = static_cast<unsigned>(std::clamp(seconds / round_seconds, 5.0, 2000.0));
    MPI_Bcast(&rounds, 1, MPI_UNSIGNED, 0, comm_);
    std::vector<double> times(rounds);
    const double before = transmitted_bytes();
    for (unsigned round = 0; round < rounds; ++round)
      times[round] = send(array_.rotation(warm_up_rounds + round));
    const double wire_bytes = (transmitted_bytes() - before) / rounds;
    check(array_.rotation(warm_up_rounds + rounds - 1));
    std::ranges::sort(times);
    print(times[rounds / 2], wire_bytes);
  }

 private:
  double send(Bytes message) {
    const auto count = static_cast<int>(message.size() / width_of(array_.element()));
    MPI_Datatype type = mpi_type_of(array_.element());
    const double start = MPI_Wtime();
    if (rank_ == 0) {
      MPI_Send(message.data(), count, type, 1, 0, comm_);
      MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, comm_, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(received_.data(), count, type, 0, 0, comm_, MPI_STATUS_IGNORE);
      MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, comm_);
    }
    return MPI_Wtime() - start;
  }

  void check(Bytes sent) const {
    const bool may_differ = is_float(array_.element()) && std::getenv("COMPMPI_LOSSY") != nullptr;
    if (rank_ == 1 && !may_differ && !std::ranges::equal(sent, received_))
      throw std::runtime_error(path_.string() + " arrived changed");
  }

  void print(double seconds, double wire_bytes) const {
    if (rank_ == 0)
      std::printf("%.9f %.3f %s\n", seconds, static_cast<double>(array_.bytes()) / wire_bytes,
                  path_.filename().c_str());
  }

  std::filesystem::path path_;
  tools::RawArray array_;
  std::vector<std::byte> received_;
  MPI_Comm comm_;
  int rank_ = 0;
};

void run(const std::vector<std::string>& arguments) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (arguments.size() < 2 || ranks != 2)
    throw std::runtime_error("usage, on 2 ranks: payloads SECONDS|once FILE...");
  for (const std::string& path : std::span(arguments).subspan(1)) {
    if (arguments[0] == "once") {
      Stream stream(path, MPI_COMM_WORLD);
      MPI_Barrier(MPI_COMM_WORLD);
      stream.send_once();
      continue;
    }
    MPI_Comm own = MPI_COMM_NULL;  // each file stands for another program
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    Stream(path, own).send_for(std::stod(arguments[0]));
    MPI_Comm_free(&own);
  }
}

}  // namespace

int main(int argc, char** argv) { return run_as_job(argc, argv, run); }
