/* A threaded key-value server with its load built in, and rare slow requests of four kinds.
 *
 *   tare record --budget 2% -o kv.rec -- kv_server
 *   tare report kv.rec --slowest 10
 *
 * docs/sampling.md walks through it. --planted FILE lists the slow requests, each with what
 * the kernel's own accounts say of it, to check a report against. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <tare/sample.h>
#include <time.h>
#include <unistd.h>

/* A profile names a function only if the compiler leaves it one. */
#define SEPARATE __attribute__((noinline))

enum { WORKERS = 2, KEYS = 4096, VALUE_BYTES = 1024, ONE_SLOW_IN = 1000, SNAPSHOT_PAGES = 8192 };
static const int64_t slow_ns = 20 * 1000 * 1000;

struct entry {
  pthread_mutex_t lock;
  uint64_t checksum;
  unsigned char value[VALUE_BYTES];
};

struct worker {
  pthread_t thread, neighbour;
  int cpu;
  sem_t batch_ready;
  atomic_bool batch_running;
  uint64_t digest; /* of all its replies */
};

struct slow_kind {
  const char *cause, *function;
  void (*serve)(struct worker *worker);
};

static struct entry store[KEYS];
static uint64_t request_count = 100000;
static atomic_uint_fast64_t requests_taken;
static FILE *planted;

static void check(bool succeeded, const char *what) {
  if (succeeded) return;
  fprintf(stderr, "kv_server: cannot %s: %s\n", what, strerror(errno));
  exit(1);
}

static int64_t now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline uint64_t mix(uint64_t number) {
  number *= UINT64_C(0x9e3779b97f4a7c15);
  return number ^ number >> 29;
}

/* ---- The usual requests ---- */

SEPARATE uint64_t checksum_value(const unsigned char *value) {
  uint64_t sum = 0;
  for (int i = 0; i < VALUE_BYTES; i++) sum = mix(sum + value[i]);
  return sum;
}

SEPARATE void put(struct entry *entry, uint64_t seed) {
  unsigned char value[VALUE_BYTES];
  for (int i = 0; i < VALUE_BYTES; i++) value[i] = (unsigned char)(seed = mix(seed + 1));
  uint64_t checksum = checksum_value(value);
  pthread_mutex_lock(&entry->lock);
  memcpy(entry->value, value, sizeof value);
  entry->checksum = checksum;
  pthread_mutex_unlock(&entry->lock);
}

SEPARATE uint64_t get(struct entry *entry) {
  unsigned char value[VALUE_BYTES];
  pthread_mutex_lock(&entry->lock);
  memcpy(value, entry->value, sizeof value);
  uint64_t checksum = entry->checksum;
  pthread_mutex_unlock(&entry->lock);
  if (checksum_value(value) != checksum) abort();
  return checksum;
}

/* ---- The slow ones. They go by the clock, so as to be slow on any machine. ---- */

SEPARATE void stretch_password(struct worker *worker) {
  uint64_t key = worker->digest;
  for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + slow_ns; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int round = 0; round < 100000; round++) key = mix(key + round);
  }
  worker->digest = key;
}

SEPARATE void find_free_key(struct worker *worker) {
  uint64_t key = worker->digest;
  for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + slow_ns; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (uint64_t tries = 1; tries < 50000; tries++) key += mix(key) % tries;
  }
  worker->digest = key;
}

SEPARATE void take_snapshot(struct worker *worker) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), size = SNAPSHOT_PAGES * page;
  char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(copy != MAP_FAILED, "map a snapshot");
  madvise(copy, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) ((volatile char *)copy)[at] = (char)worker->digest;
  munmap(copy, size);
}

SEPARATE void fetch_from_origin(struct worker *worker) {
  (void)worker;
  struct timespec wait = {.tv_nsec = slow_ns};
  while (nanosleep(&wait, &wait) != 0) continue;
}

/* The worker stays ready to run, and a batch job has its CPU. */
SEPARATE void start_batch_job(struct worker *worker) {
  atomic_store(&worker->batch_running, true);
  sem_post(&worker->batch_ready);
  while (atomic_load(&worker->batch_running)) sched_yield();
}

static const struct slow_kind slow_kinds[] = {
    {"cpu", "stretch_password", stretch_password},
    {"page-faults", "take_snapshot", take_snapshot},
    {"blocked", "fetch_from_origin", fetch_from_origin},
    {"cpu", "find_free_key", find_free_key},
    {"preempted", "start_batch_job", start_batch_job},
};

/* ---- The server ---- */

/* One in each thousand, at a place that looks random. */
static const struct slow_kind *slow_kind_of(uint64_t id) {
  uint64_t thousand = (id - 1) / ONE_SLOW_IN;
  if ((id - 1) % ONE_SLOW_IN != mix(thousand + 1) % ONE_SLOW_IN) return NULL;
  return &slow_kinds[thousand % (sizeof slow_kinds / sizeof *slow_kinds)];
}

