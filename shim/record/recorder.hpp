// One rank's share of a trace, from MPI_Init to MPI_Finalize. Everything in shim/record expects the lock to
// be held.
#pragma once

#include <map>

#include "shim/mpi/datatypes.hpp"
#include "shim/p2p/engine.hpp"
#include "shim/record/numbers.hpp"
#include "shim/record/trace_file.hpp"
#include "trace/folder.hpp"

namespace compmpi::record {

// Data that a rank sends, or contributes to a collective.
struct Payload {
  std::optional<policy::Collective> collective;
  const void* buffer;  // MPI_IN_PLACE if it cannot be sampled
  MPI_Count count;
  MPI_Datatype type;
  double link_bytes;
};

struct Request {
  std::int64_t number;
  p2p::CommunicatorRef wildcard_on;  // null unless it is a receive with a wildcard
  bool cancelled = false;            // the program has tried to

  // Persistent requests only.
  std::vector<trace::Field> on_start;
  std::optional<Payload> payload;
  std::unique_ptr<mpi::DatatypeHold> type_hold;
  bool active = true;
};

class Recorder {
 public:
  Recorder();

  void add(const trace::Event& event, std::int64_t start_ns, std::int64_t end_ns);
  void count_empty_poll(std::int64_t start_ns, std::int64_t end_ns);
  void count(const Payload& payload);

  // From now on nothing is recorded, and no trace will be written.
  void give_up(const char* cause) { failure_ = cause; }
  bool has_given_up() const { return !failure_.empty(); }

  std::int64_t type_value(MPI_Datatype type);

  // Or the end of `requests`.
  std::multimap<MPI_Request, Request>::iterator oldest_request(MPI_Request handle);

  // Collective.
  void finish();

  // Small sends may share a handle, so each has its requests in the order in which they were made.
  std::multimap<MPI_Request, Request> requests;
  std::multimap<MPI_Message, std::int64_t> messages;
  std::unordered_map<MPI_Comm, std::int64_t> communicators;
  std::unordered_map<MPI_Comm, double> far_shares;  // of its ranks, once a collective has asked
  Numbers request_numbers;
  Numbers message_numbers;
  Numbers communicator_numbers{trace::self + 1};

 private:
  void sample(const Payload& payload, trace::Stream& stream);
  void complete_summary();

  const transfer::Job& job_ = p2p::engine->channel.job;
  trace::Forms forms_{job_.ranks};
  trace::Folder folder_;
  Overflow overflow_;
  trace::Summary summary_;
  std::map<trace::StreamKey, double> next_samples_;  // by the count of messages
  std::unordered_map<MPI_Datatype, std::int64_t> predefined_types_;
  std::string failure_;

  std::int64_t started_ns_ = policy::steady_ns();
  std::int64_t last_call_ns_ = started_ns_;  // its end
  std::int64_t polling_ns_ = 0;              // since then
  std::int64_t latest_return_ns_ = 0;
  std::thread::id latest_thread_;
  std::int64_t inside_ns_ = 0;
  std::int64_t sampling_ns_ = 0;
  std::int64_t sampling_at_last_call_ns_ = 0;
};

// Null unless a trace is being recorded.
inline Recorder* recorder = nullptr;

// Puts recording versions in front of the wrappers.
void intercept(front::Function* wrappers);

}  // namespace compmpi::record
