#include "sampling/chores.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/host.h"
#include "kernel/ticks.h"
#include "sampling/fit.h"
#include "sampling/own_usage.h"
#include "support/arithmetic.h"

enum { BATCHES = 21 };

static void take(sem_t *semaphore) {
  while (sem_wait(semaphore) < 0) {
  }
}

static void *answer(void *context) {
  struct chores *chores = context;
  for (take(&chores->ping); !chores->is_over; take(&chores->ping)) sem_post(&chores->pong);
  return NULL;
}

int chores_begin(struct chores *chores) {
  cpu_set_t here;
  CPU_ZERO(&here);
  CPU_SET((size_t)sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);
  /* A thread that is woken then waits its turn, so that every round makes the same system calls. */
  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
  chores->is_over = false;
  sem_init(&chores->ping, 0, 0);
  sem_init(&chores->pong, 0, 0);
  int error = -pthread_create(&chores->partner, NULL, answer, chores);
  if (error) return error;
  chores->file = descriptor_off_streams(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  if (mark_area_create(&chores->marks.area, false, DEFAULT_MARK_CAPACITY) < 0)
    chores->marks.area.header = NULL;
  return 0;
}

void chores_end(struct chores *chores) {
  chores->is_over = true;
  sem_post(&chores->ping);
  pthread_join(chores->partner, NULL);
  sem_destroy(&chores->ping);
  sem_destroy(&chores->pong);
  if (chores->file >= 0) close(chores->file);
  mark_area_close(&chores->marks.area);
}

/* It times itself, as a thread's start and end take far longer and vary more. */
static void *serve(void *context) {
  struct chores *chores = context;
  if (!chores) return NULL;
  uint64_t start = ticks_clock_ns();
  tare_request_begin(0);
  tare_request_end();
  chores->request_ns += ticks_clock_ns() - start;
  return NULL;
}

static void use_ring_once(const struct own_area *marks) {
  struct mark_ring ring;
  if (!marks->area.header || !own_area_claim(marks, &ring)) return;
  uint32_t index = ring.index;
  own_area_give_back(marks, &ring);
  marks->area.header->states[index] = SLOT_FREE;
}

static int pass_over(int fd, void *context) {
  (void)fd, (void)context;
  return 0;
}

static void map_once(int file) {
  void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  if (page != MAP_FAILED) munmap(page, 1);
}

/* `fresh` is a page that nothing has touched. */
static void do_once(struct chores *chores, enum chore chore, int turn, const volatile char *fresh) {
  pthread_t thread;
  struct own_usage usage;
  switch (chore) {
    case CHORE_SWITCH:
      sem_post(&chores->ping);
      take(&chores->pong);
      break;
    case CHORE_TASK:
    case CHORE_FIRST_REQUEST:
      if (pthread_create(&thread, NULL, serve, chore == CHORE_FIRST_REQUEST ? chores : NULL) == 0)
        pthread_join(thread, NULL);
      break;
    case CHORE_MARK_RING:
      use_ring_once(&chores->marks);
      break;
    case CHORE_MARK_SEARCH:
      mark_area_search(getpid(), true, pass_over, NULL);
      break;
    case CHORE_FILE_MAPPING:
    case CHORE_MEMORY_MAPPING:
      map_once(chore == CHORE_FILE_MAPPING ? chores->file : -1);
      break;
    case CHORE_FAULT:
      (void)*fresh;
      break;
    case CHORE_MARK:
      turn % 2 ? tare_request_end() : tare_request_begin((uint64_t)turn);
      break;
    default:
      own_usage_read(&usage, 0);
      break;
  }
}

static uint64_t process_cpu_ns(void) {
  return host_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* Elapsed time has other programs in it, and CPU time has this one's other threads. */
static double time_batch(struct chores *chores, enum chore chore, int turns) {
  size_t page = (size_t)getpagesize(), bytes = (size_t)turns * page;
  char *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  chores->request_ns = 0;
  uint64_t cpu = process_cpu_ns(), start = ticks_clock_ns();
  for (int turn = 0; turn < turns; turn++)
    do_once(chores, chore, turn, memory + (size_t)turn * page);
  double ns = smaller((double)(ticks_clock_ns() - start), (double)(process_cpu_ns() - cpu));
  munmap(memory, bytes);
  return (chore == CHORE_FIRST_REQUEST ? (double)chores->request_ns : ns) / turns;
}

struct chore_time chore_time(struct chores *chores, enum chore chore,
                             struct tare_sampler *sampler) {
  static const int turns[CHORE_COUNT] = {
      [CHORE_SWITCH] = 16,         [CHORE_TASK] = 4,   [CHORE_FIRST_REQUEST] = 4,
      [CHORE_FILE_MAPPING] = 16,   [CHORE_FAULT] = 64, [CHORE_MARK] = 64,
      [CHORE_MEMORY_MAPPING] = 16, [CHORE_USAGE] = 16, [CHORE_MARK_RING] = 2,
      [CHORE_MARK_SEARCH] = 1};
  double times[BATCHES], switches[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    int64_t before = host_own_switches();
    times[batch] = time_batch(chores, chore, turns[chore]);
    switches[batch] = (double)(host_own_switches() - before) / turns[chore];
    if (sampler) tare_sampler_drain(sampler, NULL, NULL);
  }
  median_of(times, BATCHES);
  median_of(switches, BATCHES);
  return (struct chore_time){times[BATCHES / 4], switches[BATCHES / 4]};
}
