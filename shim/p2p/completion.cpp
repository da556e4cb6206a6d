#include "shim/p2p/completion.hpp"

#include <memory_resource>

#include "shim/mpi/errors.hpp"
#include "shim/mpi/status_queries.hpp"

namespace compmpi::p2p {
namespace {

using State = Operation::State;

class Completion {
 public:
  Completion(const CompletionCall& call, MPI_Comm blocking_on);

  int run();

 private:
  struct Ours {
    int index;
    OperationRef operation;
    MPI_Status* status = nullptr;  // once it has completed
  };

  bool has_many_statuses() const { return call_.quorum == Quorum::all || call_.quorum == Quorum::some; }
  bool attempt();
  void progress_the_rest();
  std::size_t advance_and_mask();
  int wait_natively();
  int test_natively();
  template <class Visit>
  void for_each_completed(Visit visit);
  void hand_back_requests();
  void finish_work();
  int conclude();

  const CompletionCall& call_;
  MPI_Comm blocking_on_;
  Operations& operations_ = engine->operations;

  std::array<std::byte, 2048> arena_;  // the usual call allocates nothing
  std::pmr::monotonic_buffer_resource memory_{arena_.data(), arena_.size()};
  std::pmr::vector<Ours> ours_{&memory_};  // by index
  std::pmr::vector<MPI_Request> masked_{&memory_};
  std::pmr::vector<MPI_Status> own_statuses_{&memory_};
  MPI_Status* statuses_;
  bool overlooked_some_ = false;
  int flag_ = 0;
  int error_ = MPI_SUCCESS;
};

Completion::Completion(const CompletionCall& call, MPI_Comm blocking_on)
    : call_(call), blocking_on_(blocking_on), statuses_(call.statuses) {
  masked_.assign(call.requests, call.requests + call.count);
  for (int i = 0; i < call.count; ++i) {
    OperationRef operation = operations_.find(call.requests[i]);
    if (operation && operation->active) ours_.push_back({i, std::move(operation)});
  }
  if (statuses_ == MPI_STATUS_IGNORE) {  // which is MPI_STATUSES_IGNORE too, in every ABI
    own_statuses_.resize(has_many_statuses() ? call.count + 1 : 1);
    statuses_ = own_statuses_.data();
  }
}

int Completion::run() {
  const transfer::Meter::Running running(engine->channel.meter);
  // A short wait should not pay for the operations that it is not about.
  constexpr unsigned attempts_between_rounds = 8;
  for (unsigned attempts = 1; !attempt() && call_.patience == Patience::wait; ++attempts) {
    if (overlooked_some_ || attempts % attempts_between_rounds == 0) progress_the_rest();
    state_lock.relax();
  }
  if (call_.flag != nullptr) *call_.flag = flag_;
  if (flag_ == 0 && error_ == MPI_SUCCESS) {
    progress_the_rest();
    return MPI_SUCCESS;
  }
  if (call_.patience != Patience::look) hand_back_requests();
  finish_work();
  const auto may_swallow_head = [](const Ours& ours) { return ours.operation->may_swallow_head(); };
  if (error_ != MPI_SUCCESS &&
      (ours_.size() < masked_.size() || std::ranges::any_of(ours_, may_swallow_head)))
    after_failed_receive(error_, has_many_statuses() ? MPI_STATUS_IGNORE : statuses_);
  if (error_ != MPI_SUCCESS && blocking_on_ != MPI_COMM_NULL && mpi::misdirects_request_errors())
    mpi::raise(blocking_on_, error_);
  operations_.finish_matched_orphans();
  return conclude();
}

void Completion::progress_the_rest() {
  if (overlooked_some_ || operations_.active().size() > ours_.size()) operations_.progress();
}

bool Completion::attempt() {
  const std::size_t ready = advance_and_mask();
  const bool needs_all = call_.quorum == Quorum::one || call_.quorum == Quorum::all;
  if (needs_all && std::ranges::count(masked_, operations_.never_complete()) > 0) return false;
  // With nothing left to look after, waiting is the MPI library's job, and spares a round of its progress.
  const bool may_block =
      call_.patience == Patience::wait && !state_lock.enabled() && ready == operations_.active().size();
  std::optional<mpi::QuietErrors> quiet;
  if (blocking_on_ != MPI_COMM_NULL) quiet.emplace(blocking_on_);
  struct Completing {
    bool before = std::exchange(engine->operations.completing, true);
    ~Completing() { engine->operations.completing = before; }
  } const completing;
  error_ = needs_all && may_block ? wait_natively() : test_natively();
  return flag_ != 0 || error_ != MPI_SUCCESS;
}

// Each look in vain costs a round of the MPI library's progress, so among many receives most get none. If one
// of those turns out to hold a head, finish_work() waits for its chunks, which are posted or about to be.
// Returns how many are ready.
std::size_t Completion::advance_and_mask() {
  std::size_t ready = 0;
  std::size_t looks_left = call_.patience == Patience::look ? ours_.size() : 8;
  // These calls return what has completed at once, so a head that turns up is not kept waiting.
  const bool may_trust =
      call_.patience != Patience::look && (call_.quorum == Quorum::any || call_.quorum == Quorum::some);
  for (const Ours& ours : ours_) {
    const bool look = looks_left > 0 && !(may_trust && ours.operation->expects_no_work());
    const State state = ours.operation->advance(look);
    if (look && state == State::waiting) --looks_left;
    if (state == State::ready) ++ready;
    const bool unfinished = state == State::working || (look && state == State::waiting);
    masked_[ours.index] = unfinished ? operations_.never_complete() : ours.operation->request;
  }
  overlooked_some_ = looks_left == 0;
  return ready;
}

int Completion::wait_natively() {
  const int error = call_.quorum == Quorum::one ? native.Wait(masked_.data(), statuses_)
                                                : native.Waitall(call_.count, masked_.data(), statuses_);
  flag_ = error == MPI_SUCCESS || call_.quorum == Quorum::one ? 1 : 0;
  return error;
}

int Completion::test_natively() {
  const bool look = call_.patience == Patience::look;
  MPI_Request* requests = masked_.data();
  switch (call_.quorum) {
    case Quorum::one:
      return look ? native.Request_get_status(*requests, &flag_, statuses_)
                  : native.Test(requests, &flag_, statuses_);
    case Quorum::any:
      *call_.indices = MPI_UNDEFINED;
      return (look ? mpi::get_status_any : native.Testany)(call_.count, requests, call_.indices, &flag_,
                                                           statuses_);
    case Quorum::all:
      return (look ? mpi::get_status_all : native.Testall)(call_.count, requests, &flag_, statuses_);
    case Quorum::some:
      break;
  }
  *call_.outcount = 0;
  const int error = (look ? mpi::get_status_some : native.Testsome)(call_.count, requests, call_.outcount,
                                                                    call_.indices, statuses_);
  flag_ = *call_.outcount != 0 ? 1 : 0;
  return error;
}

// Calls visit(index, status, error).
template <class Visit>
void Completion::for_each_completed(Visit visit) {
  const bool in_status =
      error_ != MPI_SUCCESS && has_many_statuses() && mpi::class_of(error_) == MPI_ERR_IN_STATUS;
  const auto error_at = [&](int position) { return in_status ? statuses_[position].MPI_ERROR : error_; };
  switch (call_.quorum) {
    case Quorum::one:
      if (flag_ != 0) visit(0, statuses_[0], error_);
      break;
    case Quorum::any:
      if (*call_.indices != MPI_UNDEFINED) visit(*call_.indices, statuses_[0], error_);
      break;
    case Quorum::all:
      for (int i = 0; i < call_.count && (flag_ != 0 || in_status); ++i) {
        if (error_at(i) != MPI_ERR_PENDING) visit(i, statuses_[i], error_at(i));
      }
      break;
    case Quorum::some:
      for (int i = 0; *call_.outcount != MPI_UNDEFINED && i < *call_.outcount; ++i)
        visit(call_.indices[i], statuses_[i], error_at(i));
  }
}

// The lock has been held since the MPI library freed these handles, so no thread has seen one reused.
void Completion::hand_back_requests() {
  auto ours = ours_.begin();
  for (int i = 0; i < call_.count; ++i) {
    if (ours != ours_.end() && ours->index == i) {
      ++ours;
    } else {
      call_.requests[i] = masked_[i];
    }
  }
}

void Completion::finish_work() {
  const bool look = call_.patience == Patience::look;
  for_each_completed([&](int index, MPI_Status& status, int error) {
    const auto ours = std::ranges::lower_bound(ours_, index, {}, &Ours::index);
    if (ours == ours_.end() || ours->index != index || masked_[index] == operations_.never_complete()) return;
    ours->status = &status;
    if (look) return;
    if (!ours->operation->persistent) {
      operations_.remove(call_.requests[index], ours->operation);
      call_.requests[index] = masked_[index];
    }
    ours->operation->completed(status, error);
  });
  const auto working = [](const Ours& ours) {
    return ours.status != nullptr && ours.operation->advance(false) == State::working;
  };
  while (std::ranges::count_if(ours_, working) > 0) {
    operations_.progress();
    state_lock.relax();
  }
  for (const Ours& ours : ours_) {
    if (ours.status != nullptr && !look) operations_.deactivate(ours.operation);
  }
}

int Completion::conclude() {
  bool raised = error_ != MPI_SUCCESS;
  MPI_Comm raise_on = MPI_COMM_NULL;
  int first_error = MPI_SUCCESS;
  for (const Ours& ours : ours_) {
    const int error = ours.status != nullptr ? ours.operation->conclude(*ours.status) : MPI_SUCCESS;
    if (error == MPI_SUCCESS || call_.patience == Patience::look) continue;
    if (!std::exchange(raised, true)) {
      first_error = error;
      raise_on = ours.operation->error_target();
      if (has_many_statuses())
        for_each_completed([](int, MPI_Status& status, int) { status.MPI_ERROR = MPI_SUCCESS; });
    }
    if (has_many_statuses()) ours.status->MPI_ERROR = error;
  }
  if (first_error == MPI_SUCCESS) return error_;
  if (raise_on != MPI_COMM_NULL) mpi::raise(raise_on, first_error);
  return has_many_statuses() ? MPI_ERR_IN_STATUS : first_error;
}

}  // namespace

int complete(const CompletionCall& call) { return Completion(call, MPI_COMM_NULL).run(); }

int wait_as_blocking_call(MPI_Request* request, MPI_Comm comm, MPI_Status* status) {
  const CompletionCall call{Quorum::one, Patience::wait, 1, request, status};
  return Completion(call, comm).run();
}

int cancel(MPI_Request* request) {
  const OperationRef operation = engine->operations.find(*request);
  return operation && operation->active && operation->cancel() ? MPI_SUCCESS : native.Cancel(request);
}

int free_request(MPI_Request* request) {
  Operations& operations = engine->operations;
  const OperationRef operation = operations.find(*request);
  if (operation) operations.remove(*request, operation);
  if (!operation || !operation->active) return native.Request_free(request);
  operation->abandon();
  operations.adopt_orphan(std::exchange(*request, MPI_REQUEST_NULL), operation);
  return MPI_SUCCESS;
}

int start(MPI_Request* request) {
  Operations& operations = engine->operations;
  MPI_Request before = *request;
  const OperationRef operation = operations.find(before);
  if (!operation || !operation->persistent) return native.Start(request);
  if (operation->active) return mpi::raise(MPI_COMM_WORLD, MPI_ERR_REQUEST);
  const int error = operation->start(request, operation);
  if (*request != before) {  // Open MPI replaces a send that is still in progress
    operations.remove(before, operation);
    operations.add(*request, operation);
  }
  return error;
}

void after_failed_receive(int error, const MPI_Status* status) {
  const int error_class = mpi::class_of(error);
  if (error_class != MPI_ERR_TRUNCATE && error_class != MPI_ERR_IN_STATUS) return;
  const bool known = status != MPI_STATUS_IGNORE;
  engine->notes.doubt_oldest(known ? status->MPI_SOURCE : MPI_ANY_SOURCE,
                             known ? status->MPI_TAG : MPI_ANY_TAG);
}

}  // namespace compmpi::p2p
