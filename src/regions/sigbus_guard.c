#include "regions/sigbus_guard.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel/signals.h"
#include "support/lock.h"

/* The handler may look at any guard at any time, so none is ever freed. */
enum { READERS = 16 };
static struct guard *writer, readers[READERS];
static pid_t reader_owners[READERS]; /* so that a forked child finds them all free */

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static bool lies_in(const void *address, const char *start, size_t size) {
  return start && (uintptr_t)address - (uintptr_t)start < size;
}

static bool replace(char *start, size_t size) {
  return !start || mmap(start, size, PROT_READ | PROT_WRITE,
                        MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == start;
}

bool guard_cut_off(struct guard *guard) {
  STORE(guard->cut_off, true);
  for (struct mapping *mapping = &guard->first; mapping; mapping = LOAD(mapping->next))
    if (!replace(mapping->start, mapping->size) || !replace(LOAD(mapping->frozen), mapping->size))
      return false;
  return true;
}

static bool covers(struct guard *guard, const void *address) {
  for (struct mapping *mapping = &guard->first; mapping; mapping = LOAD(mapping->next)) {
    const char *start = LOAD(mapping->start), *frozen = LOAD(mapping->frozen);
    size_t size = LOAD(mapping->size);
    if (lies_in(address, start, size) || lies_in(address, frozen, size)) return true;
  }
  return false;
}

static bool take_fault(const siginfo_t *info, void *context) {
  (void)context;
  if (info->si_code != BUS_ADRERR) return false;
  struct guard *written = LOAD(writer);
  if (written && covers(written, info->si_addr)) return guard_cut_off(written);
  for (int i = 0; i < READERS; i++)
    if (covers(&readers[i], info->si_addr)) return guard_cut_off(&readers[i]);
  return false;
}

static bool change_mask(int how) {
  sigset_t bus, before;
  sigemptyset(&bus);
  sigaddset(&bus, SIGBUS);
  return pthread_sigmask(how, &bus, &before) == 0 && sigismember(&before, SIGBUS);
}

bool guard_enter(void) {
  signal_catch(SIGBUS, take_fault);
  return change_mask(SIG_UNBLOCK);
}

void guard_leave(bool was_blocked) {
  if (was_blocked) change_mask(SIG_BLOCK);
}

void guard_writer(struct guard *guard) {
  STORE(writer, guard);
}

bool guard_add(struct guard *guard, char *start, size_t size) {
  struct mapping *last = &guard->first, *added = last->start ? calloc(1, sizeof *added) : last;
  if (!added) return false;
  STORE(added->size, size);
  STORE(added->start, start);
  while (last->next) last = last->next;
  if (added != last) STORE(last->next, added);
  return true;
}

void guard_unmap(struct guard *guard) {
  char *start = guard->first.start;
  STORE(guard->first.start, NULL);
  STORE(guard->cut_off, false);
  if (start) munmap(start, guard->first.size);
}

struct guard *guard_map(int fd, size_t size) {
  char *start = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
  if (start == MAP_FAILED) return NULL;
  pid_t self = getpid();
  unsigned tries = 0;
  while (__atomic_exchange_n(&reader_owners[tries % READERS], self, __ATOMIC_ACQUIRE) == self)
    lock_back_off(tries++);
  struct guard *guard = &readers[tries % READERS];
  guard_unmap(guard); /* what a thread of the parent's was reading at the fork */
  guard_add(guard, start, size);
  return guard;
}

void guard_release(struct guard *guard) {
  guard_unmap(guard);
  STORE(reader_owners[guard - readers], 0);
}

/* A length of 0 makes mremap() map the same pages again. That needs no descriptor, which a program
 * that has since given up its privileges could not get. */
bool guard_freeze(struct guard *guard) {
  for (struct mapping *mapping = &guard->first; mapping; mapping = mapping->next) {
    char *again = mremap(mapping->start, 0, mapping->size, MREMAP_MAYMOVE);
    if (again == MAP_FAILED) return false;
    STORE(mapping->frozen, again);
  }
  for (struct mapping *mapping = &guard->first; mapping; mapping = mapping->next)
    if (!replace(mapping->start, mapping->size)) return false;
  return true;
}
