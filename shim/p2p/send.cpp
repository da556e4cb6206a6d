#include "shim/p2p/send.hpp"

#include "shim/mpi/sizes.hpp"
#include "shim/p2p/completion.hpp"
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

// A compressed send whose chunks are all posted, behind a generalized request.
class PostedSend : public Operation {
 public:
  int take(Sender& sender, const OperationRef& self) {
    if (sender.error() == MPI_SUCCESS) sender.post_all();
    if (sender.error() != MPI_SUCCESS) return sender.error();
    sender_.emplace(std::move(sender));
    request = new_generalized_request();
    engine->operations.activate(self);
    return MPI_SUCCESS;
  }

  State advance(bool look) override {
    if (sender_ && look && sender_->done()) {
      sender_.reset();
      PMPI_Grequest_complete(request);
    }
    return sender_ ? State::waiting : State::ready;
  }

  // A head cannot be called back, so cancelling fails, and the send completes without its receiver.
  bool cancel() override {
    abandon();
    return true;
  }

  void abandon() override {
    if (sender_) sender_->detach();
    advance(true);
  }

 private:
  std::optional<Sender> sender_;
};

// Each start is decided afresh. A compressed one leaves the MPI library's request inactive.
class PersistentSend final : public PostedSend {
 public:
  PersistentSend(const SendCall& call, CommunicatorRef communicator)
      : call_(call), communicator_(std::move(communicator)), type_hold_(call.type) {
    persistent = true;
  }

  int start(MPI_Request* handle, const OperationRef& self) override {
    Sender sender(call_, communicator_);
    if (!sender.concerns_us()) return native.Start(handle);
    const transfer::Meter::Running running(engine->channel.meter);
    return sender.begin() ? take(sender, self) : native.Start(handle);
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
  const SendCall& call = sender.call();
  std::optional<transfer::Meter::Running> running;
  if (sender.concerns_us()) running.emplace(engine->channel.meter);
  if (sender.begin()) {
    if (sender.error() == MPI_SUCCESS) sender.linger();
    engine->operations.finish_matched_orphans();
    return sender.error();
  }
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
  if (!sender.concerns_us()) return post_plain(call, request);
  const transfer::Meter::Running running(engine->channel.meter);
  if (!sender.begin()) return post_plain(call, request);
  const auto posted = std::make_shared<PostedSend>();
  const int error = posted->take(sender, posted);
  if (error == MPI_SUCCESS) engine->operations.add(*request = posted->request, posted);
  return error;
}

int init_send(const SendCall& call, MPI_Request* request) {
  const int error =
      call_native(by_mode(call, native.Send_init, native.Ssend_init, native.Rsend_init, native.Bsend_init),
                  call, request);
  const std::size_t bytes = mpi::message_bytes(call.count, call.type);
  if (error != MPI_SUCCESS || bytes == 0 || bytes < smallest_send || call.destination == MPI_PROC_NULL)
    return error;
  engine->operations.add(*request,
                         std::make_shared<PersistentSend>(call, engine->communicators.find(call.comm)));
  return MPI_SUCCESS;
}

}  // namespace compmpi::p2p
