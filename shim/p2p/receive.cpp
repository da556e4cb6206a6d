#include "shim/p2p/receive.hpp"

#include "shim/mpi/errors.hpp"
#include "shim/p2p/completion.hpp"
#include "shim/p2p/watched_receive.hpp"

namespace compmpi::p2p {
namespace {

using Origin = WatchedReceive::Origin;

// Why a receive is watched, if it is.
struct Concern {
  CommunicatorRef heads_on;  // null if no head can come
  bool staged = false;

  explicit operator bool() const { return heads_on || staged; }
};

bool needs_staging(const ReceiveCall& call) {
  return call.source != MPI_PROC_NULL &&
         engine->channel.gpus.need_staging(call.buffer, call.count, call.type);
}

Concern concern_with(const ReceiveCall& call) {
  CommunicatorRef communicator = mpi::message_bytes(call.count, call.type) >= smallest_receive
                                     ? engine->communicators.find(call.comm)
                                     : nullptr;
  const bool may_get_head =
      communicator && (call.source == MPI_ANY_SOURCE ||
                       (communicator->has_rank(call.source) && !communicator->peer(call.source).left_alone));
  return {may_get_head ? communicator : nullptr, needs_staging(call)};
}

// post(buffer, count, type) makes *request.
template <class Post>
int watch(const Concern& concern, const ReceiveCall& call, Origin origin, bool persistent,
          MPI_Request* request, Post post) {
  if (!concern) return post(call.buffer, call.count, call.type);
  const auto watched = std::make_shared<WatchedReceive>(concern.heads_on, call, origin, concern.staged);
  if (!persistent) watched->join_landing();
  const int error = watched->post_with(post);
  if (error != MPI_SUCCESS) return error;
  watched->request = *request;
  watched->persistent = persistent;
  engine->operations.add(*request, watched);
  if (!persistent) engine->operations.activate(watched);
  return MPI_SUCCESS;
}

int watch_pattern(const ReceiveCall& call, bool persistent, MPI_Request* request) {
  return watch(concern_with(call), call, Origin::pattern, persistent, request,
               [&](void* buffer, int count, MPI_Datatype type) {
                 return (persistent ? native.Recv_init : native.Irecv)(buffer, count, type, call.source,
                                                                       call.tag, call.comm, request);
               });
}

// With no other thread and no other operation to look after, the MPI library can do the waiting.
int receive_alone(const Concern& concern, const ReceiveCall& call, MPI_Status* status) {
  const transfer::Meter::Running running(engine->channel.meter);
  MPI_Status own_status;
  if (status == MPI_STATUS_IGNORE) status = &own_status;
  WatchedReceive watched(concern.heads_on, call, Origin::pattern, concern.staged);
  const int error = watched.post_with([&](void* buffer, int count, MPI_Datatype type) {
    return native.Recv(buffer, count, type, call.source, call.tag, call.comm, status);
  });
  if (error != MPI_SUCCESS && watched.may_swallow_head()) after_failed_receive(error, status);
  if (error != MPI_SUCCESS) return error;
  watched.completed(*status, error);
  while (watched.advance(false) == Operation::State::working) {
  }
  const int ours = watched.conclude(*status);
  return ours == MPI_SUCCESS ? ours : mpi::raise(call.comm, ours);
}

}  // namespace

bool is_watched(const ReceiveCall& call) { return static_cast<bool>(concern_with(call)); }

int receive(const ReceiveCall& call, MPI_Status* status) {
  if (!any_active()) {
    const Concern concern = concern_with(call);
    if (!concern) {
      const int error = call_unlocked(native.Recv, call.buffer, call.count, call.type, call.source, call.tag,
                                      call.comm, status);
      if (error != MPI_SUCCESS) after_failed_receive(error, status);
      return error;
    }
    if (!state_lock.enabled()) return receive_alone(concern, call, status);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int error = post_receive(call, &request);
  return error != MPI_SUCCESS ? error : finish_receive(call, &request, status);
}

int finish_receive(const ReceiveCall& call, MPI_Request* request, MPI_Status* status) {
  const int error = wait_as_blocking_call(request, call.comm, status);
  if (call.source == MPI_PROC_NULL &&
      status != MPI_STATUS_IGNORE) {  // MPICH fills these in for blocking calls only
    status->MPI_SOURCE = MPI_PROC_NULL;
    status->MPI_TAG = MPI_ANY_TAG;
  }
  return error;
}

int post_receive(const ReceiveCall& call, MPI_Request* request) {
  return watch_pattern(call, false, request);
}

int init_receive(const ReceiveCall& call, MPI_Request* request) { return watch_pattern(call, true, request); }

int post_matched_receive(void* buffer, int count, MPI_Datatype type, MPI_Message* message,
                         MPI_Request* request) {
  auto matched = engine->matched_heads.extract(*message);
  const bool may_be_head = matched && mpi::message_bytes(count, type) >= smallest_receive;
  const ReceiveCall call{buffer,      count,
                         type,        *message == MPI_MESSAGE_NO_PROC ? MPI_PROC_NULL : MPI_ANY_SOURCE,
                         MPI_ANY_TAG, MPI_COMM_WORLD};
  return watch({may_be_head ? matched.mapped() : nullptr, needs_staging(call)}, call, Origin::matched_probe,
               false, request, [&](void* into, int items, MPI_Datatype as) {
                 return native.Imrecv(into, items, as, message, request);
               });
}

int receive_matched(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  if (!engine->matched_heads.contains(*message) &&
      (*message == MPI_MESSAGE_NO_PROC || !engine->channel.gpus.need_staging(buffer, count, type))) {
    const int error = call_unlocked(native.Mrecv, buffer, count, type, message, status);
    engine->operations.finish_matched_orphans();
    return error;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int error = post_matched_receive(buffer, count, type, message, &request);
  return error != MPI_SUCCESS ? error : complete({Quorum::one, Patience::wait, 1, &request, status});
}

bool settle(const Stream& stream) {
  return std::ranges::all_of(engine->operations.active(), [&](const OperationRef& operation) {
    auto* watched = dynamic_cast<WatchedReceive*>(operation.get());
    if (watched == nullptr || !watched->could_claim(stream)) return true;
    watched->look();
    return !watched->could_claim(stream);
  });
}

}  // namespace compmpi::p2p
