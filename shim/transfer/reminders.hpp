// Keeps the snapshots at the two ends of a link in step.
#pragma once

#include "shim/transfer/channel.hpp"

namespace compmpi::transfer {

// For a transfer that is about to leave. Drops the snapshot to be kept if that peer has had it before.
Reminder remind(Channel& channel, int peer, policy::Recall& recall);

// For a transfer that has been announced. A past that is not held comes out short, and fails to decode.
policy::Recall recall(Channel& channel, int peer, const Descriptor& descriptor, bool may_keep);

}  // namespace compmpi::transfer
