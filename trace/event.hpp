// One call of one rank, as a trace has it. Every list here is stored by position: append only.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codecs/element.hpp"

namespace compmpi::trace {

// clang-format off
#define COMPMPI_TRACE_CALLS(X)                                                                                   \
  X(Send) X(Ssend) X(Rsend) X(Bsend) X(Isend) X(Issend) X(Irsend) X(Ibsend) X(Recv) X(Irecv) X(Mrecv) X(Imrecv)  \
  X(Sendrecv) X(Sendrecv_replace) X(Isendrecv) X(Isendrecv_replace) X(Probe) X(Iprobe) X(Mprobe) X(Improbe)      \
  X(Send_init) X(Ssend_init) X(Rsend_init) X(Bsend_init) X(Recv_init) X(Start) X(Startall)                       \
  X(Request_free) X(Cancel) X(Wait) X(Waitany) X(Waitall) X(Waitsome) X(Test) X(Testany) X(Testall) X(Testsome)  \
  X(Comm_dup) X(Comm_dup_with_info) X(Comm_idup) X(Comm_split) X(Comm_split_type) X(Comm_create)                 \
  X(Comm_create_group) X(Cart_create) X(Cart_sub) X(Graph_create) X(Dist_graph_create)                           \
  X(Dist_graph_create_adjacent) X(Comm_free) X(Comm_disconnect)                                                  \
  X(Barrier) X(Ibarrier) X(Bcast) X(Ibcast) X(Reduce) X(Ireduce) X(Allreduce) X(Iallreduce)                      \
  X(Scan) X(Iscan) X(Exscan) X(Iexscan) X(Reduce_scatter) X(Ireduce_scatter)                                     \
  X(Reduce_scatter_block) X(Ireduce_scatter_block)                                                               \
  X(Allgather) X(Iallgather) X(Allgatherv) X(Iallgatherv) X(Alltoall) X(Ialltoall) X(Alltoallv) X(Ialltoallv)    \
  X(Alltoallw) X(Ialltoallw) X(Gather) X(Igather) X(Gatherv) X(Igatherv) X(Scatter) X(Iscatter)                  \
  X(Scatterv) X(Iscatterv) X(Neighbor_allgather) X(Ineighbor_allgather) X(Neighbor_allgatherv)                   \
  X(Ineighbor_allgatherv) X(Neighbor_alltoall) X(Ineighbor_alltoall) X(Neighbor_alltoallv)                       \
  X(Ineighbor_alltoallv) X(Neighbor_alltoallw) X(Ineighbor_alltoallw)

#define COMPMPI_TRACE_KEYS(X)                                                                                    \
  X(comm) X(to) X(from) X(tag) X(bytes) X(type) X(request) X(root) X(matched_from) X(matched_tag) X(cancelled)   \
  X(message) X(times) X(sends) X(receives) X(made) X(leader) X(rank) X(member)
// clang-format on

#define COMPMPI_ENUMERATOR(name) name,
enum class Call : std::uint8_t { COMPMPI_TRACE_CALLS(COMPMPI_ENUMERATOR) count };
enum class Key : std::uint8_t { COMPMPI_TRACE_KEYS(COMPMPI_ENUMERATOR) count };
#undef COMPMPI_ENUMERATOR

constexpr bool only_prepares(Call call) { return call >= Call::Send_init && call <= Call::Recv_init; }

// Peers are ranks in MPI_COMM_WORLD. Communicators, requests and messages get the lowest number that is free.
constexpr std::int64_t any = -1;   // source or tag
constexpr std::int64_t none = -2;  // MPI_PROC_NULL, or MPI_COMM_NULL
constexpr std::int64_t world = 0;
constexpr std::int64_t self = 1;
constexpr std::int64_t unknown_comm =
    -1;  // a communicator whose members are not known; its peers are ranks in it

struct Field {
  Key key;
  std::int64_t value;

  bool operator==(const Field&) const = default;
};

struct Event {
  Call call{};
  std::vector<Field> fields;

  bool operator==(const Event&) const = default;

  std::optional<std::int64_t> find(Key key) const;

  // The values of a key, each as often as a `times` before it says. Throws if there are more than `most`.
  std::vector<std::int64_t> list(Key key, std::size_t most) const;

  // Cut before each of these keys. Fields before the first are left out.
  std::vector<Event> parts(std::initializer_list<Key> starts) const;
};

// A datatype: its name if it is predefined, and what it holds.
std::int64_t type_value(std::string_view name, codecs::Element element);
codecs::Element element_in(std::int64_t type_value);

std::string_view name_of(Call call);
std::string to_string(const Event& event);

}  // namespace compmpi::trace
