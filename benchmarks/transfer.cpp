// Times messages from rank 0 to the last rank, and checks what arrives. Prints the median in seconds.
//
//   transfer FILE [ROUNDS] [send|isend|exchange] [TYPE]
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>

#include "benchmarks/main.hpp"
#include "tools/mpi_type.hpp"
#include "tools/raw_array.hpp"

namespace {

using namespace compmpi;

void transfer(const std::string& pattern, Bytes out, MutableBytes in, codecs::Element element, int peer,
              bool sender) {
  const auto count = static_cast<int>(out.size() / width_of(element));
  MPI_Datatype type = mpi_type_of(element);
  std::array requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  const bool both = pattern == "exchange";
  if (pattern == "send") {
    sender ? MPI_Send(out.data(), count, type, peer, 0, MPI_COMM_WORLD)
           : MPI_Recv(in.data(), count, type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    if (both || !sender) MPI_Irecv(in.data(), count, type, peer, 0, MPI_COMM_WORLD, &requests[0]);
    if (both || sender) MPI_Isend(out.data(), count, type, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  }
}

void measure(const std::vector<std::string>& arguments) {
  const auto argument = [&](std::size_t index, const char* otherwise) {
    return index < arguments.size() ? arguments[index] : otherwise;
  };
  const std::string pattern = argument(2, "send");
  const int rounds = std::stoi(argument(1, "40"));
  if (arguments.empty() || rounds < 1 || (pattern != "send" && pattern != "isend" && pattern != "exchange")) {
    throw std::runtime_error("usage: transfer FILE [ROUNDS] [send|isend|exchange] [TYPE]");
  }
  const tools::RawArray array(arguments[0], argument(3, ""));
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank != 0 && rank != ranks - 1) return;

  const int peer = ranks - 1 - rank;
  std::vector<std::byte> received(array.bytes());
  std::vector<double> seconds;
  const auto meet = [&] {
    MPI_Sendrecv(nullptr, 0, MPI_BYTE, peer, 1, nullptr, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  };
  double worst_error = 0;
  for (int round = 0; round < rounds; ++round) {
    const Bytes sent = array.rotation(round);
    meet();
    const double start = MPI_Wtime();
    transfer(pattern, sent, received, array.element(), peer, rank == 0);
    meet();
    seconds.push_back(MPI_Wtime() - start);
    // Checking every round would rest the link, and a shaped link saves up for a burst.
    if (rank == 0 || (round % 16 != 0 && round != rounds - 1) || std::ranges::equal(sent, received)) continue;
    if (!is_float(array.element())) throw std::runtime_error("the data arrived changed");
    worst_error = std::max(worst_error, tools::largest_error(array.element(), sent, received));
  }
  MPI_Sendrecv_replace(&worst_error, 1, MPI_DOUBLE, peer, 2, peer, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  std::ranges::sort(seconds);
  if (rank == 0)
    std::printf("seconds: %.9f\nlargest error: %.3g\n", seconds[seconds.size() / 2], worst_error);
}

}  // namespace

int main(int argc, char** argv) { return run_as_job(argc, argv, measure); }
