// Decides which events are on which counters.
#pragma once

#include <list>
#include <vector>

#include "model/event.h"

namespace sim {

// In the order in which their groups are offered the counters.
using Events = std::list<Event>;

// The leader first, then its members in the order of opening.
std::vector<Event *> group_of(Events &events, Event &leader);

// Whether each event can have a counter of its own among `available`.
bool fits(const std::vector<Event *> &events, Counters available);

enum class Placement : uint8_t { kUsual, kElsewhere };

// Takes every event off, then puts on the groups of `core` that fit: pinned ones first, then the
// others up to the first that does not fit. A pinned group that does not fit is in error.
void schedule(Events &events, const Core *core, Counters available, Placement placement);

// Sends the first group that is not pinned to the back of the queue.
void rotate_queue(Events &events);

}  // namespace sim
