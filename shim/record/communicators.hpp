// Describes the calls that make and free communicators.
#pragma once

#include "shim/record/point_to_point.hpp"

namespace compmpi::record::families {

// A new communicator is known by its first member, and this rank's place in it.
struct Construct {
  static void describe(Entry& entry, MPI_Comm parent, auto... rest) {
    const auto arguments = std::tuple(rest...);
    MPI_Comm made = *std::get<MPI_Comm*>(arguments);
    entry.add_comm(parent);
    const p2p::CommunicatorRef communicator =
        made != MPI_COMM_NULL ? p2p::engine->communicators.find(made) : nullptr;
    if (!communicator) return entry.add(Key::made, made == MPI_COMM_NULL ? trace::none : trace::unknown_comm);
    entry.add(Key::made, recorder->communicators[made] = recorder->communicator_numbers.take());
    entry.add(Key::leader, communicator->peer(0).world_rank);
    entry.add(Key::rank, communicator->own_rank());
    if (entry.event.call != trace::Call::Comm_create_group) return;
    for (const int member : communicator->world_ranks()) entry.add(Key::member, member);
  }
};

struct ConstructLater {
  static void describe(Entry& entry, MPI_Comm parent, MPI_Comm* made, MPI_Request* request) {
    Construct::describe(entry, parent, made);
    end(entry, request);
  }
};

struct Destroy {
  static void before(Entry& entry, const MPI_Comm* comm) {
    if (comm != nullptr) entry.freed = *comm;
  }
  static void describe(Entry& entry, MPI_Comm* /*comm*/) {
    recorder->far_shares.erase(entry.freed);
    const auto known = recorder->communicators.extract(entry.freed);
    entry.add(Key::comm, known ? known.mapped() : trace::unknown_comm);
    if (known) recorder->communicator_numbers.give_back(known.mapped());
  }
};

}  // namespace compmpi::record::families
