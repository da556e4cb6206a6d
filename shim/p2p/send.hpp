// Sends: compressed where that pays, else as the program gave them.
#pragma once

#include "shim/p2p/engine.hpp"

namespace compmpi::p2p {

enum class SendMode : unsigned char { standard, synchronous, ready, buffered };

struct SendCall {
  SendMode mode;
  const void* buffer;
  int count;
  MPI_Datatype type;
  int destination;
  int tag;
  MPI_Comm comm;
  std::optional<codecs::Element> packed_from = {};  // for bytes that we have packed ourselves
};

class Sender;

int send(const SendCall& call);
int send(Sender& sender);
int post_send(const SendCall& call, MPI_Request* request);
int post_send(Sender& sender, MPI_Request* request);
int init_send(const SendCall& call, MPI_Request* request);

}  // namespace compmpi::p2p
