#include "jostling.h"

/* The time that the events have gone without counters, added up. */
static uint64_t lost_ns(struct tare_set *counters) {
  int count = counters ? tare_event_count(counters) : 0;
  if (count <= 0) return UINT64_MAX;
  struct tare_detail details[count];
  if (tare_details(counters, details, sizeof *details) < 0) return UINT64_MAX;
  uint64_t lost = 0;
  for (int i = 0; i < count; i++) lost += details[i].enabled_ns - details[i].running_ns;
  return lost;
}

bool jostling_begin(void) {
  uint64_t key = thread_key(&self);
  return key <= UINT32_MAX && jostling_explains_loss(set_peek((int)key));
}

void jostling_end(bool was_explained) {
  uint64_t key = thread_key(&self);
  uint64_t lost = was_explained && key <= UINT32_MAX ? lost_ns(self.counters) : 0;
  if (!lost || lost == UINT64_MAX) return;
  __atomic_store_n(&set_peek((int)key)->jostled_ns, lost, __ATOMIC_RELAXED);
  self.jostled = true;
}

/* The fast start and reset leave `jostled_ns` as it is, so a smaller loss is a new one. */
bool jostling_explains_loss(const struct set *set) {
  /* The fast calls come here without the lock, and only the thread's own pointer is safe then. */
  bool is_own = (uint32_t)thread_key(&self) == (uint32_t)set->handle;
  uint64_t lost = lost_ns(is_own ? self.counters : set->counters);
  return !lost || lost == __atomic_load_n(&set->jostled_ns, __ATOMIC_RELAXED);
}

void jostling_forget(struct set *set) {
  __atomic_store_n(&set->jostled_ns, 0, __ATOMIC_RELAXED);
  if ((uint32_t)thread_key(&self) == (uint32_t)set->handle) self.jostled = false;
}