SEPARATE void serve(struct worker *worker, uint64_t id, const struct slow_kind *slow) {
  tare_request_begin(id);
  bool writes = id % 8 == 0;
  tare_request_kind(writes ? "PUT" : "GET");
  struct entry *entry = &store[mix(id) % KEYS];
  if (writes) put(entry, id);
  worker->digest += get(entry);
  if (slow) slow->serve(worker);
  tare_request_end();
}

static void serve_and_list(struct worker *worker, uint64_t id, const struct slow_kind *slow) {
  struct rusage before, after;
  getrusage(RUSAGE_THREAD, &before);
  int64_t start = now(CLOCK_MONOTONIC), cpu_start = now(CLOCK_THREAD_CPUTIME_ID);
  serve(worker, id, slow);
  int64_t cpu = now(CLOCK_THREAD_CPUTIME_ID) - cpu_start, elapsed = now(CLOCK_MONOTONIC) - start;
  getrusage(RUSAGE_THREAD, &after);
  fprintf(planted, "%" PRIu64 ",%s,%s,%" PRId64 ",%" PRId64 ",%ld,%ld,%ld\n", id, slow->cause,
          slow->function, elapsed, cpu, after.ru_minflt - before.ru_minflt,
          after.ru_nvcsw - before.ru_nvcsw, after.ru_nivcsw - before.ru_nivcsw);
}

static void settle_on(int cpu, const char *name) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  check(sched_setaffinity(0, sizeof only, &only) == 0, "choose a CPU");
  pthread_setname_np(pthread_self(), name);
}

static void *run_batch_jobs(void *argument) {
  struct worker *worker = argument;
  settle_on(worker->cpu, "batch");
  for (;;) {
    while (sem_wait(&worker->batch_ready) != 0) continue;
    if (!atomic_load(&worker->batch_running)) return NULL;
    for (int64_t end = now(CLOCK_MONOTONIC) + slow_ns; now(CLOCK_MONOTONIC) < end;) {
      for (volatile int step = 0; step < 10000; step++) continue;
    }
    atomic_store(&worker->batch_running, false);
  }
}

static void *run_worker(void *argument) {
  struct worker *worker = argument;
  settle_on(worker->cpu, "worker");
  for (uint64_t id; (id = atomic_fetch_add(&requests_taken, 1) + 1) <= request_count;) {
    const struct slow_kind *slow = slow_kind_of(id);
    (slow && planted ? serve_and_list : serve)(worker, id, slow);
  }
  sem_post(&worker->batch_ready);
  return NULL;
}

static bool parse_arguments(int count, char **words) {
  for (int i = 1; i < count; i += 2) {
    const char *value = words[i + 1];
    if (value && strcmp(words[i], "--requests") == 0) {
      if (!*value || strlen(value) > 18 || value[strspn(value, "0123456789")]) return false;
      request_count = strtoull(value, NULL, 10);
    } else if (value && strcmp(words[i], "--planted") == 0) {
      planted = fopen(value, "w");
      check(planted != NULL, "write the list of slow requests");
      fputs("id,cause,function,elapsed_ns,cpu_ns,faults,blocks,preemptions\n", planted);
    } else {
      return false;
    }
  }
  return true;
}

int main(int count, char **words) {
  if (!parse_arguments(count, words)) {
    fputs("usage: kv_server [--requests N] [--planted FILE]\n", stderr);
    return 2;
  }
  for (int key = 0; key < KEYS; key++) {
    pthread_mutex_init(&store[key].lock, NULL);
    put(&store[key], key);
  }

  /* A CPU for each worker, as far as they go. */
  cpu_set_t allowed;
  check(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "list the CPUs");
  int worker_count = CPU_COUNT(&allowed) < WORKERS ? CPU_COUNT(&allowed) : WORKERS;
  static struct worker workers[WORKERS];
  for (int i = 0, cpu = 0; i < worker_count; i++) {
    while (!CPU_ISSET(cpu, &allowed)) cpu++;
    workers[i].cpu = cpu++;
    sem_init(&workers[i].batch_ready, 0, 0);
    errno = pthread_create(&workers[i].neighbour, NULL, run_batch_jobs, &workers[i]);
    if (!errno) errno = pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]);
    check(errno == 0, "start a thread");
  }
  for (int i = 0; i < worker_count; i++) {
    pthread_join(workers[i].thread, NULL);
    pthread_join(workers[i].neighbour, NULL);
  }
  check(!planted || fclose(planted) == 0, "write the list of slow requests");
  printf("served %" PRIu64 " requests\n", request_count);
  return 0;
}
