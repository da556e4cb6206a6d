// Under COMPMPI_LOSSY=rel:1e-3.
#include <cfenv>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

constexpr int count = 120000;

// What rank 1 gets when rank 0 sends the values as `type`; elsewhere, the values.
template <class Float>
std::vector<Float> delivered(std::vector<Float> values, MPI_Datatype type) {
  const ExpectCompressed expect(1);
  int size = 0;
  MPI_Type_size(type, &size);
  const auto items = static_cast<int>(bytes_of(values).size() / size);
  if (rank_in() == 0) MPI_Send(values.data(), items, type, 1, 1, WORLD);
  if (rank_in() != 1) return values;
  std::ranges::fill(values, Float{-7});
  MPI_Recv(values.data(), items, type, 0, 1, WORLD, MPI_STATUS_IGNORE);
  return values;
}

template <class Float>
void check_lossy_within_bound(const std::vector<Float>& sent, const std::vector<Float>& received) {
  const auto [low, high] = std::ranges::minmax(sent);
  double worst = 0;
  for (std::size_t i = 0; i < sent.size(); ++i)
    worst = std::max<double>(worst, std::abs(sent[i] - received[i]));
  CHECK(worst <= 1e-3 * (high - low));
  if (rank_in() == 1) CHECK(worst > 0.5e-3 * (high - low));
}

}  // namespace

TEST_CASE("floating-point messages lose what the bound allows, of the whole message's range", "[lossy]") {
  std::vector<float> floats = smooth_field<float>(count, 1);
  floats.back() = 100;
  const std::vector<double> doubles = smooth_field<double>(count, 2);
  MPI_Datatype triple = MPI_DATATYPE_NULL;
  const std::array order = {2, 0, 1};
  MPI_Type_create_indexed_block(3, 1, order.data(), MPI_DOUBLE, &triple);
  MPI_Type_commit(&triple);
  for (MPI_Datatype type : {MPI_FLOAT, MPI_REAL, MPI_C_FLOAT_COMPLEX})
    check_lossy_within_bound(floats, delivered(floats, type));
  for (MPI_Datatype type : {MPI_DOUBLE, MPI_DOUBLE_COMPLEX, triple})
    check_lossy_within_bound(doubles, delivered(doubles, type));
  MPI_Type_free(&triple);
}

TEST_CASE("integers, bytes and mixed structs stay exact", "[lossy]") {
  const std::vector<float> values = smooth_field<float>(count, 1);
  const std::array lengths = {1, 1};
  const std::array<MPI_Aint, 2> offsets = {0, 4};
  const std::array types = {MPI_FLOAT, MPI_INT};
  MPI_Datatype mixed = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, lengths.data(), offsets.data(), types.data(), &mixed);
  MPI_Type_commit(&mixed);
  for (MPI_Datatype type : {MPI_INT, MPI_BYTE, MPI_FLOAT_INT, mixed})
    CHECK(std::ranges::equal(delivered(values, type), values));
  MPI_Type_free(&mixed);
}

TEST_CASE("forced lossy transfers repeat exactly, and leave the floating-point flags alone", "[lossy]") {
  const std::vector<double> values = smooth_field<double>(count, 3);
  const std::vector<double> first = delivered(values, MPI_DOUBLE);
  for (int i = 0; i < 10; ++i) CHECK(std::ranges::equal(delivered(values, MPI_DOUBLE), first));
  if (rank_in() > 1) return;
  std::vector<double> swapped = values;
  std::feclearexcept(FE_ALL_EXCEPT);
  MPI_Sendrecv_replace(swapped.data(), count, MPI_DOUBLE, 1 - rank_in(), 1, 1 - rank_in(), 1, WORLD,
                       MPI_STATUS_IGNORE);
  const int flags = std::fetestexcept(FE_ALL_EXCEPT);
  CHECK(flags == 0);
  check_lossy_within_bound(values, swapped);
}

}  // namespace compmpi::test
