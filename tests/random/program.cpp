#include "tests/random/program.hpp"

#include <array>
#include <numeric>
#include <thread>

namespace compmpi::test {
namespace {

std::uint64_t digest_of(const Data& data) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(data.data()), data.size()});
}

template <class T>
void fill_with(Data& data, Dice dice, std::uint64_t step) {
  const int kind = dice.below(6);
  const auto drift = static_cast<double>(step) / 1024;
  for (std::size_t i = 0; i < data.size() / sizeof(T); ++i) {
    const std::uint64_t noise = dice.next();
    double value = 0;
    if (kind == 0 || (kind == 1 && i % 4096 < 1000)) {  // NaNs and subnormals too
      std::memcpy(&data[i * sizeof(T)], &noise, sizeof(T));
      continue;
    }
    if (kind == 2) value = static_cast<double>(i % 1000) / 8;
    if (kind == 3) value = static_cast<double>(noise % 16);
    if (kind == 4) value = static_cast<double>(hash_of(i) % 1000003) / 10007 + drift;  // like the last step's
    store(&data[i * sizeof(T)], static_cast<T>(value));
  }
}

}  // namespace

Shape::Shape(const Element& element, Dice& dice, bool derived)
    : type(element.type), per_item(4), item_bytes(4 * element.bytes) {
  if (!derived) return;
  constexpr std::array<int, 4> shuffled = {2, 0, 3, 1};
  MPI_Datatype item = MPI_DATATYPE_NULL;
  int extent = 4;
  switch (dice.below(4)) {
    case 0:
      MPI_Type_contiguous(4, element.type, &item);
      break;
    case 1:
      MPI_Type_vector(2, 2, 3, element.type, &item);
      extent = 6;
      break;
    case 2:
      MPI_Type_create_indexed_block(4, 1, shuffled.data(), element.type, &item);
      break;
    default:
      MPI_Type_create_struct(2, std::array{1, 3}.data(), std::array<MPI_Aint, 2>{4 * element.bytes, 0}.data(),
                             std::array{element.type, element.type}.data(), &item);
      extent = 5;
  }
  per_item = 1;
  item_bytes = static_cast<std::size_t>(extent) * element.bytes;
  MPI_Type_create_resized(item, 0, static_cast<MPI_Aint>(item_bytes), &type);
  MPI_Type_free(&item);
  MPI_Type_commit(&type);
}

// While nonblocking calls are still using it.
Shape::~Shape() {
  if (per_item == 1) MPI_Type_free(&type);
}

Program::Program(std::uint64_t seed, MPI_Comm parent) : dice_(seed), own_(0), seed_(seed) {
  add_comm(parent);
}

