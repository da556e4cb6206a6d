// Describes the point-to-point calls and those on requests, once they have succeeded. A
// family takes its calls' own arguments.
#pragma once

#include "shim/record/entry.hpp"

namespace compmpi::record::families {

// A call ends in nothing, a status or a request.
inline void end(Entry& /*entry*/) {}
inline void end(Entry& entry, MPI_Status* status) { entry.add_match(*status); }
inline void end(Entry& entry, MPI_Request* request) { entry.add_request(*request); }

inline Request& make_persistent(Entry& entry, MPI_Request handle) {
  const std::vector<trace::Field> fields = entry.event.fields;
  Request& request = entry.add_request(handle);
  request.on_start = fields;
  request.active = false;
  return request;
}

struct Send {
  static void describe(Entry& entry, const void* buffer, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm comm, auto... last) {
    entry.add_comm(comm);
    recorder->count(entry.add_send(buffer, {count, type}, to, tag));
    end(entry, last...);
  }
};

struct SendInit {
  static void describe(Entry& entry, const void* buffer, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm comm, MPI_Request* handle) {
    entry.add_comm(comm);
    const Payload payload = entry.add_send(buffer, {count, type}, to, tag);
    Request& request = make_persistent(entry, *handle);
    if (payload.count == 0) return;
    request.payload = payload;
    request.type_hold = std::make_unique<mpi::DatatypeHold>(type);
  }
};

struct Receive {
  static void describe(Entry& entry, void* /*buffer*/, MPI_Count count, MPI_Datatype type, int from, int tag,
                       MPI_Comm comm, auto... last) {
    entry.add_comm(comm);
    entry.add_source(from, tag);
    entry.add({count, type});
    end(entry, last...);
  }
};

struct ReceiveInit {
  static void describe(Entry& entry, void* buffer, MPI_Count count, MPI_Datatype type, int from, int tag,
                       MPI_Comm comm, MPI_Request* handle) {
    Receive::describe(entry, buffer, count, type, from, tag, comm);
    make_persistent(entry, *handle);
  }
};

struct Exchange {
  static void describe(Entry& entry, const void* out, MPI_Count out_count, MPI_Datatype out_type, int to,
                       int out_tag, void* /*in*/, MPI_Count in_count, MPI_Datatype in_type, int from,
                       int in_tag, MPI_Comm comm, auto* last) {
    Send::describe(entry, out, out_count, out_type, to, out_tag, comm);
    entry.add_source(from, in_tag);
    entry.add({in_count, in_type});
    end(entry, last);
  }

  static void describe(Entry& entry, void* buffer, MPI_Count count, MPI_Datatype type, int to, int out_tag,
                       int from, int in_tag, MPI_Comm comm, auto* last) {
    constexpr bool is_over = std::is_same_v<decltype(last), MPI_Status*>;
    describe(entry, is_over ? buffer : MPI_IN_PLACE, count, type, to, out_tag, buffer, count, type, from,
             in_tag, comm, last);
  }
};

struct Probe {
  static void describe(Entry& entry, int from, int tag, MPI_Comm comm, MPI_Status* status) {
    entry.add_comm(comm);
    entry.add_source(from, tag);
    entry.add_match(*status);
  }

  static void describe(Entry& entry, int from, int tag, MPI_Comm comm, MPI_Message* message,
                       MPI_Status* status) {
    describe(entry, from, tag, comm, status);
    entry.add(Key::message, recorder->messages.emplace(*message, recorder->message_numbers.take())->second);
  }
};

struct Poll {
  static void describe(Entry& entry, int from, int tag, MPI_Comm comm, const int* found, auto... results) {
    entry.found_nothing = *found == 0;
    if (*found != 0) Probe::describe(entry, from, tag, comm, results...);
  }
};

struct MatchedReceive {
  static void before(Entry& entry, void* /*buffer*/, MPI_Count /*count*/, MPI_Datatype /*type*/,
                     MPI_Message* message, auto* /*last*/) {
    if (message != nullptr) entry.message = *message;
  }

  static void describe(Entry& entry, void* /*buffer*/, MPI_Count count, MPI_Datatype type,
                       MPI_Message* /*message*/, auto* last) {
    if (const auto known = recorder->messages.extract(entry.message)) {
      entry.add(Key::message, known.mapped());
      recorder->message_numbers.give_back(known.mapped());
    }
    entry.add({count, type});
    end(entry, last);
  }
};

struct OnRequests {
  static void before(Entry& entry, MPI_Request* request, auto... /*rest*/) { entry.remember(1, request); }
  static void before(Entry& entry, int count, MPI_Request* requests, auto... /*rest*/) {
    entry.remember(count, requests);
  }

  static void for_each(Entry& entry, auto visit) {
    for (MPI_Request handle : entry.requests) {
      const auto found = recorder->oldest_request(handle);
      if (found == recorder->requests.end()) continue;
      entry.add(Key::request, found->second.number);
      visit(found);
    }
  }
};

// Each start repeats its request's arguments, so that an event says all there is to say.
struct Start : OnRequests {
  static void describe(Entry& entry, auto... /*arguments*/) {
    for_each(entry, [&](auto found) {
      Request& request = found->second;
      request.active = true;
      entry.event.fields.insert(entry.event.fields.end(), request.on_start.begin(), request.on_start.end());
      if (request.payload) recorder->count(*request.payload);
    });
  }
};

struct Cancel : OnRequests {
  static void describe(Entry& entry, MPI_Request* /*request*/) {
    for_each(entry, [](auto found) { found->second.cancelled = true; });
  }
};

struct Free : OnRequests {
  static void describe(Entry& entry, MPI_Request* /*request*/) {
    for_each(entry, [](auto found) {
      recorder->request_numbers.give_back(found->second.number);
      recorder->requests.erase(found);
    });
  }
};

struct All : OnRequests {
  static void describe(Entry& entry, int /*count*/, MPI_Request* /*requests*/, MPI_Status* statuses) {
    for (std::size_t i = 0; i < entry.requests.size(); ++i) entry.add_completion(i, statuses[i]);
  }
  static void describe(Entry& entry, int count, MPI_Request* requests, const int* done,
                       MPI_Status* statuses) {
    entry.found_nothing = *done == 0;
    if (*done != 0) describe(entry, count, requests, statuses);
  }
  static void describe(Entry& entry, MPI_Request* request, auto... rest) {
    describe(entry, 1, request, rest...);
  }
};

struct Any : OnRequests {
  static void describe(Entry& entry, int /*count*/, MPI_Request* /*requests*/, const int* index,
                       MPI_Status* status) {
    if (*index != MPI_UNDEFINED) entry.add_completion(*index, *status);
  }
  static void describe(Entry& entry, int count, MPI_Request* requests, const int* index, const int* done,
                       MPI_Status* status) {
    entry.found_nothing = *done == 0;
    if (*done != 0) describe(entry, count, requests, index, status);
  }
};

struct Some : OnRequests {
  static void describe(Entry& entry, int /*count*/, MPI_Request* /*requests*/, const int* done,
                       const int* indices, MPI_Status* statuses) {
    entry.found_nothing = *done == 0;
    for (int i = 0; *done != MPI_UNDEFINED && i < *done; ++i) entry.add_completion(indices[i], statuses[i]);
  }
};

}  // namespace compmpi::record::families
