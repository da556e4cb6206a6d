// Makes calls of every kind, in an order that a seed picks, and logs each as a trace should list it.
//
//   logged SEED STEPS     writes log.RANK
//   logged halos          says how closely four messages arrive
//   logged odd            makes calls that a careless replay would hang on, on three ranks
#include <mpi.h>

#include <array>
#include <fstream>
#include <iostream>
#include <string>

#include "tests/support/data.hpp"

namespace {

constexpr int most = 20000;

class Program {
 public:
  Program() {
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &ranks_);
    next_ = (rank_ + 1) % ranks_;
    last_ = (rank_ + ranks_ - 1) % ranks_;
    log_.open("log." + std::to_string(rank_));
    out_ = compmpi::test::smooth_field<double>(std::size_t{most} * ranks_, rank_);
    in_.resize(out_.size());
  }

  void run(unsigned seed, int steps) {
    std::mt19937 random(seed);
    constexpr std::array parts = {&Program::ring,      &Program::wildcards, &Program::persistent,
                                  &Program::probes,    &Program::split,     &Program::uneven,
                                  &Program::neighbours};
    for (int step = 0; step < steps; ++step) {
      const auto part = parts[step < std::ssize(parts) ? step : random() % parts.size()];
      count_ = std::array{1, 700, most}[random() % 3];
      data_ = " bytes=" + std::to_string(8 * count_) + " type=MPI_DOUBLE";
      for (unsigned times = 1 + random() % 4; times > 0; --times) (this->*part)();
    }
  }

 private:
  void log(const auto&... parts) { ((log_ << "MPI_") << ... << parts) << '\n'; }

  void ring() {
    MPI_Sendrecv(out_.data(), count_, MPI_DOUBLE, next_, 1, in_.data(), count_, MPI_DOUBLE, last_, 1, world_,
                 MPI_STATUS_IGNORE);
    log("Sendrecv comm=world to=", next_, " tag=1", data_, " from=", last_, " tag=1", data_);
  }

  void wildcards() {
    std::array<MPI_Request, 2> requests{};
    MPI_Irecv(in_.data(), count_, MPI_DOUBLE, MPI_ANY_SOURCE, 2, world_, &requests[0]);
    log("Irecv comm=world from=any tag=2", data_, " request=0");
    MPI_Isend(out_.data(), count_, MPI_DOUBLE, next_, 2, world_, &requests[1]);
    log("Isend comm=world to=", next_, " tag=2", data_, " request=1");
    for (int done = 0; done == 0;) MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE);
    log("Testall request=0 matched_from=", last_, " matched_tag=2 request=1");
    MPI_Irecv(in_.data(), count_, MPI_DOUBLE, last_, 99, world_, &requests[0]);
    log("Irecv comm=world from=", last_, " tag=99", data_, " request=0");
    MPI_Cancel(&requests[0]);
    log("Cancel request=0");
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    log("Wait request=0 cancelled=1");
  }

  void persistent() {
    std::array<MPI_Request, 2> requests{};
    const std::string receive = " comm=world from=" + std::to_string(next_) + " tag=3" + data_;
    const std::string send = " comm=world to=" + std::to_string(last_) + " tag=3" + data_;
    MPI_Recv_init(in_.data(), count_, MPI_DOUBLE, next_, 3, world_, &requests[0]);
    log("Recv_init", receive, " request=0");
    MPI_Send_init(out_.data(), count_, MPI_DOUBLE, last_, 3, world_, &requests[1]);
    log("Send_init", send, " request=1");
    for (int i = 0; i < 2; ++i) {
      MPI_Startall(2, requests.data());
      log("Startall request=0", receive, " request=1", send);
      MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
      log("Waitall request=0 request=1");
    }
    for (int i = 0; i < 2; ++i) {
      MPI_Request_free(&requests[i]);
      log("Request_free request=", i);
    }
  }

  void probes() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Issend(out_.data(), count_, MPI_DOUBLE, next_, 4, world_, &request);
    log("Issend comm=world to=", next_, " tag=4", data_, " request=0");
    for (int found = 0; found == 0;)
      MPI_Improbe(last_, MPI_ANY_TAG, world_, &found, &message, MPI_STATUS_IGNORE);
    log("Improbe comm=world from=", last_, " tag=any matched_from=", last_, " matched_tag=4 message=0");
    MPI_Mrecv(in_.data(), count_, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    log("Mrecv message=0", data_);
    int index = 0;
    MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
    log("Waitany request=0");
  }

  void split() {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_split(world_, rank_ % 2, rank_, &half);
    log("Comm_split comm=world made=2 leader=", rank_ % 2, " rank=", rank_ / 2);
    MPI_Bcast(out_.data(), count_, MPI_DOUBLE, 0, half);
    log("Bcast comm=2 root=0", data_);
    MPI_Iallreduce(out_.data(), in_.data(), count_, MPI_DOUBLE, MPI_MAX, half, &request);
    log("Iallreduce comm=2", data_, " request=0");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    log("Wait request=0");
    MPI_Comm_free(&half);
    log("Comm_free comm=2");
  }

  void uneven() {
    std::vector<int> counts;
    std::vector<int> offsets;
    std::string receives;
    for (int rank = 0; rank < ranks_; ++rank) {
      counts.push_back(rank == 0 ? 0 : count_);
      offsets.push_back(rank * count_);
      receives += " receives=" + std::to_string(8 * counts.back());
    }
    const bool is_root = rank_ == 1;
    MPI_Gatherv(is_root ? MPI_IN_PLACE : out_.data(), is_root ? -1 : counts[rank_],
                is_root ? MPI_DATATYPE_NULL : MPI_DOUBLE, in_.data(), is_root ? counts.data() : nullptr,
                is_root ? offsets.data() : nullptr, MPI_DOUBLE, 1, world_);
    log("Gatherv comm=world root=1 bytes=", 8 * counts[rank_], " type=MPI_DOUBLE", is_root ? receives : "");
    MPI_Alltoall(out_.data(), count_, MPI_DOUBLE, in_.data(), count_, MPI_DOUBLE, world_);
    log("Alltoall comm=world type=MPI_DOUBLE times=", ranks_, " sends=", 8 * count_, " times=", ranks_,
        " receives=", 8 * count_);
  }

  void neighbours() {
    MPI_Comm ring = MPI_COMM_NULL;
    const int periodic = 1;
    MPI_Cart_create(world_, 1, &ranks_, &periodic, 0, &ring);
    log("Cart_create comm=world made=2 leader=0 rank=", rank_);
    MPI_Neighbor_allgather(out_.data(), count_, MPI_DOUBLE, in_.data(), count_, MPI_DOUBLE, ring);
    log("Neighbor_allgather comm=2 to=", last_, data_, " to=", next_, data_, " from=", last_, data_,
        " from=", next_, data_);
    MPI_Comm_free(&ring);
    log("Comm_free comm=2");
  }

  MPI_Comm world_ = MPI_COMM_WORLD;
  int rank_ = 0;
  int ranks_ = 0;
  int next_ = 0;
  int last_ = 0;
  int count_ = 0;
  std::string data_;
  std::vector<double> out_;
  std::vector<double> in_;
  std::ofstream log_;
};

