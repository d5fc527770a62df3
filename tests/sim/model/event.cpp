#include "model/event.h"

#include <algorithm>

namespace sim {
namespace {

// Occurrences between a register's wrap to zero and the interrupt. Only then is its top bit clear.
constexpr uint64_t kSkid = 64;

uint32_t selector_of(int counter) {
  return counter < kFirstFixed ? counter : kFixedSelector | (counter - kFirstFixed);
}

}  // namespace

void Event::put_on(int new_counter) {
  counter = new_counter;
  reload();
}

void Event::take_off() {
  if (!is_counting()) return;
  collect();
  last_counter = counter;
  counter = kNoCounter;
  publish();
}

void Event::occur(uint64_t times) {
  const uint64_t mask = core->pmu.mask();
  uint64_t &value = core->registers[counter];
  while (times > 0) {
    const uint64_t step = std::min(times, (kSkid - value) & mask);
    value = (value + step) & mask;
    times -= step;
    if (value == kSkid) {
      collect();
      reload();
    }
  }
}

void Event::collect() {
  if (!is_counting()) return;
  const uint64_t value = core->registers[counter];
  const uint64_t added = (value - last_register) & core->pmu.mask();
  count += added;
  period_left = static_cast<int64_t>(period_left - added);
  last_register = value;
}

void Event::reload() {
  const uint64_t mask = core->pmu.mask();
  if (period_left <= 0) period_left += static_cast<int64_t>(mask >> 1);
  last_register = -period_left;
  core->registers[counter] = last_register & mask;
  publish();
}

// An update interrupts the counted thread, which therefore never sees an odd lock.
void Event::publish() const {
  if (!page) return;
  page->lock += 2;
  page->index = is_counting() ? selector_of(counter) + 1 : 0;
  page->offset = static_cast<int64_t>(page->index ? count - last_register : count);
  page->time_enabled = enabled_ns;
  page->time_running = running_ns;
  page->cap_bit0_is_deprecated = 1;
  page->cap_user_rdpmc = 1;
  page->pmc_width = core->pmu.width;
  clock->describe(*page);
}

void Event::write_record(uint32_t type, std::vector<uint64_t> body) const {
  body.insert(body.begin(), 0);
  set_header(body, type, PERF_RECORD_MISC_USER);
  if (page) put_in_ring(*page, body);
}

}  // namespace sim
