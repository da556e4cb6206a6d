// Copies of earlier messages that both ends of a link hold, to predict later ones from. The sender names
// them, and says when they may go; the receiver only says whether it had room. docs/protocol.md explains why
// that is safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/hints.hpp"

namespace compmpi::policy {

class Snapshots;

using SnapshotId = std::uint32_t;  // unique on the rank that gave it; 0 for none

// A message's bytes, as they were decoded. When the last reference goes, its holders are to be told.
class Snapshot {
 public:
  enum class Origin : bool { sent, received };

  Snapshot(Snapshots& owner, Origin origin, std::shared_ptr<std::byte> memory, std::size_t bytes);
  ~Snapshot();
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  SnapshotId id() const { return id_; }
  MutableBytes bytes() const { return {memory_.get(), bytes_}; }

  // False if that peer has been offered it before.
  bool offer_to(int peer);
  void hear_from(int peer, bool kept);
  bool is_held_by(std::span<const int> peers) const;
  bool awaits_answer() const;
  bool was_refused() const { return refused_; }

 private:
  struct Holder {
    int peer;
    bool confirmed;
  };

  Snapshots& owner_;
  Origin origin_;
  std::shared_ptr<std::byte> memory_;
  std::size_t bytes_;
  SnapshotId id_;
  std::vector<Holder> holders_;
  bool refused_ = false;
};

using SnapshotRef = std::shared_ptr<Snapshot>;

// What one transfer has to do with history.
struct Recall {
  std::array<SnapshotRef, codecs::Past::most_steps> past;  // the latest first, up to the first null
  SnapshotRef keep;                                        // to be filled with this message

  codecs::Past past_from(std::size_t offset) const;
  bool past_is_held_by(std::span<const int> peers) const;
};

class Snapshots {
 public:
  using Allocate = std::function<std::shared_ptr<std::byte>(std::size_t)>;  // null if memory has run out

  // Those that were sent and those that were received each have this budget.
  Snapshots(std::size_t budget, Allocate allocate) : budget_(budget), allocate_(std::move(allocate)) {}
  Snapshots(const Snapshots&) = delete;
  Snapshots& operator=(const Snapshots&) = delete;

  std::size_t budget() const { return budget_; }
  std::size_t held_bytes() const { return held_[0] + held_[1]; }
  std::size_t room(Snapshot::Origin origin) const {
    return budget_ - held_[static_cast<std::size_t>(origin)];
  }
  SnapshotRef try_make(Snapshot::Origin origin, std::size_t bytes);

  // The receiver's side. Ids are the peer's.
  void keep(int peer, SnapshotId id, SnapshotRef snapshot) { received_[{peer, id}] = std::move(snapshot); }
  SnapshotRef find(int peer, SnapshotId id) const;
  void forget(int peer, SnapshotId id) { received_.erase({peer, id}); }

  // The sender's side: those that peers still hold for nothing. Fills `ids` as far as it can, and the rest
  // with 0.
  void take_obsolete(int peer, std::span<SnapshotId> ids);
  // A peer to tell now: the one that is being `asked` to keep another, or any if many have piled up.
  std::optional<int> peer_to_remind(std::optional<int> asked) const;

 private:
  friend class Snapshot;

  struct Obsolete {
    int peer;
    SnapshotId id;
    std::size_t bytes;
  };

  std::size_t budget_;
  Allocate allocate_;
  std::array<std::size_t, 2> held_{};  // by origin
  SnapshotId last_id_ = 0;
  std::vector<Obsolete> obsolete_;
  std::size_t obsolete_bytes_ = 0;
  std::map<std::pair<int, SnapshotId>, SnapshotRef> received_;  // last: its snapshots use the rest as they go
};

}  // namespace compmpi::policy
