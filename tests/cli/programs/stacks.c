/* Programs whose every stack is known. usage: stacks MODE MILLISECONDS [ARGUMENT...] */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The empty statement after a call keeps it from becoming a jump. */
#define FUNCTION __attribute__((noinline, used)) void
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static long milliseconds;
static char *volatile text = "text";

static inline __attribute__((always_inline)) long cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_A_WHILE for (long end = cpu_ms() + milliseconds; cpu_ms() < end;)

/* These are so short that most samples fall in prologues, epilogues and stubs. */
FUNCTION leaf(void) {
  KEEP(0);
}

FUNCTION by_stub(void) {
  KEEP(strlen(text));
}

FUNCTION realigned(size_t bytes) {
  _Alignas(128) char aligned[8];
  KEEP(alloca(bytes));
  leaf();
  KEEP(aligned);
}

FUNCTION middle(void) {
  leaf();
  by_stub();
  realigned(strlen(text));
  KEEP(0);
}

FUNCTION outer(void) {
  FOR_A_WHILE {
    for (int i = 0; i < 2000; i++) middle();
  }
}

FUNCTION spin(void) {
  FOR_A_WHILE {
    for (int i = 0; i < 100000; i++) KEEP(0);
  }
}

FUNCTION handler(int number) {
  spin();
  KEEP(number);
}

FUNCTION signalled(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  KEEP(0);
}

static void *thread(void *unused) {
  spin();
  return unused;
}

FUNCTION dive(int depth) {
  char room[2000];
  KEEP(memset(strcpy(room, "a secret on the stack") + 32, 0, sizeof room - 32));
  depth ? dive(depth - 1) : spin();
  KEEP(room);
}

/* Each calls its argument. The second keeps no frame pointer, as CPython's trampolines do not. */
#ifdef __x86_64__
static const uint8_t framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const uint8_t unframed[] = {0x48, 0x83, 0xec, 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, 8, 0xc3};
#else
static const uint32_t framed[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
static const uint32_t unframed[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
#endif

FUNCTION generate(const void *code, size_t size) {
  char *memory =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
  memcpy(memory, code, size);
  __builtin___clear_cache(memory, memory + size);
  ((void (*)(void (*)(void)))memory)(spin);
  KEEP(0);
}

/* To the first or the last of the CPUs that its parent may use. */
static void move_to(int is_last) {
  cpu_set_t allowed, chosen;
  sched_getaffinity(getppid(), sizeof allowed, &allowed);
  CPU_ZERO(&chosen);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, &allowed) || (CPU_COUNT(&chosen) && !is_last)) continue;
    CPU_ZERO(&chosen);
    CPU_SET(cpu, &chosen);
  }
  sched_setaffinity(0, sizeof chosen, &chosen);
}

/* Calls `work` in a library. The file is cut short once the recorder has had time to read it. */
FUNCTION in_library(const char *path, int truncates) {
  void (*work)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(dlopen(path, RTLD_NOW), "work");
  work(spin);
  if (truncates && truncate(path, 0) == 0) spin();
  _exit(0);
}

static off_t size_of(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? status.st_size : 0;
}

int main(int count, char **words) {
  if (count < 3) return 2;
  const char *mode = words[1];
  milliseconds = strtol(words[2], NULL, 10);
  if (!strcmp(mode, "calls")) outer();
  if (!strcmp(mode, "dive")) dive((int)strtol(words[3], NULL, 10));
  if (!strcmp(mode, "framed")) generate(framed, sizeof framed);
  /* The recorder reads the code in a drain, so this goes on until the recording has grown. */
  if (!strcmp(mode, "unframed")) alarm(60);
  for (int drains = 0; !strcmp(mode, "unframed") && drains < 3;) {
    off_t before = size_of(words[3]);
    generate(unframed, sizeof unframed);
    drains += size_of(words[3]) > before;
  }
  if (!strcmp(mode, "library")) in_library(words[3], count > 4);
  if (!strcmp(mode, "others")) {
    pthread_t other;
    signalled();
    pthread_create(&other, NULL, thread, NULL);
    pthread_join(other, NULL);
    if (fork() == 0) spin();
    wait(NULL);
  }
  if (!strcmp(mode, "relay")) { /* works on one CPU, and becomes the next program on another */
    move_to(count % 2);
    outer();
    move_to(!(count % 2));
    char *next = words[3];
    words[3] = words[2], words[2] = words[1], words[1] = next;
    if (next) execv(next, words + 1);
  }
  return 0;
}