std::uint64_t Program::run() {
  constexpr std::array steps = {&Program::single_message,
                                &Program::single_message,
                                &Program::single_message,
                                &Program::single_message,
                                &Program::reversed_messages,
                                &Program::race_to_one,
                                &Program::shift,
                                &Program::persistent_messages,
                                &Program::cancelled_receive,
                                &Program::move_collectively,
                                &Program::move_collectively,
                                &Program::reduce,
                                &Program::make_comm,
                                &Program::complete_all,
                                &Program::poll};
  for (int left = 1 + dice_.below(24); left > 0; --left) {
    own_ = Dice(hash_of(seed_, ++step_, comms_[0].rank));
    transfers_in_step_ = 0;
    if (own_.one_in(100))
      std::this_thread::sleep_for(std::chrono::microseconds(own_.one_in(200) ? 30'000 : 200));
    (this->*steps[dice_.below(steps.size())])();
  }
  complete_all();
  for (; comms_.size() > 1; comms_.pop_back()) MPI_Comm_free(&comms_.back().handle);
  return digest_;
}

void Program::add_comm(MPI_Comm handle) {
  Comm& comm = comms_.emplace_back(Comm{handle, 0, 0});
  MPI_Comm_rank(handle, &comm.rank);
  MPI_Comm_size(handle, &comm.ranks);
}

// All have the same size, so that all ranks can draw the same peers.
void Program::make_comm() {
  const Comm parent = draw_comm();
  MPI_Comm made = MPI_COMM_NULL;
  const int kind = dice_.below(4);
  if (kind == 0) MPI_Comm_dup(parent.handle, &made);
  if (kind == 1) MPI_Comm_split(parent.handle, 0, own_.below(100), &made);
  if (kind == 2) MPI_Cart_create(parent.handle, 1, &parent.ranks, std::array{1}.data(), 0, &made);
  if (kind == 3) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(parent.handle, &group);
    MPI_Comm_create(parent.handle, group, &made);
    MPI_Group_free(&group);
  }
  add_comm(made);
}

Program::Comm Program::draw_comm() { return comms_[dice_.below(static_cast<int>(comms_.size()))]; }

Element Program::draw_element() {
  return std::array<Element, 5>{{{MPI_BYTE, 1, false},
                                 {MPI_UNSIGNED, 4, false},
                                 {MPI_UINT64_T, 8, false},
                                 {MPI_FLOAT, 4, true},
                                 {MPI_DOUBLE, 8, true}}}[dice_.below(5)];
}

int Program::draw_items(const Element& element) {
  const int item_bytes = 4 * element.bytes;
  const int kind = dice_.below(8);
  if (kind == 0)
    return std::array{96, 1184, 32928}[dice_.below(3)] / item_bytes + dice_.below(5) / 2 -
           dice_.below(2);  // of a head
  if (kind == 1) return last_items_;
  return last_items_ = dice_.below(1 << (dice_.one_in(40) ? 20 : 4 + dice_.below(14))) / item_bytes;
}

Program::Transfer& Program::new_transfer(std::size_t bytes) {
  return transfers_.emplace_back(
      Transfer{hash_of(step_, transfers_in_step_++), Data(bytes + 8, std::byte{0xee})});
}

Program::Transfer& Program::filled_transfer(const Element& element, std::size_t bytes) {
  Transfer& transfer = new_transfer(bytes);
  const auto fill = element.is_float     ? (element.bytes == 4 ? fill_with<float> : fill_with<double>)
                    : element.bytes == 8 ? fill_with<std::uint64_t>
                                         : fill_with<std::uint32_t>;
  fill(transfer.data, Dice(own_.next()), step_);
  return transfer;
}

void Program::finish(Transfer& transfer, const MPI_Status* status) {
  if (transfer.has_status) {
    int bytes = 0;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    transfer.name = hash_of(transfer.name, status->MPI_SOURCE, status->MPI_TAG, bytes);
  }
  digest_ += hash_of(transfer.name, digest_of(transfer.data));
  if (transfer.persistent) return;
  std::ranges::fill(transfer.data, std::byte{0xdd});  // it is the program's again
  transfers_.remove_if([&](const Transfer& some) { return &some == &transfer; });
}

void Program::poll() {
  for (auto next = transfers_.begin(); next != transfers_.end();) {
    Transfer& transfer = *next++;
    int done = 0;
    MPI_Status status;
    MPI_Request_get_status(transfer.request, &done, &status);
    if (done != 0) MPI_Test(&transfer.request, &done, &status);
    if (done != 0) finish(transfer, &status);
  }
}

void Program::complete_all() {
  std::vector<Transfer*> owners;
  std::vector<MPI_Request> requests;
  for (Transfer& transfer : transfers_) {
    owners.push_back(&transfer);
    requests.push_back(transfer.request);
  }
  const auto count = static_cast<int>(requests.size());
  std::vector<MPI_Status> statuses(count + 1);
  std::vector<int> indices(count + 1);
  const int call = own_.below(7);
  for (int left = count; left > 0;) {
    int flag = 1;
    int completed = call < 2 ? count : 1;
    std::iota(indices.begin(), indices.end(), call == 6 ? left - 1 : 0);
    if (call == 0) MPI_Waitall(count, requests.data(), statuses.data());
    if (call == 1) MPI_Testall(count, requests.data(), &flag, statuses.data());
    if (call == 2) MPI_Waitany(count, requests.data(), indices.data(), statuses.data());
    if (call == 3) MPI_Testany(count, requests.data(), indices.data(), &flag, statuses.data());
    if (call == 4) MPI_Waitsome(count, requests.data(), &completed, indices.data(), statuses.data());
    if (call == 5) MPI_Testsome(count, requests.data(), &completed, indices.data(), statuses.data());
    if (call == 6) MPI_Wait(&requests[left - 1], statuses.data());
    for (int i = 0; flag != 0 && i < completed; ++i, --left) finish(*owners[indices[i]], &statuses[i]);
  }
}

}  // namespace compmpi::test
