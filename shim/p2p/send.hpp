// Sends: compressed where that pays, else as the program gave them.
#pragma once

#include "shim/mpi/datatypes.hpp"
#include "shim/p2p/engine.hpp"
#include "shim/transfer/chunk.hpp"

namespace compmpi::p2p {

enum class SendMode : unsigned char { standard, synchronous, ready, buffered };

// A message that is encoded once for several peers, or why it is not.
struct Encoded {
  policy::Message message;
  policy::Decision decision;
  transfer::Framing framing;
  std::vector<transfer::Chunk> chunks;
  bool lossy = false;
};

// What a send needs to know of the collective that it is part of.
struct CollectivePart {
  policy::Collective collective;
  Identity communicator;
  bool patient = false;  // the receiver is in the same blocking call, so it cannot be stuck waiting for us
  std::optional<codecs::Range> range;
  std::optional<Encoded> shared;
  bool went_compressed = false;  // the latest send
};

struct SendCall {
  SendMode mode;
  const void* buffer;
  int count;
  MPI_Datatype type;
  int destination;
  int tag;
  MPI_Comm comm;
  std::optional<codecs::Element> packed_from = {};  // for bytes that we have packed ourselves
  CollectivePart* part = nullptr;                   // need only live until the send is posted
};

inline mpi::UserBuffer buffer_of(const SendCall& call) {
  return {const_cast<void*>(call.buffer), call.count, call.type, mpi::layout_of(call.type)};
}

inline bool needs_staging(const SendCall& call) {
  return call.destination != MPI_PROC_NULL &&
         engine->channel.gpus.need_staging(call.buffer, call.count, call.type);
}

class Sender;

int send(const SendCall& call);
int send(Sender& sender);
int post_send(const SendCall& call, MPI_Request* request);
int post_send(Sender& sender, MPI_Request* request);
// A message that is compressed is sent before this returns, at its receiver's pace. Any other is only posted.
int send_or_post(const SendCall& call, MPI_Request* request);
int init_send(const SendCall& call, MPI_Request* request);

}  // namespace compmpi::p2p
