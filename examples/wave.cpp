// Sound waves in a periodic box of layered rock, by eighth-order finite differences, as seismic codes do it.
// Each rank has a slab, and swaps four planes with each neighbour at every step.
//
//   wave [--steps N] [--width N] [--save FILE] [--compare FILE]
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr std::ptrdiff_t reach = 4;
constexpr std::ptrdiff_t slab_planes = 24;
constexpr std::array<float, reach + 1> stencil = {-205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};

struct Options {
  int steps = 120;
  int width = 192;
  std::string save;
  std::string compare;
};

class Slab {
 public:
  Slab(int width, int rank, int ranks)
      : width_(width),
        row_(width + 2 * reach),
        plane_(row_ * row_),
        rank_(rank),
        ranks_(ranks),
        now_(plane_ * (slab_planes + 2 * reach)) {
    add_plane_waves();
    before_ = now_;
  }

  void step() {
    wrap_edges();
    swap_halos();
    for (std::ptrdiff_t z = reach; z < slab_planes + reach; ++z) {
      const float courant_squared = (rank_ * slab_planes + z) / 6 % 2 == 0 ? 0.16F : 0.09F;
      for (std::ptrdiff_t y = reach; y < width_ + reach; ++y) {
        const std::ptrdiff_t start = z * plane_ + y * row_ + reach;
        advance_row(&now_[start], &before_[start], courant_squared);
      }
    }
    now_.swap(before_);
  }

  // Without the halos.
  std::vector<float> pressure() const {
    std::vector<float> values;
    for (std::ptrdiff_t z = reach; z < slab_planes + reach; ++z) {
      for (std::ptrdiff_t y = reach; y < width_ + reach; ++y) {
        const auto row = now_.begin() + z * plane_ + y * row_ + reach;
        values.insert(values.end(), row, row + width_);
      }
    }
    return values;
  }

 private:
  // The box is full of sound from the start: an empty one would compress too well to mean anything.
  void add_plane_waves() {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    std::mt19937 random(2027);
    const auto wave_number = [&](std::ptrdiff_t cells, unsigned most) {
      return turn * (static_cast<float>(random() % (2 * most + 1)) - static_cast<float>(most)) /
             static_cast<float>(cells);
    };
    for (int wave = 0; wave < 12; ++wave) {
      const std::array k = {wave_number(width_, 5), wave_number(width_, 5),
                            wave_number(slab_planes * ranks_, 2), wave_number(100, 50)};
      for (std::ptrdiff_t i = 0; i < std::ssize(now_); ++i) {
        const std::array at = {i % row_, i / row_ % row_, i / plane_ + rank_ * slab_planes};
        now_[i] += std::sin(k[0] * static_cast<float>(at[0]) + k[1] * static_cast<float>(at[1]) +
                            k[2] * static_cast<float>(at[2]) + k[3]);
      }
    }
  }

  void wrap_edges() {
    for (std::ptrdiff_t z = reach; z < slab_planes + reach; ++z) {
      float* plane = &now_[z * plane_];
      for (float* row = plane + reach * row_; row < plane + (width_ + reach) * row_; row += row_) {
        std::copy_n(row + width_, reach, row);
        std::copy_n(row + reach, reach, row + reach + width_);
      }
      std::copy_n(plane + width_ * row_, reach * row_, plane);
      std::copy_n(plane + reach * row_, reach * row_, plane + (reach + width_) * row_);
    }
  }

