// Constructors and destructors, and the other calls that we only need to know about.
#include "policy/hash.hpp"
#include "shim/api/wrappers.hpp"
#include "shim/mpi/datatypes.hpp"

namespace compmpi::api {
namespace {

using p2p::engine;

// MPI-IO duplicates the program's communicator and then calls us, or not, as it pleases. What it sends is
// file contents, which must stay exact, so its communicators get no id.
thread_local bool opening_file = false;

// `kind` tells apart constructors that not all of the parent's ranks call. The new communicator's members are
// read from `members` afterwards.
template <class Construct>
int construct(MPI_Comm parent, MPI_Comm* made, const MPI_Comm* members, std::uint64_t kind, Construct call) {
  if (opening_file || not_for_us(made)) return call();
  return with_lock(parent, [&] {
    const std::optional<p2p::Identity> id = engine->communicators.next_child(parent, kind);
    const int error = p2p::call_unlocked(&call);
    if (error == MPI_SUCCESS && id && *made != MPI_COMM_NULL) engine->communicators.add(*made, *members, *id);
    return error;
  });
}

template <class Function, class... Arguments>
int collectively(MPI_Comm* made, Function* function, MPI_Comm parent, Arguments... arguments) {
  return construct(parent, made, made, 0, [&] { return function(parent, arguments..., made); });
}

int destroy(signature::Comm_free* function, MPI_Comm* comm) {
  return with_lock(MPI_COMM_WORLD, [=] { return engine->communicators.remove(comm, function); });
}

}  // namespace

int Comm_dup(MPI_Comm comm, MPI_Comm* made) { return collectively(made, native.Comm_dup, comm); }

int Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* made) {
  return collectively(made, native.Comm_dup_with_info, comm, info);
}

// The handle is there at once, but may not be asked for its group before the request completes.
int Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  return construct(comm, made, &comm, 0, [&] { return native.Comm_idup(comm, made, request); });
}

int Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* made) {
  return collectively(made, native.Comm_split, comm, color, key);
}

int Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made) {
  return collectively(made, native.Comm_split_type, comm, type, key, info);
}

int Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  return collectively(made, native.Comm_create, comm, group);
}

int Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made) {
  const std::uint64_t kind =
      group == MPI_GROUP_NULL ? 1 : hash_of(p2p::fingerprint(group, engine->channel.job), tag);
  return construct(comm, made, made, kind, [&] { return native.Comm_create_group(comm, group, tag, made); });
}

int Cart_create(MPI_Comm comm, int dimensions, const int* sizes, const int* periodic, int reorder,
                MPI_Comm* made) {
  return collectively(made, native.Cart_create, comm, dimensions, sizes, periodic, reorder);
}

int Cart_sub(MPI_Comm comm, const int* kept, MPI_Comm* made) {
  return collectively(made, native.Cart_sub, comm, kept);
}

int Graph_create(MPI_Comm comm, int nodes, const int* index, const int* edges, int reorder, MPI_Comm* made) {
  return collectively(made, native.Graph_create, comm, nodes, index, edges, reorder);
}

int Dist_graph_create(MPI_Comm comm, int count, const int* sources, const int* degrees,
                      const int* destinations, const int* weights, MPI_Info info, int reorder,
                      MPI_Comm* made) {
  return collectively(made, native.Dist_graph_create, comm, count, sources, degrees, destinations, weights,
                      info, reorder);
}

int Dist_graph_create_adjacent(MPI_Comm comm, int in_degree, const int* sources, const int* source_weights,
                               int out_degree, const int* destinations, const int* destination_weights,
                               MPI_Info info, int reorder, MPI_Comm* made) {
  return collectively(made, native.Dist_graph_create_adjacent, comm, in_degree, sources, source_weights,
                      out_degree, destinations, destination_weights, info, reorder);
}

int Comm_free(MPI_Comm* comm) { return destroy(native.Comm_free, comm); }
int Comm_disconnect(MPI_Comm* comm) { return destroy(native.Comm_disconnect, comm); }
int Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) {
  if (handler != MPI_ERRORS_ARE_FATAL) mpi::errors_may_return = true;
  return native.Comm_set_errhandler(comm, handler);
}

int Type_free(MPI_Datatype* type) { return mpi::free_when_unused(type); }

int File_open(MPI_Comm comm, const char* name, int mode, MPI_Info info, MPI_File* file) {
  const bool before = std::exchange(opening_file, true);
  const int error = native.File_open(comm, name, mode, info, file);
  opening_file = before;
  return error;
}

}  // namespace compmpi::api
