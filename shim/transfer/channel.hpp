// What all transfers of a rank share: the side communicator, memory, measurements and the policy.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "policy/policy.hpp"
#include "shim/mpi/native.hpp"
#include "shim/transfer/buffer_pool.hpp"
#include "shim/transfer/gpus.hpp"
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
  std::vector<int> nodes;  // by rank: equal for the ranks of one node
  bool spans_nodes = false;
  std::optional<double> link_ns_per_byte;  // at the first look, if it took one
  Nonce nonce{};

  // Above about 6 Gb/s, short messages gain nothing. Above 10 Gb/s, exact compression hardly ever pays.
  bool has_fast_links() const { return link_ns_per_byte && *link_ns_per_byte <= 1.3; }
  bool has_quick_links() const { return link_ns_per_byte && *link_ns_per_byte < 0.75; }
  bool shares_node(int peer) const { return nodes[peer] == nodes[rank]; }
  bool may_take_collectives() const {
    return settings.enable && (spans_nodes || settings.may_force_anything());
  }
  bool may_compress() const { return may_take_collectives() && !settings.allows_no_codec(); }
  bool follows_messages() const {
    return may_take_collectives() || (settings.enable && (settings.report || !settings.trace_path.empty()));
  }
};

class Channel {
 public:
  explicit Channel(Job settled);

  const Job job;
  BufferPool pool;
  Gpus gpus;
  Meter meter;
  policy::Snapshots snapshots;
  policy::Policy policy;
  policy::Statistics statistics;
  std::size_t receiving_bytes = 0;  // in posted chunk buffers
  unsigned busy_senders = 0;        // that have chunks left to post
  // Sent less received on the side communicator. It sums to 0 when that is empty.
  std::int64_t unreceived_messages = 0;

  // Host memory for bytes on their way to or from `gpu`, if there is one. Null if memory has run out.
  Buffer try_take_staging(Gpu* gpu, std::size_t bytes);
  Buffer take_staging(Gpu* gpu, std::size_t bytes);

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
  bool has_backlog(int peer) const;
  std::size_t held_bytes() const { return held_bytes_; }

  // Keeps the transfer until it is over, which may be long after its send has returned. Returns its slot.
  std::uint32_t adopt(std::shared_ptr<Outgoing> transfer);
  std::size_t free_slots() const { return free_slots_.size() + slot_count - slots_.size(); }

  // A pipelined collective cannot fall back on a plain send, so some slots are kept for those.
  bool has_spare_slot() const { return free_slots() > slot_count / 4; }

  // Takes in receipts, and lets go of finished transfers.
  void reap();

  // Collective: discards what was never received, and finishes every send.
  void close();

 private:
  struct Parcel {
    MPI_Request request;
    std::array<std::byte, sizeof(Opening)> bytes;
  };

  std::size_t budgeted_bytes() const { return held_bytes_ + snapshots.held_bytes(); }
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
