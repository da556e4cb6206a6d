#pragma once

#include "shim/transfer/channel.hpp"

namespace compmpi::job {

// Collective. If the links between the job's nodes prove fast, notes their speed and lengthens the head, so
// that messages which could gain nothing there cost nothing either.
void look_at_links(transfer::Job& job);

}  // namespace compmpi::job
