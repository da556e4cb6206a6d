// The requests that need something of us besides what the MPI library does for them.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <unordered_map>

#include "shim/mpi/native.hpp"

namespace compmpi::p2p {

class Operation;
using OperationRef = std::shared_ptr<Operation>;

class Operation {
 public:
  enum class State : unsigned char {
    waiting,  // for the MPI library to complete `request`; work may follow
    working,  // `request` must not be reported complete yet
    ready,    // nothing more to do, once `request` completes
  };

  virtual ~Operation() = default;

  // Does what can be done without waiting. `look`: ask the MPI library, if that is what we are waiting for.
  virtual State advance(bool look) = 0;

  // Whether it is likely to need nothing of us, so that the MPI library may be left to find it complete.
  virtual bool expects_no_work() const { return false; }

  // The MPI library has completed `request`, perhaps without our having looked.
  virtual void completed(const MPI_Status& /*status*/, int /*error*/) {}

  // Corrects the status of a finished operation. Returns an error that the MPI library does not know of.
  virtual int conclude(MPI_Status& /*status*/) const { return MPI_SUCCESS; }

  // Where that error is raised; null if it has been already.
  virtual MPI_Comm error_target() const { return MPI_COMM_NULL; }

  // Whether it is a receive that a head could make fail unseen.
  virtual bool may_swallow_head() const { return false; }

  // False if the MPI library is the one to cancel it.
  virtual bool cancel() { return false; }

  // The program has freed the request.
  virtual void abandon() {}

  // Persistent requests only. May leave the operation inactive, if it needs nothing this time.
  virtual int start(MPI_Request* /*request*/, const OperationRef& /*self*/) { return MPI_ERR_REQUEST; }

  // The program's handle, unless a generalized request stands in for an inactive persistent one.
  MPI_Request request = MPI_REQUEST_NULL;
  bool persistent = false;
  bool active = false;

 private:
  friend class Operations;
  std::list<OperationRef>::iterator place_;
  unsigned idle_turns_ = 0;
};

// Read without the lock: while they are zero, calls go straight to the MPI library.
inline std::atomic<std::size_t> known_requests{0};
inline std::atomic<std::size_t> active_operations{0};

inline bool any_known() { return known_requests.load(std::memory_order_relaxed) != 0; }
inline bool any_active() {
  return __builtin_expect(active_operations.load(std::memory_order_relaxed) != 0, 0);
}

// A request that stays incomplete until PMPI_Grequest_complete, and has an empty status.
MPI_Request new_generalized_request();

class Operations {
 public:
  Operations() : never_complete_(new_generalized_request()) {}

  OperationRef find(MPI_Request handle) const;
  void add(MPI_Request handle, OperationRef operation);
  void remove(MPI_Request handle, const OperationRef& operation);

  // Gives the operation a generalized request, and then adds and activates it.
  MPI_Request launch(const OperationRef& operation);

  void activate(const OperationRef& operation);
  void deactivate(const OperationRef& operation);
  const std::list<OperationRef>& active() const { return active_; }

  // Advances a few active operations, in turn. Whoever waits must call this: a peer may be waiting on them.
  void progress();

  // Takes over a request that the program has freed while it was active.
  void adopt_orphan(MPI_Request handle, const OperationRef& operation);

  // The program learns that an orphan is complete from some other message, so a call that may have told it
  // must finish those that have matched.
  void finish_matched_orphans();

  // Takes the place of a request that must look incomplete to the MPI library.
  MPI_Request never_complete() const { return never_complete_; }

  // Set while the MPI library completes requests: an error handler that it calls must not look at them.
  bool completing = false;

  std::size_t plain_receives_in_a_row = 0;  // of those that were watched

  void close();

 private:
  struct Orphan {
    MPI_Request handle;
    OperationRef operation;
  };

  void bury(Orphan& orphan);

  std::unordered_map<MPI_Request, OperationRef> by_handle_;
  std::list<OperationRef> active_;
  std::list<Orphan> orphans_;
  std::list<Orphan> unfinished_;  // at MPI_Finalize
  MPI_Request never_complete_;
};

}  // namespace compmpi::p2p
