#pragma once

#include "shim/transfer/channel.hpp"

namespace compmpi::job {

// Collective. Notes the speed of the links between the job's nodes. If they are fast, lengthens the head, so
// that messages which could gain nothing there cost nothing either.
void look_at_links(transfer::Job& job);

}  // namespace compmpi::job
