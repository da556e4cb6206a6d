// What all transfers of a rank share: the side communicator, memory, measurements and the policy.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "policy/policy.hpp"
#include "shim/mpi/native.hpp"
#include "shim/transfer/buffer_pool.hpp"
#include "shim/transfer/meter.hpp"
#include "shim/transfer/wire.hpp"

namespace compmpi::transfer {

class Outgoing;

// What the ranks settled on in MPI_Init.
struct Job {
  policy::Settings settings;
  MPI_Comm side = MPI_COMM_NULL;  // a private duplicate of MPI_COMM_WORLD; peers are ranks in it
  MPI_Group everyone = MPI_GROUP_NULL;
  int highest_tag = 0;
  int rank = 0;
  int ranks = 0;
  std::vector<int> node_ranks;  // sorted, this one included
  Nonce nonce{};

  bool may_compress() const {
    const bool one_node = node_ranks.size() == static_cast<std::size_t>(ranks);
    return settings.enable && settings.codec != codecs::CodecId::none && (settings.force || !one_node);
  }
  bool follows_messages() const { return may_compress() || (settings.enable && settings.report); }
};

class Channel {
 public:
  explicit Channel(Job settled);

  const Job job;
  BufferPool pool;
  Meter meter;
  policy::Policy policy;
  policy::Statistics statistics;
  std::size_t receiving_bytes = 0;  // in posted chunk buffers
  std::int64_t unreceived_messages =
      0;  // sent less received on the side communicator; sums to 0 when it is empty

  // Sends a small record without waiting for it.
  template <class Record>
  void post(int peer, int tag, const Record& record) {
    static_assert(sizeof(Record) <= sizeof(Parcel::bytes));
    post_bytes(peer, tag, std::as_bytes(std::span(&record, 1)));
  }

  // Bytes count against the budget from posting until the peer has taken them out of its MPI library's queue.
  bool within_budget(int peer) const;
  void hold(int peer, std::size_t bytes);
  void release(int peer, std::size_t bytes);
  std::size_t held_bytes() const { return held_bytes_; }

  // Keeps the transfer until it is over, which may be long after its send has returned. Returns its slot.
  bool has_free_slot() const { return !free_slots_.empty() || slots_.size() < slot_count; }
  std::uint32_t adopt(std::shared_ptr<Outgoing> transfer);

  // Takes in receipts, and lets go of finished transfers.
  void reap();

  // Collective: discards what was never received, and finishes every send.
  void close();

 private:
  struct Parcel {
    MPI_Request request;
    std::array<std::byte, 64> bytes;
  };

  void post_bytes(int peer, int tag, Bytes record);
  void reap_parcels();
  void discard_one_arrival();

  std::deque<Parcel> parcels_;
  std::vector<std::shared_ptr<Outgoing>> slots_;
  std::vector<MPI_Request> receipt_requests_;  // by slot
  std::vector<std::uint32_t> free_slots_;
  std::vector<std::uint32_t> acknowledged_slots_;
  std::vector<int> completed_;
  std::size_t calls_since_look_ = 0;
  std::size_t held_bytes_ = 0;
  std::unordered_map<int, std::size_t> held_by_peer_;
};

}  // namespace compmpi::transfer
