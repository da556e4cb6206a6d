#include <array>

#include "tests/random/program.hpp"

namespace compmpi::test {

Program::Message Program::draw_message() {
  const Comm comm = draw_comm();
  Message message{comm, dice_.below(comm.ranks), dice_.below(comm.ranks), dice_.below(2), draw_element(), 0};
  if (message.from == message.to && !dice_.one_in(8)) message.to = (message.to + 1) % comm.ranks;
  message.items = draw_items(message.element);
  return message;
}

void Program::send(const Message& message, bool may_block) {
  if (message.comm.rank != message.from) return;
  const Shape shape(message.element, own_);
  Transfer& transfer = filled_transfer(message.element, message.items * shape.item_bytes);
  const auto call = [&](auto* function, auto... request) {
    function(transfer.data.data(), message.items * shape.per_item, shape.type, message.to, message.tag,
             message.comm.handle, request...);
  };
  const std::size_t mode = own_.one_in(2) ? 0 : own_.below(3);
  if (!may_block || message.from == message.to || own_.one_in(2))
    return call(std::array{MPI_Isend, MPI_Issend, MPI_Ibsend}[mode], &transfer.request);
  call(std::array{MPI_Send, MPI_Ssend, MPI_Bsend}[mode]);
  finish(transfer, nullptr);
}

void Program::receive(const Message& message, bool any_source, bool any_tag) {
  if (message.comm.rank != message.to) return;
  const Shape shape(message.element, own_);
  int from = any_source ? MPI_ANY_SOURCE : message.from;
  const int tag = any_tag ? MPI_ANY_TAG : message.tag;
  MPI_Comm comm = message.comm.handle;
  MPI_Message matched = MPI_MESSAGE_NULL;
  MPI_Status status;
  int items = message.items + (own_.one_in(2) ? own_.below(500) : 0);
  if (const int probe = own_.below(10); probe < 4) {
    if (probe == 0) MPI_Probe(from, tag, comm, &status);
    if (probe == 1) MPI_Mprobe(from, tag, comm, &matched, &status);
    for (int found = 0; probe == 2 && found == 0;) MPI_Iprobe(from, tag, comm, &found, &status);
    for (int found = 0; probe == 3 && found == 0;) MPI_Improbe(from, tag, comm, &found, &matched, &status);
    MPI_Get_count(&status, shape.type, &items);
    items /= shape.per_item;
    from = status.MPI_SOURCE;
  }
  Transfer& transfer = new_transfer(items * shape.item_bytes);
  transfer.has_status = true;
  void* data = transfer.data.data();
  const int count = items * shape.per_item;
  const bool blocks = own_.one_in(2);
  if (matched != MPI_MESSAGE_NULL && blocks) {
    MPI_Mrecv(data, count, shape.type, &matched, &status);
  } else if (matched != MPI_MESSAGE_NULL) {
    MPI_Imrecv(data, count, shape.type, &matched, &transfer.request);
  } else if (blocks) {
    MPI_Recv(data, count, shape.type, from, tag, comm, &status);
  } else {
    MPI_Irecv(data, count, shape.type, from, tag, comm, &transfer.request);
  }
  if (blocks) finish(transfer, &status);
}

// A tag of its own keeps a receive from any source from taking a later step's message.
void Program::single_message() {
  Message message = draw_message();
  const bool any_source = dice_.one_in(4);
  if (any_source) message.tag = next_unique_tag_++;
  for (int left = dice_.one_in(4) && !any_source ? 4 : 1; left > 0; --left) {
    send(message, true);
    receive(message, any_source, !any_source && own_.one_in(3));
    if (dice_.one_in(2)) message.items = draw_items(message.element);
  }
}

void Program::reversed_messages() {
  std::vector<Message> messages(2 + dice_.below(4), draw_message());
  for (Message& message : messages) {
    message.tag = next_unique_tag_++;
    message.items = draw_items(message.element);
    send(message, false);
  }
  for (; !messages.empty(); messages.pop_back()) receive(messages.back(), false, false);
}

// The receives are all alike, so that the digest does not depend on who wins.
void Program::race_to_one() {
  Message message = draw_message();
  message.tag = next_unique_tag_++;
  message.from = message.comm.rank;
  const std::uint64_t seed = dice_.next();
  if (message.from != message.to) {
    message.items -= own_.one_in(2) ? own_.below(message.items + 1) : 0;
    return send(message, true);
  }
  for (int left = message.comm.ranks - 1; left > 0; --left) {
    own_ = Dice(seed);
    transfers_in_step_ = 0;
    receive(message, true, false);
  }
}

void Program::shift() {
  const Message message = draw_message();
  const auto [comm, rank, ranks] = message.comm;
  const bool wraps = dice_.one_in(2);
  const int to = rank + 1 < ranks ? rank + 1 : wraps ? 0 : MPI_PROC_NULL;
  const int from = rank > 0 ? rank - 1 : wraps ? ranks - 1 : MPI_PROC_NULL;
  const Shape shape(message.element, own_);
  const int count = message.items * shape.per_item;
  Transfer& out = filled_transfer(message.element, message.items * shape.item_bytes);
  Transfer& in = new_transfer(message.items * shape.item_bytes);
  in.has_status = true;
  MPI_Status status;
  if (own_.one_in(2)) {
    MPI_Sendrecv_replace(out.data.data(), count, shape.type, to, message.tag, from, message.tag, comm,
                         &status);
  } else {
    MPI_Sendrecv(out.data.data(), count, shape.type, to, message.tag, in.data.data(), count, shape.type, from,
                 message.tag, comm, &status);
  }
  finish(in, &status);
  finish(out, nullptr);
}

void Program::persistent_messages() {
  const Message message = draw_message();
  const int rounds = 1 + dice_.below(4);
  const bool sends = message.comm.rank == message.from;
  if (sends == (message.comm.rank == message.to)) return;
  const Shape shape(message.element, own_);
  const std::size_t bytes = message.items * shape.item_bytes;
  Transfer& transfer = sends ? filled_transfer(message.element, bytes) : new_transfer(bytes);
  transfer.persistent = true;
  transfer.has_status = !sends;
  const auto init = [&](auto* function, int peer) {
    function(transfer.data.data(), message.items * shape.per_item, shape.type, peer, message.tag,
             message.comm.handle, &transfer.request);
  };
  sends ? init(own_.one_in(3) ? MPI_Ssend_init : MPI_Send_init, message.to)
        : init(MPI_Recv_init, message.from);
  for (int round = 0; round < rounds; ++round) {
    MPI_Status status;
    if (sends) transfer.data[own_.below(static_cast<int>(transfer.data.size()))] ^= std::byte{1};
    own_.one_in(2) ? MPI_Start(&transfer.request) : MPI_Startall(1, &transfer.request);
    MPI_Wait(&transfer.request, &status);
    finish(transfer, &status);
  }
  MPI_Request_free(&transfer.request);
  transfer.persistent = transfer.has_status = false;
  finish(transfer, nullptr);
}

void Program::cancelled_receive() {
  const Message message = draw_message();
  Transfer& transfer = new_transfer(message.items);
  MPI_Irecv(transfer.data.data(), message.items, MPI_BYTE, MPI_ANY_SOURCE, next_unique_tag_++,
            message.comm.handle, &transfer.request);
  MPI_Cancel(&transfer.request);
  MPI_Status status;
  int cancelled = 0;
  MPI_Wait(&transfer.request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  transfer.name += cancelled;
  finish(transfer, nullptr);
}

}  // namespace compmpi::test
