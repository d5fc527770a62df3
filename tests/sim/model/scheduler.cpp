#include "model/scheduler.h"

#include <algorithm>
#include <array>

namespace sim {
namespace {

// A matching of events to counters, grown one event at a time.
class Assignment {
 public:
  Assignment(Counters available, Placement placement)
      : available_(available), placement_(placement) {}

  // Adds all of the events, or none.
  bool add(const std::vector<Event *> &events) {
    const auto before = owners_;
    for (Event *event : events) {
      Counters tried = 0;
      if (!place(event, tried)) {
        owners_ = before;
        return false;
      }
    }
    return true;
  }

  void apply() const {
    for (int counter = 0; counter < kMaxCounters; ++counter)
      if (owners_[counter]) owners_[counter]->put_on(counter);
  }

 private:
  // Fixed counters come first, as in Linux.
  std::vector<int> choices(const Event &event) const {
    std::vector<int> counters;
    const Counters usable = event.allowed_counters() & available_;
    for (int i = 0; i < kMaxCounters; ++i) {
      const int counter = (kFirstFixed + i) % kMaxCounters;
      if (usable >> counter & 1) counters.push_back(counter);
    }
    std::stable_partition(counters.begin(), counters.end(), [&](int counter) {
      return !owners_[counter] &&
             (placement_ == Placement::kUsual || counter != event.last_counter);
    });
    return counters;
  }

  // Takes a free counter, or one whose owner can move on.
  bool place(Event *event, Counters &tried) {
    for (const int counter : choices(*event)) {
      if (tried >> counter & 1) continue;
      tried |= Counters{1} << counter;
      if (!owners_[counter] || place(owners_[counter], tried)) {
        owners_[counter] = event;
        return true;
      }
    }
    return false;
  }

  Counters available_;
  Placement placement_;
  std::array<Event *, kMaxCounters> owners_{};
};

std::vector<Event *> enabled_group_of(Events &events, Event &leader) {
  std::vector<Event *> group = group_of(events, leader);
  const auto is_off = [](const Event *event) { return !event->is_enabled(); };
  group.erase(std::remove_if(group.begin(), group.end(), is_off), group.end());
  return group;
}

}  // namespace

std::vector<Event *> group_of(Events &events, Event &leader) {
  std::vector<Event *> group = {&leader};
  for (Event &event : events)
    if (event.leader == &leader && &event != &leader) group.push_back(&event);
  return group;
}

bool fits(const std::vector<Event *> &events, Counters available) {
  return Assignment(available, Placement::kUsual).add(events);
}

void schedule(Events &events, const Core *core, Counters available, Placement placement) {
  for (Event &event : events) event.take_off();

  // Groups of another core type are passed over, and their pages are not refreshed.
  const auto wants_counters = [&](const Event &event) {
    return event.leader == &event && event.is_enabled() && event.core == core;
  };
  Assignment assignment(available, placement);
  for (Event &leader : events)
    if (wants_counters(leader) && leader.attr.pinned &&
        !assignment.add(enabled_group_of(events, leader)))
      leader.state = Event::State::kError;

  bool full = false;
  for (Event &leader : events) {
    if (!wants_counters(leader) || leader.attr.pinned) continue;
    full = full || !assignment.add(enabled_group_of(events, leader));
    if (full && leader.page)
      for (const Event *waiting : group_of(events, leader)) waiting->publish();
  }
  assignment.apply();
}

void rotate_queue(Events &events) {
  const auto first = std::find_if(events.begin(), events.end(), [](const Event &event) {
    return event.leader == &event && event.is_enabled() && !event.attr.pinned;
  });
  if (first != events.end()) events.splice(events.end(), events, first);
}

}  // namespace sim
