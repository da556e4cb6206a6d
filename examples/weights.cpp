// The start of a data-parallel training run: rank 0 broadcasts a model's weights, tensor by tensor. Sizes are
// spread evenly in the logarithm from 1 KiB up, and weights are drawn as a fresh layer's are.
//
//   weights [TENSORS] [LARGEST_BYTES]
#include <mpi.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace {

using Model = std::vector<std::vector<float>>;
constexpr long smallest_bytes = 1024;

Model empty_model(long tensors, long largest_bytes) {
  Model model;
  const double growth = static_cast<double>(largest_bytes) / smallest_bytes;
  for (long i = 0; i < tensors; ++i) {
    const double bytes =
        smallest_bytes * std::pow(growth, static_cast<double>(i) / static_cast<double>(tensors - 1));
    model.emplace_back(static_cast<std::size_t>(bytes) / sizeof(float));
  }
  std::ranges::shuffle(model, std::mt19937(1));  // the same on every rank
  return model;
}

void initialise(Model& model) {
  std::mt19937 random(2);
  for (std::vector<float>& tensor : model) {
    const double inputs = std::sqrt(static_cast<double>(tensor.size()));
    std::normal_distribution<float> weight(0, static_cast<float>(std::sqrt(2 / inputs)));
    for (float& value : tensor) value = weight(random);
  }
}

std::uint64_t checksum_of(const Model& model) {
  std::uint64_t sum = 0;
  for (const std::vector<float>& tensor : model) {
    for (const float value : tensor) sum = sum * 31 + std::bit_cast<std::uint32_t>(value);
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long tensors = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 200;
  const long largest_bytes = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 8 << 20;
  if (argc > 3 || tensors < 2 || tensors > 100'000 || largest_bytes < smallest_bytes ||
      largest_bytes > 1 << 30) {
    if (rank == 0)
      std::fputs("usage: weights [TENSORS, from 2 to 100000] [LARGEST_BYTES, from 1024 to 2^30]\n", stderr);
    MPI_Finalize();
    return EXIT_FAILURE;
  }
  Model model = empty_model(tensors, largest_bytes);
  if (rank == 0) initialise(model);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (std::vector<float>& tensor : model)
    MPI_Bcast(tensor.data(), static_cast<int>(tensor.size()), MPI_FLOAT, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;

  const std::uint64_t checksum = checksum_of(model);
  std::vector<std::uint64_t> checksums(ranks);
  MPI_Gather(&checksum, 1, MPI_UINT64_T, checksums.data(), 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    std::printf("checksum: %016" PRIx64 " on %td of %d ranks\nseconds: %.4f\n", checksums.back(),
                std::ranges::count(checksums, checksums.back()), ranks, seconds);
  }
  MPI_Finalize();
}
