// What a preloaded library adds to an MPI_Irecv, MPI_Isend and MPI_Waitall of random bytes. Batches through
// the ordinary symbols alternate with batches straight into the MPI library, since two runs differ by more
// than the answer.
//
//   overhead [pair|self] [BYTES]     rank 0 exchanges 8 bytes, or BYTES, with rank 1 or with itself
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "benchmarks/unwrapped.hpp"

namespace {

struct Calls {
  decltype(&MPI_Irecv) irecv;
  decltype(&MPI_Isend) isend;
  decltype(&MPI_Waitall) waitall;
};

Calls direct_calls() {
  return {COMPMPI_UNWRAPPED(Irecv), COMPMPI_UNWRAPPED(Isend), COMPMPI_UNWRAPPED(Waitall)};
}

// Each message is a different stretch of a long run of random bytes.
class Traffic {
 public:
  Traffic(int peer, int bytes) : peer_(peer), bytes_(bytes), noise_(bytes + stretches), received_(bytes) {
    std::mt19937 random(std::random_device{}());
    for (char& byte : noise_) byte = static_cast<char>(random());
  }

  [[gnu::noinline]] double batch_ns(const Calls& calls) {
    const int exchanges = std::clamp(1'000'000 / bytes_, 2, 200);
    const double start = MPI_Wtime();
    for (int i = 0; i < exchanges; ++i) {
      std::array<MPI_Request, 2> requests{};
      calls.irecv(received_.data(), bytes_, MPI_BYTE, peer_, 0, MPI_COMM_WORLD, requests.data());
      char* stretch = &noise_[next_++ % stretches];
      ++*stretch;  // the stretches come round again
      calls.isend(stretch, bytes_, MPI_BYTE, peer_, 0, MPI_COMM_WORLD, &requests[1]);
      calls.waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    }
    return 1e9 * (MPI_Wtime() - start) / exchanges;
  }

 private:
  static constexpr std::size_t stretches = 1 << 20;
  int peer_;
  int bytes_;
  std::vector<char> noise_;
  std::vector<char> received_;
  std::size_t next_ = 0;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(int rank, int peer, int bytes) {
  Traffic traffic(peer, bytes);
  const Calls direct = direct_calls();
  const Calls ordinary = {MPI_Irecv, MPI_Isend, MPI_Waitall};
  std::vector<double> plain;
  std::vector<double> added;
  const double end = MPI_Wtime() + 1;
  for (int more = 1; more != 0;) {
    plain.push_back(traffic.batch_ns(direct));
    added.push_back(traffic.batch_ns(ordinary) - plain.back());
    more = MPI_Wtime() < end ? 1 : 0;
    int peer_more = 0;
    MPI_Sendrecv(&more, 1, MPI_INT, peer, 1, &peer_more, 1, MPI_INT, peer, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    more &= peer_more;
  }
  if (rank == 0) std::printf("plain: %.1f ns\nadded: %.1f ns\n", median(plain), median(added));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool alone = argc > 1 && std::string_view(argv[1]) == "self";
  if (rank < (alone ? 1 : 2))
    measure(rank, alone ? 0 : 1 - rank, argc > 2 ? std::max(std::atoi(argv[2]), 1) : 8);
  // The other ranks only make the job span hosts, and must leave the cores alone.
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; done == 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE))
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  MPI_Finalize();
}