  void swap_halos() {
    const auto count = static_cast<int>(reach * plane_);
    const int below = (rank_ + ranks_ - 1) % ranks_;
    const int above = (rank_ + 1) % ranks_;
    std::array<MPI_Request, 4> requests{};
    MPI_Irecv(now_.data(), count, MPI_FLOAT, below, 0, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(&now_[(slab_planes + reach) * plane_], count, MPI_FLOAT, above, 1, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Isend(&now_[slab_planes * plane_], count, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&now_[reach * plane_], count, MPI_FLOAT, below, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  }

  // Overwrites the previous step with the next.
  void advance_row(const float* __restrict now, float* __restrict other, float courant_squared) const {
    for (std::ptrdiff_t x = 0; x < width_; ++x) {
      float laplacian = 3 * stencil[0] * now[x];
      for (std::ptrdiff_t d = 1; d <= reach; ++d) {
        laplacian += stencil[d] * (now[x - d] + now[x + d] + now[x - d * row_] + now[x + d * row_] +
                                   now[x - d * plane_] + now[x + d * plane_]);
      }
      other[x] = 2 * now[x] - other[x] + courant_squared * laplacian;
    }
  }

  std::ptrdiff_t width_;
  std::ptrdiff_t row_;
  std::ptrdiff_t plane_;
  int rank_;
  int ranks_;
  std::vector<float> now_;
  std::vector<float> before_;
};

[[noreturn]] void fail(const std::string& message) {
  std::fprintf(stderr, "wave: %s\n", message.c_str());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();
}

Options parse(int argc, char** argv) {
  Options options;
  bool understood = argc % 2 == 1;
  for (int i = 1; i + 1 < argc; i += 2) {
    const std::string name = argv[i];
    if (name == "--steps")
      options.steps = std::atoi(argv[i + 1]);
    else if (name == "--width")
      options.width = std::atoi(argv[i + 1]);
    else if (name == "--save")
      options.save = argv[i + 1];
    else if (name == "--compare")
      options.compare = argv[i + 1];
    else
      understood = false;
  }
  if (!understood || options.steps < 1 || options.width < 8 || options.width > 4096) {
    fail("usage: wave [--steps N] [--width 8..4096] [--save FILE] [--compare FILE]");
  }
  return options;
}

// The file holds the ranks' slabs end to end.
void access_file(const std::string& path, bool write, std::vector<float>& values, int rank) {
  MPI_File file = MPI_FILE_NULL;
  const int mode = write ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY;
  if (MPI_File_open(MPI_COMM_WORLD, path.c_str(), mode, MPI_INFO_NULL, &file) != MPI_SUCCESS)
    fail("cannot open " + path);
  const auto count = static_cast<int>(values.size());
  const auto offset = MPI_Offset{rank} * count * MPI_Offset{sizeof(float)};
  MPI_Status status{};
  write ? MPI_File_write_at(file, offset, values.data(), count, MPI_FLOAT, &status)
        : MPI_File_read_at(file, offset, values.data(), count, MPI_FLOAT, &status);
  int done = 0;
  MPI_Get_count(&status, MPI_FLOAT, &done);
  if (done != count) fail(path + " does not hold a whole field");
  MPI_File_close(&file);
}

// As a share of the largest pressure.
float difference_from(const std::string& path, const std::vector<float>& pressure, int rank) {
  std::vector<float> reference(pressure.size());
  access_file(path, false, reference, rank);
  std::array<float, 2> largest{};
  for (std::size_t i = 0; i < pressure.size(); ++i) {
    const float difference = std::abs(pressure[i] - reference[i]);
    largest = {std::max(largest[0], std::isnan(difference) ? HUGE_VALF : difference),
               std::max(largest[1], std::abs(reference[i]))};
  }
  MPI_Allreduce(MPI_IN_PLACE, largest.data(), 2, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
  return largest[0] / largest[1];
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Options options = parse(argc, argv);
  Slab slab(options.width, rank, ranks);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int step = 0; step < options.steps; ++step) slab.step();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) std::printf("seconds: %.3f\n", MPI_Wtime() - start);

  std::vector<float> pressure = slab.pressure();
  if (!options.save.empty()) access_file(options.save, true, pressure, rank);
  if (!options.compare.empty()) {
    const float difference = difference_from(options.compare, pressure, rank);
    if (rank == 0) std::printf("difference: %.2g\n", difference);
  }
  MPI_Finalize();
}
