#include "shim/p2p/operations.hpp"

#include <utility>

#include "shim/mpi/lock.hpp"

namespace compmpi::p2p {

MPI_Request new_generalized_request() {
  const auto query = [](void*, MPI_Status* status) {
    status->MPI_SOURCE = MPI_UNDEFINED;
    status->MPI_TAG = MPI_UNDEFINED;
    PMPI_Status_set_cancelled(status, 0);
    return PMPI_Status_set_elements_x(status, MPI_BYTE, 0);
  };
  const auto free = [](void*) -> int { return MPI_SUCCESS; };
  const auto cancel = [](void*, int) -> int { return MPI_SUCCESS; };
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Grequest_start(query, free, cancel, nullptr, &request);
  return request;
}

OperationRef Operations::find(MPI_Request handle) const {
  const auto found = by_handle_.find(handle);
  return found != by_handle_.end() ? found->second : nullptr;
}

void Operations::add(MPI_Request handle, OperationRef operation) {
  by_handle_[handle] = std::move(operation);
  known_requests.store(by_handle_.size(), std::memory_order_relaxed);
}

void Operations::remove(MPI_Request handle, const OperationRef& operation) {
  if (const auto found = by_handle_.find(handle); found != by_handle_.end() && found->second == operation)
    by_handle_.erase(found);
  known_requests.store(by_handle_.size(), std::memory_order_relaxed);
}

MPI_Request Operations::launch(const OperationRef& operation) {
  add(operation->request = new_generalized_request(), operation);
  activate(operation);
  return operation->request;
}

void Operations::activate(const OperationRef& operation) {
  operation->place_ = active_.insert(active_.end(), operation);
  operation->active = true;
  active_operations.store(active_.size(), std::memory_order_relaxed);
}

void Operations::deactivate(const OperationRef& operation) {
  if (!std::exchange(operation->active, false)) return;
  active_.erase(operation->place_);
  active_operations.store(active_.size(), std::memory_order_relaxed);
}

void Operations::progress() {
  constexpr std::size_t most_at_once = 8;
  if (completing) return;
  for (std::size_t turns = std::min(active_.size(), most_at_once); turns > 0 && !active_.empty(); --turns) {
    const OperationRef operation = active_.front();
    active_.splice(active_.end(), active_, active_.begin());
    // Each look in vain costs a round of the MPI library's progress.
    constexpr unsigned turns_between_looks = 16;
    operation->advance(!operation->expects_no_work() || ++operation->idle_turns_ % turns_between_looks == 0);
  }
}

void Operations::adopt_orphan(MPI_Request handle, const OperationRef& operation) {
  Orphan orphan{handle, operation};
  if (operation->advance(false) == Operation::State::ready) return bury(orphan);
  orphans_.push_back(std::move(orphan));
}

void Operations::bury(Orphan& orphan) {
  deactivate(orphan.operation);
  if (orphan.operation->request != orphan.handle) native.Request_free(&orphan.operation->request);
  native.Request_free(&orphan.handle);
}

void Operations::finish_matched_orphans() {
  if (orphans_.empty() || completing) return;
  std::list<Orphan> mine = std::exchange(orphans_, {});
  mine.remove_if([this](Orphan& orphan) {
    Operation::State state = orphan.operation->advance(true);
    for (; state == Operation::State::working; state = orphan.operation->advance(true)) state_lock.relax();
    if (state == Operation::State::ready) bury(orphan);
    return state == Operation::State::ready;
  });
  orphans_.splice(orphans_.end(), mine);
}

void Operations::close() {
  finish_matched_orphans();
  for (Orphan& orphan : orphans_) bury(orphan);
  unfinished_.swap(orphans_);
  // What the program left unfinished is still known to the MPI library, buffers and all, so it stays
  // allocated.
  known_requests = 0;
  active_operations = 0;
  PMPI_Grequest_complete(never_complete_);
  native.Request_free(&never_complete_);
}

}  // namespace compmpi::p2p
