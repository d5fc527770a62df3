#include "sampling/workloads.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/host.h"
#include "kernel/ticks.h"
#include "sampling/fit.h"
#include "sampling/marks/own_usage.h"
#include "support/arithmetic.h"

enum { BATCHES = 21 };

static void take(sem_t *semaphore) {
  while (sem_wait(semaphore) < 0) {
  }
}

static void *answer(void *context) {
  struct workloads *workloads = context;
  for (take(&workloads->ping); !workloads->is_over; take(&workloads->ping))
    sem_post(&workloads->pong);
  return NULL;
}

int workloads_begin(struct workloads *workloads) {
  cpu_set_t here;
  CPU_ZERO(&here);
  CPU_SET((size_t)sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);
  /* A thread that is woken then waits its turn, so that every round makes the same system calls. */
  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
  workloads->is_over = false;
  sem_init(&workloads->ping, 0, 0);
  sem_init(&workloads->pong, 0, 0);
  int error = -pthread_create(&workloads->partner, NULL, answer, workloads);
  if (error) return error;
  workloads->file = descriptor_off_streams(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  if (mark_area_create(&workloads->marks.area, false, DEFAULT_MARK_CAPACITY) < 0)
    workloads->marks.area.header = NULL;
  return 0;
}

void workloads_end(struct workloads *workloads) {
  workloads->is_over = true;
  sem_post(&workloads->ping);
  pthread_join(workloads->partner, NULL);
  sem_destroy(&workloads->ping);
  sem_destroy(&workloads->pong);
  if (workloads->file >= 0) close(workloads->file);
  mark_area_close(&workloads->marks.area);
}

/* It times itself, as a thread's start and end take far longer and vary more. */
static void *serve(void *context) {
  struct workloads *workloads = context;
  if (!workloads) return NULL;
  uint64_t start = ticks_clock_ns();
  tare_request_begin(0);
  tare_request_end();
  workloads->request_ns += ticks_clock_ns() - start;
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
static void do_once(struct workloads *workloads, enum workload workload, int turn,
                    const volatile char *fresh) {
  pthread_t thread;
  struct own_usage usage;
  switch (workload) {
    case WORKLOAD_SWITCH:
      sem_post(&workloads->ping);
      take(&workloads->pong);
      break;
    case WORKLOAD_TASK:
    case WORKLOAD_FIRST_REQUEST:
      if (pthread_create(&thread, NULL, serve,
                         workload == WORKLOAD_FIRST_REQUEST ? workloads : NULL) == 0)
        pthread_join(thread, NULL);
      break;
    case WORKLOAD_MARK_RING:
      use_ring_once(&workloads->marks);
      break;
    case WORKLOAD_MARK_SEARCH:
      mark_area_search(getpid(), true, pass_over, NULL);
      break;
    case WORKLOAD_FILE_MAPPING:
    case WORKLOAD_MEMORY_MAPPING:
      map_once(workload == WORKLOAD_FILE_MAPPING ? workloads->file : -1);
      break;
    case WORKLOAD_FAULT:
      (void)*fresh;
      break;
    case WORKLOAD_MARK:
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

/* Takes the smaller of two clocks. Elapsed time includes other programs, and CPU time includes this
 * program's other threads. */
static double time_batch(struct workloads *workloads, enum workload workload, int turns) {
  size_t page = (size_t)getpagesize(), bytes = (size_t)turns * page;
  char *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  workloads->request_ns = 0;
  uint64_t cpu = process_cpu_ns(), start = ticks_clock_ns();
  for (int turn = 0; turn < turns; turn++)
    do_once(workloads, workload, turn, memory + (size_t)turn * page);
  double ns = smaller((double)(ticks_clock_ns() - start), (double)(process_cpu_ns() - cpu));
  munmap(memory, bytes);
  return (workload == WORKLOAD_FIRST_REQUEST ? (double)workloads->request_ns : ns) / turns;
}

struct workload_time workload_time(struct workloads *workloads, enum workload workload,
                                   struct tare_sampler *sampler) {
  static const int turns[WORKLOAD_COUNT] = {
      [WORKLOAD_SWITCH] = 16,         [WORKLOAD_TASK] = 4,   [WORKLOAD_FIRST_REQUEST] = 4,
      [WORKLOAD_FILE_MAPPING] = 16,   [WORKLOAD_FAULT] = 64, [WORKLOAD_MARK] = 64,
      [WORKLOAD_MEMORY_MAPPING] = 16, [WORKLOAD_USAGE] = 16, [WORKLOAD_MARK_RING] = 2,
      [WORKLOAD_MARK_SEARCH] = 1};
  double times[BATCHES], switches[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    int64_t before = host_own_switches();
    times[batch] = time_batch(workloads, workload, turns[workload]);
    switches[batch] = (double)(host_own_switches() - before) / turns[workload];
    if (sampler) tare_sampler_drain(sampler, NULL, NULL);
  }
  median_of(times, BATCHES);
  median_of(switches, BATCHES);
  return (struct workload_time){times[BATCHES / 4], switches[BATCHES / 4]};
}
