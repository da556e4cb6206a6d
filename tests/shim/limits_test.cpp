// Memory, and messages beyond 32 bits.
#include <fstream>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

std::size_t resident_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  std::size_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * KiB;
}

std::size_t peak_resident_bytes() { return resident_bytes("VmHWM:"); }

// Half random, so that compressed messages still take room.
Data half_random(std::size_t bytes) {
  Data data = random_bytes(bytes, 1);
  for (std::size_t i = 0; i < bytes; ++i) data[i] &= i % 4 < 2 ? std::byte{0xff} : std::byte{0};
  return data;
}

// Gigabytes of addresses over one small piece of memory, with private pages at a few marked places.
class Mirage {
 public:
  static constexpr std::size_t period = 16 * MiB;

  explicit Mirage(std::size_t bytes) : bytes_(bytes), mapped_(round_up(bytes, period)) {
    const int file = memfd_create("mirage", 0);
    REQUIRE(ftruncate(file, period) == 0);
    data_ = static_cast<std::byte*>(
        mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    for (std::size_t at = 0; at < mapped_; at += period) {
      const int sharing = at % GiB == 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
      REQUIRE(mmap(data_ + at, period, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, at % GiB == 0 ? -1 : file,
                   0) != MAP_FAILED);
    }
    close(file);
  }
  ~Mirage() { munmap(data_, mapped_); }
  Mirage(const Mirage&) = delete;
  Mirage& operator=(const Mirage&) = delete;

  std::byte* data() const { return data_; }

  void fill() {
    for_each_piece(
        [](MutableBytes piece, const Data& contents) { std::ranges::copy(contents, piece.begin()); });
  }
  void check() {
    for_each_piece(
        [](MutableBytes piece, const Data& contents) { CHECK(std::ranges::equal(piece, contents)); });
  }

 private:
  template <class Visit>
  void for_each_piece(Visit visit) {
    visit({data_ + period, period}, compressible_bytes(period, 99));
    for (std::size_t at = 0; at < bytes_; at += GiB) {
      const std::size_t length = std::min(period, bytes_ - at);
      visit({data_ + at, length}, compressible_bytes(length, at / GiB));
    }
  }

  std::size_t bytes_;
  std::size_t mapped_;
  std::byte* data_;
};

}  // namespace

