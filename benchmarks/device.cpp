// Times a GPU plug-in's kernels beside a copy on the device, and a send between two ranks beside one that is
// staged by hand. Times are medians on the host's clock, from the launch until the stream is idle.
//
//   device PLUGIN FILE.f32 [MIB]     on two ranks; the file is tiled to 256 MiB, or MIB
#include <mpi.h>

#include <cstdio>
#include <functional>
#include <stdexcept>

#include "benchmarks/main.hpp"
#include "benchmarks/unwrapped.hpp"
#include "gpu/loading.hpp"
#include "tools/raw_array.hpp"

namespace {

using namespace compmpi;
using codecs::CodecId;
using codecs::Element;
using Mode = codecs::Loss::Mode;

constexpr int rounds = 11;
constexpr std::size_t shift_bytes =
    4096;  // between the starts of two rounds, so that no round repeats another's bytes

double median_seconds(const std::function<void(int round)>& before,
                      const std::function<void(int round)>& timed) {
  std::vector<double> seconds;
  for (int round = 0; round < rounds; ++round) {
    before(round);
    const double start = MPI_Wtime();
    timed(round);
    seconds.push_back(MPI_Wtime() - start);
  }
  std::ranges::sort(seconds);
  return seconds[rounds / 2];
}

class Bench {
 public:
  Bench(gpu::Device& device, const tools::RawArray& array, std::size_t bytes)
      : device_(device),
        queue_(*device.open_queue()),
        bytes_(bytes),
        range_(codecs::finite_range(Element::f32, array.rotation(0))),
        values_(allocate(gpu::Memory::device, bytes + rounds * shift_bytes)),
        decoded_(allocate(gpu::Memory::device, bytes)),
        chunk_(allocate(gpu::Memory::device, codecs::max_chunk_bytes(bytes))),
        pinned_(allocate(gpu::Memory::pinned, codecs::max_chunk_bytes(bytes))) {
    if (!queue_.prepare()) throw std::bad_alloc();
    for (std::size_t at = 0, all = bytes + rounds * shift_bytes; at < all; at += array.bytes())
      queue_.copy(values_ + at, array.rotation(at / array.bytes()).data(), std::min(array.bytes(), all - at));
    finish();
  }

  void time_kernels() {
    const double copy = median_seconds([](int) {},
                                       [&](int round) {
                                         queue_.copy(decoded_, values(round), bytes_);
                                         finish();
                                       });
    std::printf("%-34s %8s %12s %12s\n", "", "ratio", "encode GB/s", "decode GB/s");
    std::printf("%-34s %8s %12.1f\n", "copy on the device", "", gigabytes(bytes_) / copy);
    time_codec("exact", CodecId::exact, {});
    time_codec("bounded, rel:1e-4, range known", CodecId::bounded, {Mode::relative, 1e-4});
    time_codec("zfp, rate:8", CodecId::zfp, {Mode::rate, 8});
    const double range = median_seconds([](int) {},
                                        [&](int round) {
                                          queue_.find_range(Element::f32, values(round), bytes_);
                                          finish();
                                        });
    std::printf("%-34s %8s %12.1f\n", "finding the range", "", gigabytes(bytes_) / range);
    const codecs::Encoding bounded = encoding(CodecId::bounded, {Mode::relative, 1e-4});
    const double chunk = median_seconds(
        [](int) {}, [&](int round) { encode(bounded, round, std::min(bytes_, MiB), pinned_); });
    std::printf("one chunk of 1 MiB into pinned memory: %.1f us\n", 1e6 * chunk);
  }

