#include "jostling.h"

/* The longest time that one of the events has gone without a counter. */
static uint64_t lost_ns(struct tare_set *counters) {
  int count = counters ? tare_event_count(counters) : 0;
  if (count <= 0) return UINT64_MAX;
  struct tare_detail details[count];
  if (tare_details(counters, details, sizeof *details) < 0) return UINT64_MAX;
  uint64_t longest = 0;
  for (int i = 0; i < count; i++) {
    uint64_t lost = details[i].enabled_ns - details[i].running_ns;
    if (lost > longest) longest = lost;
  }
  return longest;
}

uint64_t jostling_begin(void) {
  return thread_key(&self) <= UINT32_MAX ? lost_ns(self.counters) : UINT64_MAX;
}

void jostling_end(uint64_t lost_before) {
  uint64_t key = thread_key(&self), lost = jostling_begin();
  if (lost == UINT64_MAX || lost <= lost_before) return;
  __atomic_fetch_add(&set_peek((int)key)->jostled_ns, lost - lost_before, __ATOMIC_RELAXED);
  self.jostled = true;
}

bool jostling_explains_loss(const struct set *set) {
  /* The fast calls come here without the lock, and only the thread's own pointer is safe then. */
  bool is_own = (uint32_t)thread_key(&self) == (uint32_t)set->handle;
  return lost_ns(is_own ? self.counters : set->counters) <=
         __atomic_load_n(&set->jostled_ns, __ATOMIC_RELAXED);
}

void jostling_forget(struct set *set) {
  __atomic_store_n(&set->jostled_ns, 0, __ATOMIC_RELAXED);
  if ((uint32_t)thread_key(&self) == (uint32_t)set->handle) self.jostled = false;
}
