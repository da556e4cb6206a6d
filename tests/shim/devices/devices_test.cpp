// Buffers that a GPU runtime has allocated, which it loads only after MPI_Init. The device is emulated, or
// real.
#include "tests/gpu/device_array.hpp"
#include "tests/shim/collectives/compare.hpp"
#include "tests/shim/steps.hpp"

namespace compmpi::test {
namespace {

constexpr int n = 200'000;

int partner() { return rank_in() ^ 1; }

// The emulator is a library that the process need not have. A real runtime loads its driver by itself.
void load_runtime() {
  if (const char* driver = std::getenv("TEST_DRIVER")) REQUIRE(dlopen(driver, RTLD_NOW) != nullptr);
  device();
  emulator();
}

// call(out, in) gives the same with device buffers as the MPI library does with host ones.
template <class T, class Call>
void check_on_device(const std::vector<T>& out, const std::vector<T>& initial, Call call) {
  std::vector<T> expected = initial;
  call(true, out.data(), expected.data());
  const DeviceArray device_out(out, rank_in() % 2);
  const DeviceArray device_in(initial, rank_in() % 2);
  call(false, device_out.data(), device_in.data());
  CHECK(std::ranges::equal(bytes_of(device_in.values()), bytes_of(expected)));
}

#define EITHER(name) (plain ? PLAIN(name) : &MPI_##name)

void swap(bool plain, const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
          MPI_Datatype in_type) {
  EITHER(Sendrecv)
  (out, out_count, out_type, partner(), 0, in, in_count, in_type, partner(), 0, WORLD, MPI_STATUS_IGNORE);
}

void swap_ints(int count) {
  check_on_device(counting(count, 1), counting(count + 9, 2), [&](bool plain, const int* out, int* in) {
    swap(plain, out, count, MPI_INT, in, count + 9, MPI_INT);
  });
}

void swap_derived_types() {
  const std::array sizes = {40, 50, 60};
  const std::array face = {30, 45, 7};
  const std::array starts = {3, 1, 50};
  const std::array distribution = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const std::array<int, 3> blocks = {3, MPI_DISTRIBUTE_DFLT_DARG, 7};
  const std::array grid = {2, 1, 2};
  const std::array lengths = {3, 1, 2};
  const std::array<MPI_Aint, 3> offsets = {9, 40, 16};
  const std::array types = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT_INT};
  const Type column(MPI_Type_vector, 2000, 2, 60, MPI_INT);
  const Type in_c(MPI_Type_create_subarray, 3, sizes.data(), face.data(), starts.data(), MPI_ORDER_C,
                  MPI_INT);
  const Type in_fortran(MPI_Type_create_subarray, 3, sizes.data(), face.data(), starts.data(),
                        MPI_ORDER_FORTRAN, MPI_INT);
  const Type dealt(MPI_Type_create_darray, 4, 3, 3, sizes.data(), distribution.data(), blocks.data(),
                   grid.data(), MPI_ORDER_C, MPI_INT);
  const Type record(MPI_Type_create_struct, 3, lengths.data(), offsets.data(), types.data());
  const Type records(MPI_Type_create_hvector, 900, 2, 128, MPI_Datatype(record));
  for (MPI_Datatype type : std::array<MPI_Datatype, 5>{column, in_c, in_fortran, dealt, records}) {
    check_on_device(counting(120'000, 1), counting(120'000, 2),
                    [&](bool plain, const int* out, int* in) { swap(plain, out, 1, type, in, 1, type); });
  }
}

void run_collectives(int each) {
  const int all = each * size_of();
  const std::vector<int> out = counting(all, 3);
  const std::vector<int> initial = counting(all, 4);
  const auto check = [&](auto call) { check_on_device(out, initial, call); };
  check([&](bool plain, const int*, int* in) { EITHER(Bcast)(in, all, MPI_INT, 1, WORLD); });
  check([&](bool plain, const int* from, int* in) {
    EITHER(Allreduce)(from, in, all, MPI_INT, MPI_SUM, WORLD);
  });
  check([&](bool plain, const int*, int* in) {
    EITHER(Allreduce)(MPI_IN_PLACE, in, all, MPI_INT, MPI_BXOR, WORLD);
  });
  check([&](bool plain, const int* from, int* in) {
    EITHER(Reduce_scatter_block)(from, in, each, MPI_INT, MPI_SUM, WORLD);
  });
  check([&](bool plain, const int* from, int* in) {
    EITHER(Allgather)(from, each, MPI_INT, in, each, MPI_INT, WORLD);
  });
  check([&](bool plain, const int* from, int* in) {
    waited(EITHER(Ialltoall))(from, each, MPI_INT, in, each, MPI_INT, WORLD);
  });
  check([&](bool plain, const int* from, int* in) {
    EITHER(Gather)(from, each, MPI_INT, in, each, MPI_INT, 0, WORLD);
  });
}

// What happens on the emulated devices while it lives.
class Watch {
 public:
  Watch() { *emulator() = {}; }
  ~Watch() { *emulator() = {}; }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  EmulatorControls* operator->() const { return emulator(); }
};

}  // namespace