  void time_sends(int rank) {
    const std::size_t bytes = bytes_ / 4;
    const auto count = static_cast<int>(bytes / sizeof(float));
    const auto meet = [](int) { MPI_Barrier(MPI_COMM_WORLD); };
    const auto plain_send = COMPMPI_UNWRAPPED(Send);
    const auto plain_receive = COMPMPI_UNWRAPPED(Recv);
    const double by_hand = median_seconds(meet, [&](int round) {
      if (rank == 0) queue_.copy(pinned_, values(round), bytes), finish();
      if (rank == 0) plain_send(pinned_, count, MPI_FLOAT, 1, 0, MPI_COMM_WORLD);
      if (rank == 1) plain_receive(pinned_, count, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (rank == 1) queue_.copy(decoded_, pinned_, bytes), finish();
      meet(round);
    });
    const double ours = median_seconds(meet, [&](int round) {
      if (rank == 0) MPI_Send(values(round), count, MPI_FLOAT, 1, 0, MPI_COMM_WORLD);
      if (rank == 1) MPI_Recv(decoded_, count, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      meet(round);
    });
    if (rank != 0) return;
    std::printf("a send of %zu KiB: %.3f ms, and %.3f ms staged by hand: %.2fx\n", bytes / KiB, 1e3 * ours,
                1e3 * by_hand, by_hand / ours);
  }

 private:
  static double gigabytes(std::size_t bytes) { return 1e-9 * static_cast<double>(bytes); }
  std::byte* values(int round) const { return values_ + round * shift_bytes; }

  std::byte* allocate(gpu::Memory memory, std::size_t bytes) {
    std::byte* address = device_.allocate(memory, bytes);
    if (address == nullptr) throw std::bad_alloc();
    return address;
  }

  void finish() {
    if (const gpu::Error error = queue_.finish()) throw std::runtime_error(error);
  }

  void finish_codec() {
    finish();
    if (queue_.outcome().failed) throw std::runtime_error("a codec gave up on this data");
  }

  codecs::Encoding encoding(CodecId codec, const codecs::Loss& loss) const {
    return codecs::encoding_for(codec, Element::f32, codecs::tolerance_for(loss, Element::f32, range_));
  }

  void encode(const codecs::Encoding& how, int round, std::size_t bytes, std::byte* chunk) {
    queue_.encode(how, values(round), bytes, chunk);
    finish_codec();
  }

  void time_codec(const char* name, CodecId codec, const codecs::Loss& loss) {
    const codecs::Encoding how = encoding(codec, loss);
    const double encoding_seconds =
        median_seconds([](int) {}, [&](int round) { encode(how, round, bytes_, chunk_); });
    const double ratio = static_cast<double>(bytes_) / queue_.outcome().chunk_bytes;
    const auto prepare = [&](int round) {
      encode(how, round, bytes_, chunk_);
      queue_.copy(pinned_, chunk_, sizeof(gpu::ChunkStart));
      finish();
    };
    const double decoding_seconds = median_seconds(prepare, [&](int) {
      queue_.decode(load<gpu::ChunkStart>(pinned_), chunk_, gpu::Combine::replace, decoded_);
      finish_codec();
    });
    std::printf("%-34s %8.2f %12.1f %12.1f\n", name, ratio, gigabytes(bytes_) / encoding_seconds,
                gigabytes(bytes_) / decoding_seconds);
  }

  gpu::Device& device_;
  gpu::Queue& queue_;
  std::size_t bytes_;
  codecs::Range range_;
  std::byte* values_;
  std::byte* decoded_;
  std::byte* chunk_;
  std::byte* pinned_;
};

void run(const std::vector<std::string>& arguments) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int mebibytes = arguments.size() == 3 ? std::stoi(arguments[2]) : 256;
  if (arguments.size() < 2 || ranks != 2 || mebibytes < 1 || mebibytes > 256)
    throw std::runtime_error("usage, on two ranks: device PLUGIN FILE.f32 [MIB, up to 256]");
  gpu::Runtime* runtime = gpu::load_plugin(arguments[0]);
  if (runtime == nullptr) throw std::runtime_error(dlerror());
  gpu::Device* device = runtime->device_numbered(0);
  if (device == nullptr) throw std::runtime_error("there is no GPU");
  Bench bench(*device, tools::RawArray(arguments[1], "f32"), mebibytes * MiB);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) bench.time_kernels();
  bench.time_sends(rank);
}

}  // namespace

int main(int argc, char** argv) { return run_as_job(argc, argv, run); }