void pass_halos() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (const int tag : {1, 2, 3, 4}) {
    const std::vector<double> sent = compmpi::test::smooth_field<double>(most, tag);
    std::vector<double> values = rank == 0 ? sent : std::vector<double>(most);
    MPI_Datatype type = tag < 3 ? MPI_DOUBLE : MPI_BYTE;
    const int count = tag < 3 ? most : 8 * most;
    if (tag == 4) MPI_Bcast(values.data(), count, type, 0, MPI_COMM_WORLD);
    if (tag < 4 && rank == 0) MPI_Send(values.data(), count, type, 1, tag, MPI_COMM_WORLD);
    if (tag < 4 && rank == 1) MPI_Recv(values.data(), count, type, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double worst = 0;
    for (int i = 0; i < most; ++i) worst = std::max(worst, std::abs(values[i] - sent[i]));
    if (rank == 1)
      std::cout << tag
                << (worst == 0      ? " exact\n"
                    : worst <= 1e-6 ? " fine\n"
                    : worst <= 1e-2 ? " coarse\n"
                                    : " wrong\n");
  }
}

void make_odd_calls() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::vector<double> out = compmpi::test::smooth_field<double>(std::size_t{8} * most, rank);
  std::vector<double> in(out.size());
  std::vector<double> buffer(2 * out.size());
  const int count = static_cast<int>(out.size());
  const int last = (rank + 2) % 3;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(in.data(), count, MPI_DOUBLE, last, 0, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Request_free(&request);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Buffer_attach(buffer.data(), 16 * count);
  MPI_Bsend_init(out.data(), count, MPI_DOUBLE, (rank + 1) % 3, 0, MPI_COMM_WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(in.data(), count, MPI_DOUBLE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  void* detached = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(&detached, &bytes);

  // The ranks then have different numbers for the second communicator.
  std::array<MPI_Comm, 2> comms{};
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, 0, &comms[0]);
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
  MPI_Alltoall(out.data(), 128, MPI_DOUBLE, in.data(), 128, MPI_DOUBLE, comms[1]);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc == 3) Program().run(std::atoi(argv[1]), std::atoi(argv[2]));
  if (argc == 2) std::string(argv[1]) == "odd" ? make_odd_calls() : pass_halos();
  MPI_Finalize();
}
