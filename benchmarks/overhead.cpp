// What a preloaded library adds to an 8-byte MPI_Irecv, MPI_Isend and MPI_Waitall. Batches through the ordinary
// symbols alternate with batches straight into the MPI library, since two runs differ by more than the answer.
//
//   overhead [self]     rank 0 exchanges with rank 1, or with itself
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

namespace {

struct Calls {
  decltype(&MPI_Irecv) irecv;
  decltype(&MPI_Isend) isend;
  decltype(&MPI_Waitall) waitall;
};

Calls direct_calls() {
  Dl_info library{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &library);
  void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return {reinterpret_cast<decltype(&MPI_Irecv)>(dlsym(handle, "PMPI_Irecv")),
          reinterpret_cast<decltype(&MPI_Isend)>(dlsym(handle, "PMPI_Isend")),
          reinterpret_cast<decltype(&MPI_Waitall)>(dlsym(handle, "PMPI_Waitall"))};
}

[[gnu::noinline]] double batch_ns(const Calls& calls, int peer) {
  constexpr int exchanges = 200;
  static double value = 1;
  const double start = MPI_Wtime();
  for (int i = 0; i < exchanges; ++i) {
    double received = 0;
    std::array<MPI_Request, 2> requests{};
    calls.irecv(&received, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, requests.data());
    calls.isend(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    calls.waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    value = received + 0.37;
  }
  return 1e9 * (MPI_Wtime() - start) / exchanges;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(int rank, int peer) {
  const Calls direct = direct_calls();
  const Calls ordinary = {MPI_Irecv, MPI_Isend, MPI_Waitall};
  std::vector<double> plain;
  std::vector<double> added;
  const double end = MPI_Wtime() + 2;
  for (int more = 1; more != 0;) {
    plain.push_back(batch_ns(direct, peer));
    added.push_back(batch_ns(ordinary, peer) - plain.back());
    more = MPI_Wtime() < end ? 1 : 0;
    int peer_more = 0;
    MPI_Sendrecv(&more, 1, MPI_INT, peer, 1, &peer_more, 1, MPI_INT, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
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
  if (rank < (alone ? 1 : 2)) measure(rank, alone ? 0 : 1 - rank);
  // The other ranks only make the job span hosts, and must leave the cores alone.
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; done == 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  MPI_Finalize();
}
