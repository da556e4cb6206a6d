#include <numeric>

#include "tests/shim/harness.hpp"

namespace compmpi::test {
namespace {

// Some items of a datatype, in memory that has room on both sides of its origin.
struct Shape {
  MPI_Datatype type;
  int count;
  static constexpr std::size_t origin = 2'000'000;
  static constexpr std::size_t room = 2 * origin;
};

class Types {
 public:
  Types() = default;
  ~Types() {
    for (MPI_Datatype& type : made_) MPI_Type_free(&type);
  }
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;

  template <class Constructor, class... Arguments>
  MPI_Datatype make(Constructor constructor, Arguments... arguments) {
    constructor(arguments..., &made_.emplace_back());
    MPI_Type_commit(&made_.back());
    return made_.back();
  }

  MPI_Datatype pair(MPI_Datatype first, MPI_Datatype second, MPI_Aint second_at) {
    const std::array lengths = {1, 1};
    const std::array offsets = {MPI_Aint{0}, second_at};
    const std::array types = {first, second};
    return make(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), types.data());
  }

 private:
  std::vector<MPI_Datatype> made_;
};

Data mostly_equal_bytes(int seed) {
  Data data(Shape::room, static_cast<std::byte>(seed));
  for (std::size_t i = 0; i < data.size(); i += 251) data[i] = static_cast<std::byte>(i / 251);
  return data;
}

// The receiver must end up as it does when it sends the same thing to itself, holes and status included.
void check_transfer(const Shape& from, const Shape& to) {
  for (const bool posted_first : {true, false}) {
    const ExpectCompressed expect(1);
    const Data source = mostly_equal_bytes(1 + static_cast<int>(posted_first));
    if (rank_in() == 0) {
      if (posted_first) await_go(1);
      MPI_Send(&source[Shape::origin], from.count, from.type, 1, 1, WORLD);
    } else if (rank_in() == 1) {
      Data expected(Shape::room, Inbox::untouched);
      Data received = expected;
      MPI_Status expected_status;
      MPI_Sendrecv(&source[Shape::origin], from.count, from.type, 0, 1, &expected[Shape::origin], to.count,
                   to.type, 0, 1, MPI_COMM_SELF, &expected_status);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Status status;
      if (!posted_first) MPI_Probe(0, 1, WORLD, &status);
      MPI_Irecv(&received[Shape::origin], to.count, to.type, 0, 1, WORLD, &request);
      if (posted_first) go(0);
      MPI_Wait(&request, &status);
      std::array<int, 2> elements{};
      MPI_Get_elements(&status, to.type, elements.data());
      MPI_Get_elements(&expected_status, to.type, &elements[1]);
      CHECK(std::ranges::equal(received, expected));
      CHECK(count_of(status, to.type) == count_of(expected_status, to.type));
      CHECK(elements[0] == elements[1]);
    }
  }
}

}  // namespace

TEST_CASE("any layout of integers may be sent into any other") {
  constexpr int count = 60000;
  Types types;
  std::vector<int> backwards(count);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const std::array swapped = {1, 0};
  const std::array sizes = {300, 400};
  const std::array part = {200, 300};
  const std::array start = {7, 9};
  MPI_Datatype empty = types.make(MPI_Type_contiguous, 0, MPI_INT);
  const std::vector<Shape> shapes = {
      {types.make(MPI_Type_vector, count / 3, 3, 5, MPI_INT), 1},
      {types.make(MPI_Type_vector, 5, 2, 3, MPI_INT), count / 10},
      {types.make(MPI_Type_vector, count / 4, 1, 2, MPI_INT), 4},
      {types.make(MPI_Type_vector, count, 1, -1, MPI_INT), 1},
      {types.make(MPI_Type_create_indexed_block, count, 1, backwards.data(), MPI_INT), 1},
      {types.make(MPI_Type_create_indexed_block, 2, 1, swapped.data(), MPI_INT), count / 2},
      {types.make(MPI_Type_create_resized, MPI_INT, -8, 12), count},
      {types.make(MPI_Type_create_resized, MPI_INT, 0, -4), count},
      {types.pair(empty, types.make(MPI_Type_contiguous, count, MPI_INT), -400), 1},
      {types.make(MPI_Type_create_subarray, 2, sizes.data(), part.data(), start.data(), MPI_ORDER_C, MPI_INT),
       1},
      {types.make(MPI_Type_dup, MPI_INT), count},
  };
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    CAPTURE(i);
    check_transfer({MPI_INT, count}, shapes[i]);
    check_transfer(shapes[i], {MPI_INT, count + 5});
    check_transfer(shapes[i], shapes[(i + 1) % shapes.size()]);
  }
}

TEST_CASE("a message may end inside an item") {
  Types types;
  check_transfer({MPI_INT, 50003}, {types.make(MPI_Type_vector, 7, 1, 2, MPI_INT), 9000});
  check_transfer({MPI_INT, 50003}, {types.make(MPI_Type_vector, 90000, 1, 2, MPI_INT), 1});
}

