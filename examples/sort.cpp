// Sorts integer keys across the ranks, as a database or a particle code does. A histogram of the keys' top
// bits says where to split them evenly, an alltoall sends each to its rank, and a counting sort finishes the
// job.
//
//   sort [KEYS_PER_RANK]
#include <mpi.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

namespace {

using Key = std::int32_t;
constexpr int key_bits = 24;
constexpr int bucket_bits = 14;
constexpr std::size_t buckets = 1 << bucket_bits;

int bucket_of(Key key) { return key >> (key_bits - bucket_bits); }

// A bell curve, so that equal ranges would not share the keys out evenly.
std::vector<Key> make_keys(int count, int rank) {
  std::mt19937 random(rank);
  std::vector<Key> keys(count);
  for (Key& key : keys) {
    for (int term = 0; term < 4; ++term) key += static_cast<Key>(random() >> (32 - key_bits + 2));
  }
  return keys;
}

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

// Keeps the order of keys with equal digits. Returns how many have each digit.
template <class Digit>
std::vector<int> sort_by(std::vector<Key>& keys, std::size_t digits, Digit digit_of) {
  std::vector<int> counts(digits);
  for (const Key key : keys) ++counts[digit_of(key)];
  std::vector<int> next = starts_of(counts);
  std::vector<Key> sorted(keys.size());
  for (const Key key : keys) sorted[next[digit_of(key)]++] = key;
  keys.swap(sorted);
  return counts;
}

std::vector<Key> sort_across_ranks(std::vector<Key> keys, int ranks) {
  const std::vector<int> own = sort_by(keys, buckets, bucket_of);
  std::vector<std::int64_t> all(own.begin(), own.end());
  MPI_Allreduce(MPI_IN_PLACE, all.data(), buckets, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);

  const std::int64_t share = std::accumulate(all.begin(), all.end(), std::int64_t{0}) / ranks + 1;
  std::vector<int> out_counts(ranks);
  std::vector<int> in_counts(ranks);
  for (std::int64_t bucket = 0, before = 0; bucket < std::ssize(all); before += all[bucket++])
    out_counts[before / share] += own[bucket];
  MPI_Alltoall(out_counts.data(), 1, MPI_INT, in_counts.data(), 1, MPI_INT, MPI_COMM_WORLD);

  const std::vector<int> in_starts = starts_of(in_counts);
  std::vector<Key> mine(in_starts.back());
  MPI_Alltoallv(keys.data(), out_counts.data(), starts_of(out_counts).data(), MPI_INT32_T, mine.data(),
                in_counts.data(), in_starts.data(), MPI_INT32_T, MPI_COMM_WORLD);
  constexpr int low_digits = 1 << (key_bits - bucket_bits);
  sort_by(mine, low_digits, [](Key key) { return key % low_digits; });
  sort_by(mine, buckets, bucket_of);
  return mine;
}

// Depends on every key and its place in the whole order. 0 if any rank's keys are out of order.
std::uint64_t checksum_of(const std::vector<Key>& keys, int rank) {
  Key highest_before = 0;
  const Key highest = keys.empty() ? 0 : keys.back();
  MPI_Exscan(&highest, &highest_before, 1, MPI_INT32_T, MPI_MAX, MPI_COMM_WORLD);
  int sorted = std::ranges::is_sorted(keys) && (rank == 0 || keys.empty() || keys.front() >= highest_before);
  MPI_Allreduce(MPI_IN_PLACE, &sorted, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  std::uint64_t place = keys.size();
  MPI_Scan(MPI_IN_PLACE, &place, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  std::uint64_t sum = 0;
  place -= keys.size();
  for (const auto key : keys) sum += ++place * key;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return sorted != 0 ? sum : 0;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long count = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 4'000'000;
  if (argc > 2 || count < 100 || count > 500'000'000) {
    if (rank == 0) std::fputs("usage: sort [KEYS_PER_RANK, from 100 to 500000000]\n", stderr);
    MPI_Finalize();
    return EXIT_FAILURE;
  }
  std::vector<Key> keys = make_keys(static_cast<int>(count), rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  keys = sort_across_ranks(std::move(keys), ranks);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  const std::uint64_t checksum = checksum_of(keys, rank);
  if (rank == 0 && checksum != 0) std::printf("checksum: %016" PRIx64 "\nseconds: %.4f\n", checksum, seconds);
  if (rank == 0 && checksum == 0) std::fputs("sort: the keys are out of order\n", stderr);
  MPI_Finalize();
  return checksum != 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
