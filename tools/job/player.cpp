#include "tools/job/player.hpp"

#include <climits>
#include <utility>

#include "tools/mpi_type.hpp"

namespace compmpi::tools {
namespace {

bool is_between(Call call, Call first, Call last) { return call >= first && call <= last; }
bool is_start(Call call) { return call == Call::Start || call == Call::Startall; }
bool is_completion(Call call) { return is_between(call, Call::Wait, Call::Testsome); }

Call started_as(Call prepared_by) {
  return prepared_by == Call::Bsend_init   ? Call::Ibsend
         : prepared_by == Call::Ssend_init ? Call::Issend
                                           : Call::Start;
}

// The operations that an event starts, each with its request if it has one.
std::vector<Event> operations_in(const Event& event) {
  if (is_start(event.call)) return event.parts({Key::request});
  const bool starts = !is_completion(event.call) && !only_prepares(event.call) &&
                      event.call != Call::Cancel && event.call != Call::Request_free;
  return starts ? std::vector{event} : std::vector<Event>();
}

// The half of an exchange that starts at that key.
Event half_of(const Event& event, Key key) {
  Event half = event.parts({key}).at(0);
  half.fields.push_back({Key::comm, field(event, Key::comm)});
  return half;
}

}  // namespace

int field(const Event& event, Key key) {
  const std::optional<std::int64_t> value = event.find(key);
  if (!value || *value > INT_MAX || *value < INT_MIN)
    throw std::runtime_error("cannot replay " + to_string(event));
  return static_cast<int>(*value);
}

// `all_bytes` has every bit that any of the call's sizes has.
Items::Items(const Event& event, std::int64_t all_bytes)
    : element(trace::element_in(field(event, Key::type))), bytes(event.find(Key::bytes).value_or(0)) {
  if (all_bytes % static_cast<std::int64_t>(width_of(element)) != 0) element = codecs::Element::u8;
  type = mpi_type_of(element);
  count = count_of(static_cast<std::int64_t>(bytes));
}

Items::Items(const Event& event) : Items(event, event.find(Key::bytes).value_or(0)) {}

int Items::count_of(std::int64_t some_bytes) const {
  const std::int64_t items = some_bytes / static_cast<std::int64_t>(width_of(element));
  if (items < 0 || items > INT_MAX)
    throw std::runtime_error("cannot replay a call with more than 2^31 items");
  return static_cast<int>(items);
}

Player::Player(const trace::Calls& calls, int rank) : filler_(calls.summary(), rank) {
  for (const auto& [number, handle] :
       {std::pair{trace::world, MPI_COMM_WORLD}, {trace::self, MPI_COMM_SELF}}) {
    Communicator& communicator = communicators_[static_cast<int>(number)] = {handle};
    MPI_Comm_group(handle, &communicator.group);
  }
}

const Player::Communicator& Player::communicator_of(const Event& event) const {
  const auto found = communicators_.find(field(event, Key::comm));
  if (found == communicators_.end()) throw std::runtime_error("cannot replay " + to_string(event));
  return found->second;
}

int Player::rank_in(const Event& event, int world_rank) const {
  if (world_rank < 0) return world_rank == trace::any ? MPI_ANY_SOURCE : MPI_PROC_NULL;
  int rank = 0;
  MPI_Group_translate_ranks(communicators_.at(trace::world).group, 1, &world_rank,
                            communicator_of(event).group, &rank);
  return rank;
}

const std::byte* Player::filler(std::optional<policy::Collective> collective, const Items& items,
                                std::size_t bytes) {
  return filler_.take(trace::key_of(collective, items.element, items.bytes), bytes);
}

void Player::rehearse(const Event& event) {
  for (const Event& operation : operations_in(event)) {
    if (operation.find(Key::request))
      rehearsing_[field(operation, Key::request)] = {++rehearsed_, operation.find(Key::from).has_value()};
    if (operation.call <= Call::Startall && operation.find(Key::to))
      filler({}, Items(operation), Items(operation).bytes);
  }
  // Unless a completion says otherwise: the program may free the request instead.
  if (event.call == Call::Cancel && event.find(Key::request)) {
    if (const auto [number, receives] = rehearsing_[field(event, Key::request)]; receives)
      outcomes_[number] = {event.call, {{Key::cancelled, 1}}};
  }
  for (Event& outcome : is_completion(event.call) ? event.parts({Key::request}) : std::vector<Event>()) {
    const std::uint64_t number = rehearsing_[field(outcome, Key::request)].number;
    outcomes_.erase(number);
    if (outcome.fields.size() > 1) outcomes_[number] = std::move(outcome);
  }
}

void Player::play(const Event& event) {
  if (is_completion(event.call)) return complete(event);
  if (event.call == Call::Request_free && event.find(Key::request)) {
    if (auto freed = pending_.extract(field(event, Key::request))) retire(std::move(freed.mapped()));
  }
  if (only_prepares(event.call) && event.find(Key::request))
    prepared_by_[field(event, Key::request)] = event.call;
  for (Event& operation : operations_in(event)) {
    if (is_start(event.call)) operation.call = started_as(prepared_by_[field(operation, Key::request)]);
    Pending pending;
    const bool has_request = operation.find(Key::request).has_value();
    if (has_request) ++started_;
    if (operation.find(Key::comm) != trace::unknown_comm) start(operation, pending);
    if (has_request) {
      retire(std::exchange(pending_[field(operation, Key::request)], std::move(pending)));
    } else {
      pending.wait();
    }
  }
}

void Player::start(const Event& event, Pending& pending) {
  const Call call = event.call;
  if (is_between(call, Call::Probe, Call::Improbe)) return probe(event);
  if (call == Call::Mrecv || call == Call::Imrecv) return receive_matched(event, pending);
  if (is_between(call, Call::Comm_dup, Call::Comm_disconnect)) return construct(event, pending);
  if (call >= Call::Neighbor_allgather) return meet_neighbours(event, pending);
  if (call >= Call::Allgather) return move_blocks(event, pending);
  if (call >= Call::Barrier) return run_collective(event, pending);

  const bool has_request = event.find(Key::request).has_value();
  const auto outcome = has_request ? outcomes_.extract(started_) : decltype(outcomes_)::node_type();
  if (outcome && outcome.mapped().find(Key::cancelled)) return;
  const bool sends = event.find(Key::to).has_value();
  const bool receives = event.find(Key::from).has_value();
  if (receives)
    receive(half_of(event, Key::from), outcome ? outcome.mapped() : event, pending, !has_request && !sends);
  if (sends) send(half_of(event, Key::to), pending, !has_request && !receives);
}

void Player::send(const Event& event, Pending& pending, bool blocking) {
  const Items items(event);
  const auto with = [&](auto function, auto... request) {
    function(filler({}, items, items.bytes), items.count, items.type, rank_in(event, field(event, Key::to)),
             field(event, Key::tag), communicator_of(event).handle, request...);
  };
  if (event.call == Call::Bsend || event.call == Call::Ibsend) {  // it must not wait for its receiver
    Pending buffered;
    with(MPI_Isend, buffered.add());
    return retire(std::move(buffered));
  }
  if (blocking) return with(event.call == Call::Ssend ? MPI_Ssend : MPI_Send);
  with(event.call == Call::Issend ? MPI_Issend : MPI_Isend, pending.add());
}

// A wildcard takes what it took then, or the calls that followed from that could hang.
void Player::receive(const Event& event, const Event& outcome, Pending& pending, bool blocking) {
  const Items items(event);
  const bool matched = outcome.find(Key::matched_from).has_value();
  const int from = rank_in(event, matched ? field(outcome, Key::matched_from) : field(event, Key::from));
  const int tag = matched ? field(outcome, Key::matched_tag) : field(event, Key::tag);
  const auto with = [&](auto function, auto last) {
    function(pending.room(items.bytes), items.count, items.type, from, tag == trace::any ? MPI_ANY_TAG : tag,
             communicator_of(event).handle, last);
  };
  blocking ? with(MPI_Recv, MPI_STATUS_IGNORE) : with(MPI_Irecv, pending.add());
}

void Player::probe(const Event& event) {
  const bool matched = event.find(Key::matched_from).has_value();
  const int from = rank_in(event, field(event, matched ? Key::matched_from : Key::from));
  const int tag = from == MPI_PROC_NULL ? 0 : field(event, matched ? Key::matched_tag : Key::tag);
  MPI_Comm comm = communicator_of(event).handle;
  if (event.find(Key::message)) {
    MPI_Mprobe(from, tag, comm, &messages_[field(event, Key::message)], MPI_STATUS_IGNORE);
  } else {
    MPI_Probe(from, tag, comm, MPI_STATUS_IGNORE);
  }
}

void Player::receive_matched(const Event& event, Pending& pending) {
  const auto message = messages_.extract(static_cast<int>(event.find(Key::message).value_or(trace::none)));
  const Items items(event);
  if (message)
    MPI_Imrecv(pending.room(items.bytes), items.count, items.type, &message.mapped(), pending.add());
}

void Player::construct(const Event& event, Pending& pending) {
  Communicator parent = communicator_of(event);
  if (event.call >= Call::Comm_free) {
    communicators_.erase(field(event, Key::comm));
    MPI_Group_free(&parent.group);
    MPI_Comm_free(&parent.handle);
    return;
  }
  const int number = field(event, Key::made);
  if (number == trace::unknown_comm || (number == trace::none && event.call == Call::Comm_create_group))
    return;
  Communicator& made = communicators_[number];
  if (event.call == Call::Comm_idup) {
    MPI_Comm_group(parent.handle, &made.group);
    MPI_Comm_idup(parent.handle, &made.handle, pending.add());
  } else if (event.call == Call::Comm_create_group) {
    const std::vector<std::int64_t> listed = event.list(Key::member, trace::most_ranks);
    const std::vector<int> members(listed.begin(), listed.end());
    MPI_Group_incl(communicators_.at(trace::world).group, static_cast<int>(members.size()), members.data(),
                   &made.group);
    MPI_Comm_create_group(parent.handle, made.group, 0, &made.handle);
  } else if (number == trace::none) {
    MPI_Comm_split(parent.handle, MPI_UNDEFINED, 0, &made.handle);
  } else {
    MPI_Comm_split(parent.handle, field(event, Key::leader), field(event, Key::rank), &made.handle);
    MPI_Comm_group(made.handle, &made.group);
  }
}

void Player::complete(const Event& event) {
  std::vector<Pending> all;
  Pending joined;
  for (const Event& outcome : event.parts({Key::request})) {
    auto done = pending_.extract(field(outcome, Key::request));
    if (!done) continue;
    const Pending& pending = all.emplace_back(std::move(done.mapped()));
    joined.requests.insert(joined.requests.end(), pending.requests.begin(), pending.requests.end());
  }
  joined.wait();
}

// Nobody will wait for it, but its buffers must last.
void Player::retire(Pending pending) {
  if (pending.requests.empty()) return;
  abandoned_.push_back(std::move(pending));
  for (int done = 0; !abandoned_.empty(); abandoned_.pop_front()) {
    std::vector<MPI_Request>& requests = abandoned_.front().requests;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    if (done == 0) return;
  }
}

// What the program left unfinished may never match.
void Player::finish() {
  MPI_Barrier(MPI_COMM_WORLD);
  for (auto& unfinished : pending_) abandoned_.push_back(std::move(unfinished.second));
  for (Pending& pending : abandoned_) {
    for (MPI_Request& request : pending.requests) {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done == 0 && pending.arrays.empty()) MPI_Request_free(&request);
    }
  }
}

}  // namespace compmpi::tools
