#include "shim/record/entry.hpp"

namespace compmpi::record {
namespace {

std::int64_t world_rank_of(const p2p::CommunicatorRef& communicator, int rank) {
  if (rank == MPI_ANY_SOURCE) return trace::any;
  if (rank == MPI_PROC_NULL) return trace::none;
  return communicator && communicator->has_rank(rank) ? communicator->peer(rank).world_rank : rank;
}

}  // namespace

void Entry::remember(int count, const MPI_Request* handles) {
  if (handles != nullptr && count > 0) requests.assign(handles, handles + count);
}

void Entry::lend(MPI_Status*& statuses) {
  if (statuses != MPI_STATUS_IGNORE) return;  // which is MPI_STATUSES_IGNORE too, in every ABI
  statuses_.resize(requests.size() + 1);
  statuses = statuses_.data();
}

void Entry::add(const Items& items) {
  add(Key::bytes, items.bytes());
  add_type(items.type);
}

void Entry::add_type(MPI_Datatype type) {
  add(Key::type, type != MPI_DATATYPE_NULL ? recorder->type_value(type) : 0);
}

bool Entry::add_comm(MPI_Comm comm) {
  const auto known = recorder->communicators.find(comm);
  if (known != recorder->communicators.end()) communicator_ = p2p::engine->communicators.find(comm);
  add(Key::comm, communicator_ ? known->second : trace::unknown_comm);
  return communicator_ != nullptr;
}

std::int64_t Entry::peer(int rank) const { return world_rank_of(communicator_, rank); }

bool Entry::is_far(int rank) const {
  const transfer::Job& job = p2p::engine->channel.job;
  if (!communicator_ || !communicator_->has_rank(rank)) return false;
  const int world_rank = communicator_->peer(rank).world_rank;
  return job.spans_nodes ? !job.shares_node(world_rank) : world_rank != job.rank;
}

Payload Entry::add_send(const void* buffer, const Items& items, int to, int tag) {
  add(Key::to, peer(to));
  add(Key::tag, tag);
  add(items);
  return {{},
          buffer,
          to != MPI_PROC_NULL ? items.count : 0,
          items.type,
          is_far(to) ? static_cast<double>(items.bytes()) : 0};
}

void Entry::add_source(int from, int tag) {
  add(Key::from, peer(from));
  add(Key::tag, tag == MPI_ANY_TAG ? trace::any : tag);
  has_wildcard_ = from != MPI_PROC_NULL && (from == MPI_ANY_SOURCE || tag == MPI_ANY_TAG);
}

void Entry::add_match(const MPI_Status& status) {
  if (!has_wildcard_) return;
  add(Key::matched_from, peer(status.MPI_SOURCE));
  add(Key::matched_tag, status.MPI_TAG);
}

Request& Entry::add_request(MPI_Request handle) {
  Request& request = recorder->requests.emplace(handle, Request{recorder->request_numbers.take()})->second;
  if (has_wildcard_) request.wildcard_on = communicator_;
  add(Key::request, request.number);
  return request;
}

void Entry::add_completion(std::size_t index, const MPI_Status& status) {
  const auto found = recorder->oldest_request(requests[index]);
  if (found == recorder->requests.end()) return;
  Request& request = found->second;
  if (!std::exchange(request.active, false)) return;
  add(Key::request, request.number);
  int cancelled = 0;
  if (std::exchange(request.cancelled, false)) PMPI_Test_cancelled(&status, &cancelled);
  if (cancelled != 0) {
    add(Key::cancelled, 1);
  } else if (request.wildcard_on && request.wildcard_on->has_rank(status.MPI_SOURCE)) {
    add(Key::matched_from, world_rank_of(request.wildcard_on, status.MPI_SOURCE));
    add(Key::matched_tag, status.MPI_TAG);
  }
  if (!request.on_start.empty()) return;
  recorder->request_numbers.give_back(request.number);
  recorder->requests.erase(found);
}

}  // namespace compmpi::record