// First, before another test raises the peak.
TEST_CASE("history stays within the budget with ten thousand series", "[ours][alone][memory]") {
  constexpr int series = 10'000;
  const std::vector<double> steps = particles<double>(3 * series, 1, 0);
  std::vector<double> message;
  const ExpectCompressed expect(2 * series);
  const std::size_t before = peak_resident_bytes();
  int wrong = 0;
  for (int i = 0; i < 2 * series; ++i) {
    const int count = 1000 + i / 2;
    const auto expected = [&](int index) { return steps[index] + 0x1p-20 * (i % 2); };
    message.resize(count);
    for (int index = 0; index < count && rank_in() == 0; ++index) message[index] = expected(index);
    if (rank_in() == 0) MPI_Ssend(message.data(), count, MPI_DOUBLE, 1, 0, WORLD);
    if (rank_in() == 1) MPI_Recv(message.data(), count, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    wrong += message.front() != expected(0) || message.back() != expected(count - 1);
  }
  CHECK(wrong == 0);
  CHECK(peak_resident_bytes() < before + 8 * MiB);
}

// Under COMPMPI_MEMORY=8M. Unbounded, either side would grow by 100 MB.
TEST_CASE("flooding a receiver that is busy elsewhere stays within the budget on both sides",
          "[ours][alone][memory]") {
  constexpr int messages = 400;
  constexpr int bytes = 500'000;
  Data data = rank_in() == 0 ? half_random(bytes) : Data(bytes);
  const ExpectCompressed expect(10);
  const std::size_t before = peak_resident_bytes();
  std::vector<MPI_Request> requests(messages, MPI_REQUEST_NULL);
  for (int i = 0; i < messages && rank_in() == 0; ++i)
    MPI_Isend(data.data(), bytes / 4, MPI_INT, 1, i, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  for (int i = 0; i < messages && rank_in() == 1; ++i)
    MPI_Recv(data.data(), bytes / 4, MPI_INT, 0, i, WORLD, MPI_STATUS_IGNORE);
  MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
  CHECK(std::ranges::equal(data, half_random(bytes)));
  CHECK(peak_resident_bytes() < before + 40 * MiB);
}

TEST_CASE("a long message and many short ones pass through a little memory", "[ours][alone][memory]") {
  constexpr int bytes = 200'000'000;
  const Data sent = half_random(bytes);
  Data data = rank_in() == 0 ? sent : Data(bytes);
  const ExpectCompressed expect(20000);
  const std::size_t before = peak_resident_bytes();
  for (int i = 0; i <= 20000; ++i) {
    const int count = i == 0 ? bytes / 4 : 2000;
    if (rank_in() == 0) MPI_Ssend(data.data(), count, MPI_INT, 1, i, WORLD);
    if (rank_in() == 1) MPI_Recv(data.data(), count, MPI_INT, 0, i, WORLD, MPI_STATUS_IGNORE);
  }
  CHECK((data == sent));
  CHECK(peak_resident_bytes() < before + 20 * MiB);
}

TEST_CASE("a million compressed messages leave memory flat", "[ours][alone][memory]") {
  constexpr int messages = 1'000'000;
  constexpr int count = 400;
  const Data source = compressible_bytes(4 * (messages + count), 1);
  Data data(4 * count);
  const ExpectCompressed expect(messages * 9 / 10);
  std::size_t after_a_tenth = 0;
  int wrong = 0;
  for (int i = 0; i < messages; ++i) {
    const std::byte* sent = &source[4 * i];
    if (rank_in() == 0) (i % 64 == 0 ? MPI_Ssend : MPI_Send)(sent, count, MPI_INT, 1, i % 30000, WORLD);
    if (rank_in() == 1) MPI_Recv(data.data(), count, MPI_INT, 0, i % 30000, WORLD, MPI_STATUS_IGNORE);
    wrong += rank_in() == 1 && !std::equal(data.begin(), data.end(), sent);
    if (i == messages / 10) after_a_tenth = resident_bytes("VmRSS:");
  }
  CHECK(wrong == 0);
  CHECK(resident_bytes("VmRSS:") < after_a_tenth + MiB);
}

TEST_CASE("messages past 2 GiB and 4 GiB arrive, by large-count calls or by datatype",
          "[ours][alone][giant]") {
  const MPI_Count bytes = GENERATE((MPI_Count{1} << 31) + 8, (MPI_Count{1} << 32) + 8);
  const ExpectCompressed expect(1);
  Mirage buffer(bytes);
  if (rank_in() == 0) {
    buffer.fill();
    mpi_function<int(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm)>("MPI_Send_c")(
        buffer.data(), bytes, MPI_BYTE, 1, 1, WORLD);
  } else if (rank_in() == 1) {
    MPI_Status status;
    MPI_Count count = 0;
    MPI_Probe(0, 1, WORLD, &status);
    MPI_Get_elements_x(&status, MPI_BYTE, &count);
    CHECK(count == bytes);
    if (bytes < MPI_Count{1} << 32) {
      mpi_function<int(void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Status*)>("MPI_Recv_c")(
          buffer.data(), bytes, MPI_BYTE, 0, 1, WORLD, &status);
    } else {
      MPI_Recv(buffer.data(), static_cast<int>(bytes / 8), MPI_INT64_T, 0, 1, WORLD, &status);
    }
    CHECK(count_of(status, MPI_INT64_T) == bytes / 8);
    buffer.check();
  }
}

}  // namespace compmpi::test
