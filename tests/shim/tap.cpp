// compmpi takes the first library that defines PMPI_Get_library_version for the MPI library. This one passes
// everything on to the real one. TAP_VERSION makes it pose as another MPI.
#include "tests/shim/tap.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "shim/transfer/wire.hpp"

namespace compmpi::test {

Tap& tap() {
  static Tap the_tap{};
  return the_tap;
}

void* plain_function(const char* pmpi_name) {
  void* volatile function = dlsym(RTLD_NEXT, pmpi_name);  // as a tail call, it would look behind our caller
  return function;
}

int head_bytes() {
  const char* setting = std::getenv("COMPMPI_TEST_HEAD");
  return setting != nullptr ? std::atoi(setting) : 1184;
}

namespace {

MPI_Comm side = MPI_COMM_NULL;
thread_local bool head_is_next = false;

std::array<std::atomic<bool>, transfer::slot_count> bare_slots;

void observe_opening(const transfer::Opening& opening, int to) {
  const auto bytes = static_cast<std::int64_t>(opening.descriptor.message_bytes);
  bare_slots[opening.descriptor.slot] = opening.bare;
  tap().pipelined_bytes[to] += bytes;
  tap().compressed_messages += opening.bare ? 0 : 1;
  tap().compressed_bytes += opening.bare ? 0 : bytes;
}

void observe(const void* buffer, int& count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(buffer));
  if (comm == side) ++tap().side_messages;
  if (comm != side || tag >= transfer::first_exchange_tag) {
    // On the side communicator a head has no note. Tests send nothing else of its length there.
    const bool is_head =
        comm != side ? std::exchange(head_is_next, false) : count == head_bytes() && type == MPI_BYTE;
    if (!is_head) return;
    const auto descriptor = load<transfer::Descriptor>(bytes);
    bare_slots[descriptor.slot] = false;
    ++tap().compressed_messages;
    tap().compressed_bytes += static_cast<std::int64_t>(descriptor.message_bytes);
    if (tap().damage_head != nullptr) std::exchange(tap().damage_head, nullptr)(bytes);
  } else if (tag == transfer::note_tag) {
    head_is_next =
        load<std::int64_t>(bytes + count - sizeof(std::int64_t)) != head_bytes();  // a note's last field
  } else if (tag == transfer::opening_tag) {
    observe_opening(load<transfer::Opening>(bytes), to);
  } else if (const int slot = (tag - transfer::chunk_tag(0)) / 2;
             slot >= 0 && tag == transfer::chunk_tag(slot)) {
    if (bare_slots[slot]) return;
    tap().chunk_bytes += count;
    if (tap().damage_chunk != nullptr) std::exchange(tap().damage_chunk, nullptr)(bytes, count);
  }
}

}  // namespace
}  // namespace compmpi::test

#define COMPMPI_REAL(name) \
  static const auto real = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

extern "C" {

int PMPI_Get_library_version(char* version, int* length) {
  COMPMPI_REAL(PMPI_Get_library_version);
  const int error = real(version, length);
  if (const char* posing_as = std::getenv("TAP_VERSION"))
    std::strncpy(version, posing_as, MPI_MAX_LIBRARY_VERSION_STRING - 1);
  return error;
}

int PMPI_Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  COMPMPI_REAL(PMPI_Comm_idup);
  const int error = real(comm, made, request);
  if (compmpi::test::side == MPI_COMM_NULL && std::getenv("LD_PRELOAD") != nullptr)
    compmpi::test::side = *made;
  return error;
}

int PMPI_Barrier(MPI_Comm comm) {
  COMPMPI_REAL(PMPI_Barrier);
  ++compmpi::test::tap().barriers;
  return real(comm);
}

int PMPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request* request) {
  COMPMPI_REAL(PMPI_Isend);
  compmpi::test::observe(buffer, count, type, to, tag, comm);
  return real(buffer, count, type, to, tag, comm, request);
}

int PMPI_Issend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                MPI_Request* request) {
  COMPMPI_REAL(PMPI_Issend);
  compmpi::test::observe(buffer, count, type, to, tag, comm);
  return real(buffer, count, type, to, tag, comm, request);
}
}
