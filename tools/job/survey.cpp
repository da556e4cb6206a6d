#include <mpi.h>

#include "tools/job/entries.hpp"

int compmpi_survey(const std::function<std::string()>& ask, std::vector<std::string>& texts) {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int ranks = 0;
  int rank_in_node = 0;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank_in_node);
  MPI_Comm_free(&node);

  const std::string own = rank_in_node == 0 ? ask() : "";
  const auto length = static_cast<int>(own.size());
  std::vector<int> lengths(ranks);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> starts = {0};
  for (const int some : lengths) starts.push_back(starts.back() + some);
  std::string all(rank == 0 ? starts.back() : 0, '\0');
  MPI_Gatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, 0,
              MPI_COMM_WORLD);
  for (int i = 0; i < ranks && rank == 0; ++i) {
    if (lengths[i] > 0) texts.push_back(all.substr(starts[i], lengths[i]));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return ranks;
}
