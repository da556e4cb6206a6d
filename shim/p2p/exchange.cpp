#include "shim/p2p/exchange.hpp"

#include "shim/mpi/errors.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/p2p/completion.hpp"
#include "shim/p2p/packed_copy.hpp"
#include "shim/p2p/sender.hpp"

namespace compmpi::p2p {
namespace {

// The send half, from a packed copy if the receive is going to overwrite its buffer.
class SendHalf {
 public:
  SendHalf(const SendCall& call, Buffers buffers)
      : call_(call), sender_(call, engine->communicators.find(call.comm)), buffers_(buffers) {}

  bool concerns_us() const { return sender_.concerns_us() || needs_staging(call_); }

  int secure() {
    const std::size_t bytes = mpi::message_bytes(call_.count, call_.type);
    if (buffers_ == Buffers::separate || bytes == 0 || call_.destination == MPI_PROC_NULL) return MPI_SUCCESS;
    sender_.take_data_from(copy_.emplace(call_).call());
    return copy_->error() == MPI_SUCCESS ? MPI_SUCCESS : mpi::raise(call_.comm, copy_->error());
  }

  int send() { return p2p::send(sender_); }
  int post(MPI_Request* request) { return post_send(sender_, request); }

 private:
  SendCall call_;
  Sender sender_;
  Buffers buffers_;
  std::optional<PackedCopy> copy_;
};

void withdraw(MPI_Request* receive) {
  cancel(receive);
  free_request(receive);
}

class PostedExchange final : public Operation {
 public:
  PostedExchange(const SendCall& out, Buffers buffers) : half_(out, buffers) {}

  int post(const ReceiveCall& in) {
    int error = half_.secure();
    if (error == MPI_SUCCESS) error = post_receive(in, &receive_);
    if (error != MPI_SUCCESS) return error;
    error = half_.post(&send_);
    if (error != MPI_SUCCESS) withdraw(&receive_);
    return error;
  }

  State advance(bool look) override {
    if (finished() || !look || std::exchange(advancing_, true))
      return finished() ? State::ready : State::waiting;
    test(receive_, &status_);
    test(send_, MPI_STATUS_IGNORE);
    advancing_ = false;
    if (!finished()) return State::waiting;
    PMPI_Grequest_complete(request);
    return State::ready;
  }

  int conclude(MPI_Status& status) const override {
    mpi::copy_status(status_, status);
    return error_;
  }

  bool cancel() override {
    if (receive_ != MPI_REQUEST_NULL) p2p::cancel(&receive_);
    return true;
  }

 private:
  bool finished() const { return !advancing_ && receive_ == MPI_REQUEST_NULL && send_ == MPI_REQUEST_NULL; }

  void test(MPI_Request& half, MPI_Status* status) {
    if (half == MPI_REQUEST_NULL) return;
    const int error = complete({Quorum::one, Patience::test, 1, &half, status});
    if (error != MPI_SUCCESS) error_ = error;
  }

  SendHalf half_;
  MPI_Request receive_ = MPI_REQUEST_NULL;
  MPI_Request send_ = MPI_REQUEST_NULL;
  MPI_Status status_{};
  bool advancing_ = false;  // testing a half advances other operations, this one among them
  int error_ = MPI_SUCCESS;
};

}  // namespace

int exchange(const SendCall& out, const ReceiveCall& in, Buffers buffers, MPI_Status* status) {
  SendHalf half(out, buffers);
  if (!half.concerns_us() && !any_active() && !is_watched(in)) {
    const int error =
        buffers == Buffers::replace
            ? call_unlocked(native.Sendrecv_replace, in.buffer, in.count, in.type, out.destination, out.tag,
                            in.source, in.tag, in.comm, status)
            : call_unlocked(native.Sendrecv, out.buffer, out.count, out.type, out.destination, out.tag,
                            in.buffer, in.count, in.type, in.source, in.tag, in.comm, status);
    if (error != MPI_SUCCESS) after_failed_receive(error, status);
    return error;
  }
  MPI_Request receive = MPI_REQUEST_NULL;
  int error = half.secure();
  if (error == MPI_SUCCESS) error = post_receive(in, &receive);
  if (error != MPI_SUCCESS) return error;
  error = half.send();
  if (error == MPI_SUCCESS) return finish_receive(in, &receive, status);
  withdraw(&receive);
  return error;
}

int post_exchange(const SendCall& out, const ReceiveCall& in, Buffers buffers, MPI_Request* request) {
  const auto posted = std::make_shared<PostedExchange>(out, buffers);
  const int error = posted->post(in);
  if (error != MPI_SUCCESS) return error;
  *request = engine->operations.launch(posted);
  return MPI_SUCCESS;
}

}  // namespace compmpi::p2p