TEST_CASE("device buffers of any size and datatype work in messages and collectives", "[device][staged]") {
  load_runtime();
  const ExpectCompressed expect(std::getenv("COMPMPI_FORCE") != nullptr ? 12 : 0);
  for (const int count : {1, 296, 5000, n}) swap_ints(count);
  swap_derived_types();
  for (const int each : {3, 50'000}) run_collectives(each);
}

TEST_CASE("host and device buffers mix, at any alignment, with random bytes too", "[device]") {
  load_runtime();
  const ExpectCompressed expect(2, 1.0);
  for (const bool random : {false, true}) {
    const auto bytes_of_rank = [&](int rank) {
      return (random ? random_bytes : compressible_bytes)(4 * n, rank);
    };
    Data out = bytes_of_rank(rank_in());
    out.insert(out.begin(), std::byte{0});
    Data in(out.size());
    const DeviceArray device_out(out);
    const DeviceArray device_in(in);
    const bool host = rank_in() % 2 == 1;
    swap(false, (host ? out.data() : device_out.data()) + 1, 4 * n, MPI_BYTE,
         (host ? in.data() : device_in.data()) + 1, 4 * n, MPI_BYTE);
    if (!host) in = device_in.values();
    CHECK(std::ranges::equal(Bytes(in).subspan(1), bytes_of_rank(partner())));
  }
}

TEST_CASE("two receives into interleaved columns leave each other alone", "[device][staged]") {
  load_runtime();
  const Type column(MPI_Type_vector, 9000, 1, 2, MPI_INT);
  check_on_device(counting(18'000, 1), counting(18'000, 2), [&](bool plain, const int* out, int* in) {
    std::array<MPI_Request, 2> requests{};
    for (const int side : {0, 1})
      EITHER(Irecv)(in + side, 1, column, partner(), side, WORLD, &requests[side]);
    for (const int side : {1, 0}) EITHER(Send)(out + 9000 * side, 9000, MPI_INT, partner(), side, WORLD);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  });
}

TEST_CASE("lossy transfers and sums on devices hold the bound, and all ranks get the same bits",
          "[device_lossy]") {
  load_runtime();
  const bool by_rate = std::string_view(std::getenv("COMPMPI_LOSSY")).starts_with("rate");
  const double bound = by_rate ? 0.05 : 1e-4 * 4.01;
  const auto largest_error = [](const std::vector<float>& found, const std::vector<double>& exact) {
    double largest = 0;
    for (int i = 0; i < n; ++i) largest = std::max(largest, std::abs(found[i] - exact[i]));
    return largest;
  };
  const ExpectCompressed expect(4, 0.55);
  const DeviceArray own(smooth_field<float>(n, rank_in()));
  const DeviceArray in{std::vector<float>(n)};
  swap(false, own.data(), n, MPI_FLOAT, in.data(), n, MPI_FLOAT);
  const double error = largest_error(in.values(), smooth_field<double>(n, partner()));
  CHECK((error > 1e-5 && error <= bound));

  std::vector<double> exact(n);
  PLAIN(Allreduce)(smooth_field<double>(n, rank_in()).data(), exact.data(), n, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Allreduce(own.data(), in.data(), n, MPI_FLOAT, MPI_SUM, WORLD);
  CHECK(largest_error(in.values(), exact) <= bound + 1e-5);
  std::vector<float> on_host = own.values();
  MPI_Allreduce(MPI_IN_PLACE, on_host.data(), n, MPI_FLOAT, MPI_SUM, WORLD);
  PLAIN(Bcast)(on_host.data(), n, MPI_FLOAT, 0, WORLD);
  CHECK((in.values() == on_host));
}

TEST_CASE("only compressed bytes cross the bus, on several streams", "[emulated]") {
  load_runtime();
  const DeviceArray out(counting(8 * n, 1));
  const DeviceArray in(counting(8 * n, 2));
  const auto check = [&](auto call) {
    const Watch watch;
    call();
    CHECK(watch->launches > 4);
    CHECK(watch->bytes_copied_down <
          32 * n / 20);  // samples; kernels write chunks to pinned memory themselves
    CHECK(watch->bytes_copied_up < 32 * n / 2);
    return watch->most_busy_streams;
  };
  CHECK(check([&] { swap(false, out.data(), 8 * n, MPI_INT, in.data(), 8 * n, MPI_INT); }) >= 4);
  const Type triple = spaced_triple();
  check([&] { swap(false, out.data(), n, triple, in.data(), n, triple); });
  check([&] { MPI_Bcast(in.data(), 8 * n, MPI_INT, 0, WORLD); });
  check([&] { MPI_Allreduce(out.data(), in.data(), 8 * n, MPI_INT, MPI_SUM, WORLD); });
  check([&] { MPI_Alltoall(out.data(), 4 * n, MPI_INT, in.data(), 4 * n, MPI_INT, WORLD); });
}

TEST_CASE("a GPU-aware MPI gets small device messages as they are, and large ones are still encoded there",
          "[aware]") {
  load_runtime();
  std::vector<int> both = counting(2 * n, 1);
  std::vector<int> expected(n);
  swap(true, both.data(), n, MPI_INT, expected.data(), n, MPI_INT);
  const Watch watch;
  watch->managed = both;
  swap(false, both.data(), 100, MPI_INT, both.data() + n, 100, MPI_INT);
  MPI_Bcast(both.data() + n + 100, 100, MPI_INT, 0, WORLD);
  CHECK(watch->launches + watch->bytes_copied_down + watch->bytes_copied_up == 0);
  const ExpectCompressed expect(2);
  swap(false, both.data(), n, MPI_INT, both.data() + n, n, MPI_INT);
  CHECK(watch->launches > 2);
  CHECK(std::equal(expected.begin(), expected.end(), both.begin() + n));
}

TEST_CASE("with no device or pinned memory to spare, everything still arrives", "[no_memory]") {
  load_runtime();
  const DeviceArray out(counting(5 * n, 1));
  const DeviceArray in(counting(5 * n, 2));
  std::vector<int> expected = in.values();
  const Type triple = spaced_triple();
  const auto move = [&](bool plain, const int* from, int* to) {
    swap(plain, from, n, MPI_INT, to, n, MPI_INT);
    swap(plain, from, 3000, triple, to + n, 3000, triple);
    EITHER(Allreduce)(from, to + 2 * n, n, MPI_INT, MPI_SUM, WORLD);
    EITHER(Allgather)(from, n, MPI_INT, to + 3 * n, n, MPI_INT, WORLD);
  };
  move(true, out.values().data(), expected.data());
  const Watch watch;
  watch->out_of_memory = true;
  move(false, out.data(), in.data());
  CHECK(watch->launches == 0);
  CHECK((in.values() == expected));
}

TEST_CASE("a runtime's failure is an MPI error with its text, and no rank takes stale data for success",
          "[emulated]") {
  load_runtime();
  const CountErrors errors;
  const DeviceArray values(counting(n, 1));
  const auto text_of = [](int error) {
    std::string text(MPI_MAX_ERROR_STRING, '\0');
    int length = 0;
    MPI_Error_string(error, text.data(), &length);
    return text;
  };
  const auto fails_on = [&](int rank, auto call) {
    const Watch watch;
    if (rank_in() == rank) watch->error = "an illegal memory access";
    const int error = call();
    if (rank_in() == rank) CHECK(text_of(error).find("an illegal memory access") != std::string::npos);
    CHECK(CountErrors::take() == (error != MPI_SUCCESS ? 1 : 0));
    return error;
  };
  for (const int count : {10, n}) {
    fails_on(1, [&] {
      return rank_in() == 0 ? MPI_Send(values.data(), count, MPI_INT, 1, 0, WORLD)
                            : MPI_Recv(values.data(), count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    });
    fails_on(0, [&] {
      return rank_in() == 0 ? MPI_Send(values.data(), count, MPI_INT, 1, 0, WORLD) : MPI_SUCCESS;
    });
  }
  CHECK(fails_on(0, [&] { return MPI_Bcast(values.data(), n, MPI_INT, 0, WORLD); }) != MPI_SUCCESS);
  CHECK(fails_on(1, [&] { return MPI_Allreduce(MPI_IN_PLACE, values.data(), n, MPI_INT, MPI_SUM, WORLD); }) !=
        MPI_SUCCESS);
  swap_ints(n);
}

TEST_CASE("a step that leans on earlier ones in host memory may be received on a device",
          "[device_history]") {
  load_runtime();
  const ExpectCompressed expect(12, 0.75);
  for (int step = 0; step < 12; ++step) {
    const std::vector<double> out = step_of(rank_in(), step);
    std::vector<double> in(step_values);
    const DeviceArray on_device(in);
    const bool lands_on_device = step % 6 == 5;
    swap(false, out.data(), step_values, MPI_DOUBLE, lands_on_device ? on_device.data() : in.data(),
         step_values, MPI_DOUBLE);
    CHECK(same_bits(lands_on_device ? on_device.values() : in, step_of(partner(), step)));
    MPI_Barrier(WORLD);
  }
}

}  // namespace compmpi::test