// Plain MPICH 4.0 over UCX fails on these, where one of its own fragments ends inside a double.
TEST_CASE("padded structs travel as themselves or packed", "[ours]") {
  Types types;
  for (MPI_Datatype record : {types.pair(MPI_CHAR, MPI_DOUBLE, 8), types.pair(MPI_CHAR, MPI_DOUBLE, 1),
                              types.pair(MPI_DOUBLE, MPI_INT, 12), MPI_SHORT_INT}) {
    int size = 0;
    MPI_Type_size(record, &size);
    check_transfer({record, 20000}, {record, 20001});
    check_transfer({record, 20000}, {MPI_PACKED, 20000 * size});
    check_transfer({MPI_PACKED, 20000 * size}, {record, 20000});
  }
}

TEST_CASE("long doubles, of which MPICH may copy only the bytes that count, arrive") {
  constexpr int count = 20000;
  Types types;
  MPI_Datatype every_other = types.make(MPI_Type_vector, count, 1, 2, MPI_LONG_DOUBLE);
  const ExpectCompressed expect(1);
  std::vector<long double> values(2 * count);
  for (int i = 0; i < count && rank_in() == 0; ++i) values[i] = i % 100;
  if (rank_in() == 0) MPI_Send(values.data(), count, MPI_LONG_DOUBLE, 1, 1, WORLD);
  if (rank_in() != 1) return;
  MPI_Recv(values.data(), 1, every_other, 0, 1, WORLD, MPI_STATUS_IGNORE);
  int intact = 0;
  for (int i = 0; i < count; ++i) intact += values[2 * i] == i % 100 && values[2 * i + 1] == 0;
  CHECK(intact == count);
}

TEST_CASE("small messages reach a padded struct that has room for large ones") {
  Types types;
  MPI_Datatype record = types.pair(MPI_CHAR, MPI_DOUBLE, 8);
  const Data source = compressible_bytes(16, 1);
  Inbox inbox(16 * 1000);
  if (rank_in() == 0) MPI_Send(source.data(), 1, record, 1, 1, WORLD);
  if (rank_in() != 1) return;
  MPI_Recv(inbox.data.data(), 1000, record, 0, 1, WORLD, &inbox.status);
  CHECK(count_of(inbox.status, record) == 1);
  CHECK(inbox.data[1] == Inbox::untouched);
  std::copy_n(&source[1], 7, &inbox.data[1]);
  CHECK(inbox.has(16, 1));
}

TEST_CASE("absolute addresses and empty types work") {
  const int pieces = GENERATE(1, 2);
  const ExpectCompressed expect(1);
  Types types;
  Inbox inbox(large);
  Outbox outbox(large, 1);
  std::array<MPI_Aint, 2> addresses{};
  MPI_Get_address(rank_in() == 0 ? outbox.data.data() : inbox.data.data(), &addresses[pieces - 1]);
  if (pieces == 2) addresses[0] = addresses[1] + large / 2;
  MPI_Datatype absolute =
      types.make(MPI_Type_create_hindexed_block, pieces, large / pieces, addresses.data(), MPI_BYTE);
  MPI_Datatype empty = types.make(MPI_Type_contiguous, 0, MPI_INT);
  if (rank_in() == 0) {
    MPI_Send(outbox.data.data(), large, empty, 1, 1, WORLD);
    MPI_Send(MPI_BOTTOM, 1, absolute, 1, 1, WORLD);
  } else if (rank_in() == 1) {
    MPI_Recv(inbox.data.data(), large, empty, 0, 1, WORLD, &inbox.status);
    CHECK(inbox.received(0, 0));
    MPI_Recv(MPI_BOTTOM, 1, absolute, 0, 1, WORLD, &inbox.status);
    CHECK(inbox.received(large, 1));
  }
}

TEST_CASE("a datatype and a communicator may be freed before the wait, and their handles reused") {
  const ExpectCompressed expect(2);
  for (const int stride : {2, 1}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(large, 1, stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    Inbox inbox(2 * large);
    Outbox outbox(large, stride);
    if (rank_in() == 0) outbox.post(1, 1, comm);
    if (rank_in() == 1) MPI_Irecv(inbox.data.data(), 1, type, 0, 1, comm, &inbox.request);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
    MPI_Comm_free(&comm);
    Types types;
    types.make(MPI_Type_vector, large / 2, 1, 3, MPI_BYTE);
    outbox.wait();
    inbox.wait();
    Data received(large);
    for (std::size_t i = 0; i < received.size(); ++i) received[i] = inbox.data[i * stride];
    if (rank_in() == 1) CHECK(std::ranges::equal(received, outbox.data));
  }
}

}  // namespace compmpi::test
