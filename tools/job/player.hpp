// Makes one rank's recorded calls again.
#pragma once

#include <mpi.h>

#include <deque>
#include <memory>

#include "tools/job/filler.hpp"
#include "trace/file.hpp"

namespace compmpi::tools {

using trace::Call;
using trace::Event;
using trace::Key;

// Left untouched until something is received into it.
using Buffer = std::byte[];  // NOLINT(modernize-avoid-c-arrays)

// What a call has in flight.
struct Pending {
  std::vector<MPI_Request> requests;
  std::vector<std::vector<int>> arrays;
  std::vector<std::unique_ptr<Buffer>> buffers;

  MPI_Request* add() { return &requests.emplace_back(MPI_REQUEST_NULL); }
  std::byte* room(std::size_t bytes) {
    return buffers.emplace_back(std::make_unique_for_overwrite<Buffer>(bytes + 1)).get();
  }
  void wait() { MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE); }
};

// An event's bytes, as a count of a predefined type.
struct Items {
  Items(const Event& event, std::int64_t all_bytes);
  explicit Items(const Event& event);

  int count_of(std::int64_t some_bytes) const;

  codecs::Element element;
  MPI_Datatype type;
  std::size_t bytes;
  int count;
};

// Throws if the event has no such field.
int field(const Event& event, Key key);

class Player {
 public:
  Player(const trace::Calls& calls, int rank);

  void play(const Event& event);
  void finish();

  // Makes the filler for its sends beforehand, and notes what its wildcards matched.
  void rehearse(const Event& event);

 private:
  struct Communicator {
    MPI_Comm handle;
    MPI_Group group;
  };

  struct Rehearsed {
    std::uint64_t number;
    bool receives;
  };

  const Communicator& communicator_of(const Event& event) const;
  int rank_in(const Event& event, int world_rank) const;
  const std::byte* filler(std::optional<policy::Collective> collective, const Items& items,
                          std::size_t bytes);

  void start(const Event& event, Pending& pending);
  void send(const Event& event, Pending& pending, bool blocking);
  void receive(const Event& event, const Event& outcome, Pending& pending, bool blocking);
  void probe(const Event& event);
  void receive_matched(const Event& event, Pending& pending);
  void construct(const Event& event, Pending& pending);
  void complete(const Event& event);
  void run_collective(const Event& event, Pending& pending);
  void move_blocks(const Event& event, Pending& pending);
  void meet_neighbours(const Event& event, Pending& pending);
  void retire(Pending pending);

  Filler filler_;
  std::map<int, Communicator> communicators_;
  std::map<int, Pending> pending_;  // by request
  std::map<int, Call> prepared_by_;
  std::map<int, MPI_Message> messages_;
  std::deque<Pending> abandoned_;

  // Requests are counted as they start. What became of a receive is recorded only where it completes.
  std::uint64_t started_ = 0;
  std::uint64_t rehearsed_ = 0;
  std::map<int, Rehearsed> rehearsing_;
  std::map<std::uint64_t, Event> outcomes_;
};

}  // namespace compmpi::tools
