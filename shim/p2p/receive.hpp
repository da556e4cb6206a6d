// Receives. One that has room for a head, from a rank that may send one, is watched: it is posted as the
// program gave it, and if a head comes, the message's chunks are decoded over it. So is one into
// device memory that the MPI library cannot write to.
#pragma once

#include "shim/p2p/engine.hpp"

namespace compmpi::p2p {

struct ReceiveCall {
  void* buffer;
  int count;
  MPI_Datatype type;
  int source;
  int tag;
  MPI_Comm comm;
};

bool is_watched(const ReceiveCall& call);

int receive(const ReceiveCall& call, MPI_Status* status);
int post_receive(const ReceiveCall& call, MPI_Request* request);
// Waits for a request from post_receive() on behalf of a blocking call.
int finish_receive(const ReceiveCall& call, MPI_Request* request, MPI_Status* status);
int init_receive(const ReceiveCall& call, MPI_Request* request);
int post_matched_receive(void* buffer, int count, MPI_Datatype type, MPI_Message* message,
                         MPI_Request* request);
int receive_matched(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status);

// Brings every posted receive that could match this stream to the point of having claimed its note. If a
// probe has just seen a message of the stream, all of them have matched something, so this soon holds.
bool settle(const Stream& stream);

}  // namespace compmpi::p2p
