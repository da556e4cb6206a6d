// One call, while it is being described.
#pragma once

#include "shim/mpi/sizes.hpp"
#include "shim/record/recorder.hpp"

namespace compmpi::record {

using trace::Key;

// Some items of a datatype.
struct Items {
  MPI_Count count;
  MPI_Datatype type;

  std::int64_t bytes() const { return static_cast<std::int64_t>(mpi::message_bytes(count, type)); }
};

class Entry {
 public:
  explicit Entry(trace::Call call) : event{call} {}

  // Before the call: handles that it may overwrite, and statuses where the program wants none.
  void remember(int count, const MPI_Request* handles);
  template <class Argument>
  void lend(Argument& /*argument*/) {}
  void lend(MPI_Status*& statuses);

  void add(Key key, std::int64_t value) { event.fields.push_back({key, value}); }
  void add(const Items& items);
  void add_type(MPI_Datatype type);

  // False if the communicator's members are not known. Later ranks are ranks in it.
  bool add_comm(MPI_Comm comm);
  const p2p::Communicator& communicator() const { return *communicator_; }
  std::int64_t peer(int rank) const;

  // Whether a message to that rank would cross a link. In a job on one node, all that leave the rank count.
  bool is_far(int rank) const;

  Payload add_send(const void* buffer, const Items& items, int to, int tag);
  void add_source(int from, int tag);
  void add_match(const MPI_Status& status);  // if the source had a wildcard

  Request& add_request(MPI_Request handle);
  void add_completion(std::size_t index, const MPI_Status& status);

  trace::Event event;
  bool found_nothing = false;
  std::vector<MPI_Request> requests;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Comm freed = MPI_COMM_NULL;

 private:
  p2p::CommunicatorRef communicator_;
  bool has_wildcard_ = false;
  std::vector<MPI_Status> statuses_;
};

}  // namespace compmpi::record
