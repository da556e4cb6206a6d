#include "shim/p2p/send.hpp"

#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/p2p/completion.hpp"
#include "shim/p2p/packed_copy.hpp"
#include "shim/p2p/sender.hpp"

namespace compmpi::p2p {
namespace {

template <class Function, class... Result>
int call_native(Function* function, const SendCall& call, Result... result) {
  return function(call.buffer, call.count, call.type, call.destination, call.tag, call.comm, result...);
}

template <class Function>
Function* by_mode(const SendCall& call, Function* standard, Function* synchronous, Function* ready,
                  Function* buffered) {
  return std::array{standard, synchronous, ready, buffered}[static_cast<std::size_t>(call.mode)];
}

int post_plain(const SendCall& call, MPI_Request* request) {
  return call_native(by_mode(call, native.Isend, native.Issend, native.Irsend, native.Ibsend), call, request);
}

// A send that needs nothing more from the program's buffer, behind a generalized request: a compressed one
// whose chunks are all posted, or a plain one from a copy of device memory.
class PostedSend : public Operation {
 public:
  int take(Sender& sender, const OperationRef& self) {
    if (sender.error() == MPI_SUCCESS) sender.post_all();
    if (sender.error() != MPI_SUCCESS) return sender.error();
    sender_.emplace(std::move(sender));
    return begin(self);
  }

  int stage(const SendCall& call, const OperationRef& self) {
    if (const int error = copy_.emplace(call).error(); error != MPI_SUCCESS)
      return mpi::raise(call.comm, error);
    const int error = post_plain(copy_->call(), &plain_);
    return error != MPI_SUCCESS ? error : begin(self);
  }

  State advance(bool look) override {
    if (under_way_ && look && done()) {
      under_way_ = false;
      sender_.reset();
      copy_.reset();
      PMPI_Grequest_complete(request);
    }
    return under_way_ ? State::waiting : State::ready;
  }

  int conclude(MPI_Status& status) const override {
    if (cancelled_ != 0) PMPI_Status_set_cancelled(&status, cancelled_);
    return error_;
  }

  // A head cannot be called back, so cancelling fails, and the send completes without its receiver.
  bool cancel() override {
    if (plain_ != MPI_REQUEST_NULL) native.Cancel(&plain_);
    abandon();
    return true;
  }

  void abandon() override {
    if (sender_) sender_->detach();
    advance(true);
  }

 private:
  int begin(const OperationRef& self) {
    under_way_ = true;
    cancelled_ = 0;
    error_ = MPI_SUCCESS;
    request = new_generalized_request();
    engine->operations.activate(self);
    return MPI_SUCCESS;
  }

  bool done() {
    if (sender_) return sender_->done();
    int complete = 0;
    MPI_Status status;
    error_ = native.Test(&plain_, &complete, &status);
    if (complete != 0) PMPI_Test_cancelled(&status, &cancelled_);
    return complete != 0 || error_ != MPI_SUCCESS;
  }

  std::optional<Sender> sender_;
  std::optional<PackedCopy> copy_;
  MPI_Request plain_ = MPI_REQUEST_NULL;
  bool under_way_ = false;
  int cancelled_ = 0;
  int error_ = MPI_SUCCESS;
};

// Calls post(send, self) on a new one, and hands its request to the program.
template <class Post>
int post_as_ours(MPI_Request* request, Post post) {
  const auto posted = std::make_shared<PostedSend>();
  const int error = post(*posted, posted);
  if (error == MPI_SUCCESS) engine->operations.add(*request = posted->request, posted);
  return error;
}

int post_uncompressed(const SendCall& call, MPI_Request* request) {
  if (!needs_staging(call)) return post_plain(call, request);
  return post_as_ours(request,
                      [&](PostedSend& posted, const OperationRef& self) { return posted.stage(call, self); });
}

// Each start is decided afresh. A compressed one leaves the MPI library's request inactive.
class PersistentSend final : public PostedSend {
 public:
  PersistentSend(const SendCall& call, CommunicatorRef communicator)
      : call_(call), communicator_(std::move(communicator)), type_hold_(call.type) {
    persistent = true;
  }

  int start(MPI_Request* handle, const OperationRef& self) override {
    Sender sender(call_, communicator_);
    const auto uncompressed = [&] {
      return needs_staging(call_) ? stage(call_, self) : native.Start(handle);
    };
    if (!sender.concerns_us()) return uncompressed();
    const transfer::Meter::Running running(engine->channel.meter);
    return sender.begin(Sender::Pace::at_once) ? take(sender, self) : uncompressed();
  }

 private:
  SendCall call_;
  CommunicatorRef communicator_;
  mpi::DatatypeHold type_hold_;
};

}  // namespace

int send(const SendCall& call) {
  Sender sender(call, engine->communicators.find(call.comm));
  return send(sender);
}

int send(Sender& sender) {
  std::optional<transfer::Meter::Running> running;
  if (sender.concerns_us()) running.emplace(engine->channel.meter);
  if (sender.begin(Sender::Pace::receivers)) {
    if (sender.error() == MPI_SUCCESS) sender.linger();
    engine->operations.finish_matched_orphans();
    return sender.error();
  }
  std::optional<PackedCopy> copy;
  if (needs_staging(sender.call()) && copy.emplace(sender.call()).error() != MPI_SUCCESS)
    return mpi::raise(sender.call().comm, copy->error());
  const SendCall& call = copy ? copy->call() : sender.call();
  // Our receives need looking after meanwhile, and a literal must not be overtaken by another thread's.
  if (!any_active() && !(sender.is_literal() && state_lock.enabled())) {
    const Unlocked unlocked;
    return call_native(by_mode(call, native.Send, native.Ssend, native.Rsend, native.Bsend), call);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int error = post_plain(call, &request);
  return error != MPI_SUCCESS ? error : wait_as_blocking_call(&request, call.comm, MPI_STATUS_IGNORE);
}

int post_send(const SendCall& call, MPI_Request* request) {
  Sender sender(call, engine->communicators.find(call.comm));
  return post_send(sender, request);
}

int post_send(Sender& sender, MPI_Request* request) {
  const SendCall& call = sender.call();
  if (!sender.concerns_us()) return post_uncompressed(call, request);
  const transfer::Meter::Running running(engine->channel.meter);
  if (!sender.begin(Sender::Pace::at_once)) return post_uncompressed(call, request);
  return post_as_ours(
      request, [&](PostedSend& posted, const OperationRef& self) { return posted.take(sender, self); });
}

int send_or_post(const SendCall& call, MPI_Request* request) {
  if (needs_staging(call)) return send(call);  // its copies must not pile up either
  Sender sender(call, engine->communicators.find(call.comm));
  const transfer::Meter::Running running(engine->channel.meter);
  if (!sender.begin(Sender::Pace::receivers)) return post_plain(call, request);
  if (sender.error() == MPI_SUCCESS) sender.linger();
  return sender.error();
}

int init_send(const SendCall& call, MPI_Request* request) {
  const int error =
      call_native(by_mode(call, native.Send_init, native.Ssend_init, native.Rsend_init, native.Bsend_init),
                  call, request);
  const std::size_t bytes = mpi::message_bytes(call.count, call.type);
  if (error != MPI_SUCCESS || bytes == 0 || (bytes < smallest_send && !needs_staging(call)) ||
      call.destination == MPI_PROC_NULL)
    return error;
  engine->operations.add(*request,
                         std::make_shared<PersistentSend>(call, engine->communicators.find(call.comm)));
  return MPI_SUCCESS;
}

}  // namespace compmpi::p2p
