#include "examples/cg/mpi_network.hpp"

#include <algorithm>
#include <numeric>

namespace cg {

MpiNetwork::MpiNetwork(const std::vector<int>& ghosts, int rows, Share share) {
  std::vector<int> in_starts(share.ranks + 1);
  for (int rank = 0; rank <= share.ranks; ++rank)
    in_starts[rank] =
        static_cast<int>(std::ranges::lower_bound(ghosts, share.first_row(rows, rank)) - ghosts.begin());
  std::vector<int> in_counts(share.ranks);
  std::transform(in_starts.begin() + 1, in_starts.end(), in_starts.begin(), in_counts.begin(), std::minus());
  std::vector<int> out_counts(share.ranks);
  MPI_Alltoall(in_counts.data(), 1, MPI_INT, out_counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> out_starts(share.ranks + 1);
  std::partial_sum(out_counts.begin(), out_counts.end(), out_starts.begin() + 1);
  rows_to_send_.resize(out_starts.back());
  MPI_Alltoallv(ghosts.data(), in_counts.data(), in_starts.data(), MPI_INT, rows_to_send_.data(),
                out_counts.data(), out_starts.data(), MPI_INT, MPI_COMM_WORLD);
  for (int& row : rows_to_send_) row -= share.begin(rows);
  for (int rank = 0; rank < share.ranks; ++rank) {
    if (in_counts[rank] > 0) sources_.push_back({rank, in_starts[rank], in_counts[rank]});
    if (out_counts[rank] > 0) destinations_.push_back({rank, out_starts[rank], out_counts[rank]});
  }
  exchange_.resize(sources_.size() + destinations_.size(), MPI_REQUEST_NULL);
}

void MpiNetwork::begin_exchange(const double* to_send, double* ghosts, bool exact) {
  MPI_Datatype type = exact ? MPI_UINT64_T : MPI_DOUBLE;  // nothing may round an integer
  MPI_Request* request = exchange_.data();
  for (const auto [rank, start, count] : sources_)
    MPI_Irecv(ghosts + start, count, type, rank, 0, MPI_COMM_WORLD, request++);
  for (const auto [rank, start, count] : destinations_)
    MPI_Isend(to_send + start, count, type, rank, 0, MPI_COMM_WORLD, request++);
}

void MpiNetwork::end_exchange() {
  MPI_Waitall(static_cast<int>(exchange_.size()), exchange_.data(), MPI_STATUSES_IGNORE);
}

void MpiNetwork::sum(std::span<double> terms) {
  MPI_Allreduce(MPI_IN_PLACE, terms.data(), static_cast<int>(terms.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
}

void MpiNetwork::begin_sum(std::span<double> terms) {
  MPI_Iallreduce(MPI_IN_PLACE, terms.data(), static_cast<int>(terms.size()), MPI_DOUBLE, MPI_SUM,
                 MPI_COMM_WORLD, &sum_);
}

void MpiNetwork::end_sum() { MPI_Wait(&sum_, MPI_STATUS_IGNORE); }

bool MpiNetwork::poll() {
  int exchanged = 0;
  int summed = 0;
  MPI_Testall(static_cast<int>(exchange_.size()), exchange_.data(), &exchanged, MPI_STATUSES_IGNORE);
  MPI_Test(&sum_, &summed, MPI_STATUS_IGNORE);
  return exchanged == 0 || summed == 0;
}

}  // namespace cg
