#include "policy/snapshots.hpp"

#include <algorithm>

namespace compmpi::policy {

Snapshot::Snapshot(Snapshots& owner, Origin origin, std::shared_ptr<std::byte> memory, std::size_t bytes)
    : owner_(owner),
      origin_(origin),
      memory_(std::move(memory)),
      bytes_(bytes),
      id_(owner.last_id_ = std::max<SnapshotId>(owner.last_id_ + 1, 1)) {
  owner_.held_[static_cast<std::size_t>(origin_)] += bytes_;
}

Snapshot::~Snapshot() {
  owner_.held_[static_cast<std::size_t>(origin_)] -= bytes_;
  try {
    for (const Holder& holder : holders_) {
      owner_.obsolete_.push_back({holder.peer, id_, bytes_});
      owner_.obsolete_bytes_ += bytes_;
    }
  } catch (const std::bad_alloc&) {  // the peer keeps its copy, within its own budget
  }
}

bool Snapshot::offer_to(int peer) {
  if (std::ranges::find(holders_, peer, &Holder::peer) != holders_.end()) return false;
  try {
    holders_.push_back({peer, false});
  } catch (const std::bad_alloc&) {
    return false;
  }
  return true;
}

void Snapshot::hear_from(int peer, bool kept) {
  const auto holder = std::ranges::find(holders_, peer, &Holder::peer);
  holder->confirmed = true;
  if (!kept) holders_.erase(holder);
  refused_ = refused_ || !kept;
}

bool Snapshot::is_held_by(std::span<const int> peers) const {
  return std::ranges::all_of(peers, [this](int peer) {
    const auto holder = std::ranges::find(holders_, peer, &Holder::peer);
    return holder != holders_.end() && holder->confirmed;
  });
}

bool Snapshot::awaits_answer() const { return !std::ranges::all_of(holders_, &Holder::confirmed); }

codecs::Past Recall::past_from(std::size_t offset) const {
  codecs::Past steps;
  for (; steps.depth < past.size() && past[steps.depth]; ++steps.depth)
    steps.steps[steps.depth] = past[steps.depth]->bytes().data() + offset;
  return steps;
}

bool Recall::past_is_held_by(std::span<const int> peers) const {
  return std::ranges::all_of(past, [&](const SnapshotRef& step) { return !step || step->is_held_by(peers); });
}

SnapshotRef Snapshots::try_make(Snapshot::Origin origin, std::size_t bytes) {
  try {
    std::shared_ptr<std::byte> memory = bytes <= room(origin) ? allocate_(bytes) : nullptr;
    return memory ? std::make_shared<Snapshot>(*this, origin, std::move(memory), bytes) : nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

SnapshotRef Snapshots::find(int peer, SnapshotId id) const {
  const auto found = received_.find({peer, id});
  return found != received_.end() ? found->second : nullptr;
}

void Snapshots::take_obsolete(int peer, std::span<SnapshotId> ids) {
  std::ranges::fill(ids, 0);
  std::size_t taken = 0;
  std::erase_if(obsolete_, [&](const Obsolete& obsolete) {
    if (obsolete.peer != peer || taken == ids.size()) return false;
    ids[taken++] = obsolete.id;
    obsolete_bytes_ -= obsolete.bytes;
    return true;
  });
}

std::optional<int> Snapshots::peer_to_remind(std::optional<int> asked) const {
  if (asked && std::ranges::find(obsolete_, *asked, &Obsolete::peer) != obsolete_.end()) return asked;
  constexpr std::size_t most_waiting = 64;
  if (obsolete_.size() <= most_waiting && obsolete_bytes_ <= budget_ / 4) return {};
  return obsolete_.front().peer;
}

}  // namespace compmpi::policy
