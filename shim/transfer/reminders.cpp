#include "shim/transfer/reminders.hpp"

namespace compmpi::transfer {
namespace {

constexpr auto received = policy::Snapshot::Origin::received;

void take_in_forgettings(Channel& channel) {
  for (;;) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    native.Improbe(MPI_ANY_SOURCE, forgetting_tag, channel.job.side, &found, &message, &status);
    if (found == 0) return;
    Forgetting ids{};
    native.Mrecv(ids.data(), sizeof(ids), MPI_BYTE, &message, MPI_STATUS_IGNORE);
    --channel.unreceived_messages;
    for (const policy::SnapshotId id : ids) channel.snapshots.forget(status.MPI_SOURCE, id);
  }
}

}  // namespace

Reminder remind(Channel& channel, int peer, policy::Recall& recall) {
  Reminder reminder{};
  if (recall.keep && !recall.keep->offer_to(peer)) recall.keep.reset();
  if (recall.keep) reminder.keep_as = recall.keep->id();
  for (std::size_t step = 0; step < recall.past.size() && recall.past[step]; ++step)
    reminder.past[step] = recall.past[step]->id();
  channel.snapshots.take_obsolete(peer, reminder.forget);
  while (const std::optional<int> other =
             channel.snapshots.peer_to_remind(recall.keep ? std::optional(peer) : std::nullopt)) {
    Forgetting ids;
    channel.snapshots.take_obsolete(*other, ids);
    channel.post(*other, forgetting_tag, ids);
  }
  return reminder;
}

policy::Recall recall(Channel& channel, int peer, const Descriptor& descriptor, bool may_keep) {
  const Reminder& reminder = descriptor.reminder;
  policy::Snapshots& snapshots = channel.snapshots;
  policy::Recall recall;
  for (std::size_t step = 0; step < recall.past.size() && reminder.past[step] != 0; ++step) {
    policy::SnapshotRef snapshot = snapshots.find(peer, reminder.past[step]);
    if (snapshot && snapshot->bytes().size() == descriptor.message_bytes)
      recall.past[step] = std::move(snapshot);
  }
  for (const policy::SnapshotId id : reminder.forget) snapshots.forget(peer, id);
  if (reminder.keep_as == 0) return recall;
  // A look costs a round of the MPI library's progress, so it waits until there may be something to gain.
  if (snapshots.room(received) < snapshots.budget() / 2 + descriptor.message_bytes) {
    take_in_forgettings(channel);
    channel.reap();  // what this rank relays is held until it has arrived
  }
  if (may_keep) recall.keep = snapshots.try_make(received, descriptor.message_bytes);
  return recall;
}

}  // namespace compmpi::transfer
