/* Functions of the shapes that make a call's end hard to find, and static probes.
 * Usage: shapes CASE... Each case makes CALLS calls; "wait" says so and reads a line. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__clang__)
#define NOT_INLINED __attribute__((noinline))
#else
#define NOT_INLINED __attribute__((noipa))
#endif

/* The note that <sys/sdt.h> would make, for a probe with a semaphore and two arguments. */
#define PROBE(provider, name, number, text)                           \
  __asm__ volatile(                                                   \
      "1: nop\n.pushsection .note.stapsdt, \"\", %%note\n.balign 4\n" \
      ".4byte 8, 3f - 2f, 3\n.asciz \"stapsdt\"\n"                    \
      "2: .8byte 1b, 0, " #name                                       \
      "_semaphore\n"                                                  \
      ".asciz \"" #provider "\", \"" #name                            \
      "\", \"-4@%0 8@%1\"\n"                                          \
      "3: .balign 4\n.popsection"                                     \
      :                                                               \
      : "nor"(number), "nor"(text))

enum { CALLS = 12 };

__attribute__((section(".probes"))) volatile unsigned short job__start_semaphore,
    job__done_semaphore, twice_semaphore;

struct job {
  long id;
  const char *name;
};

static volatile int sink;
static jmp_buf outside;

NOT_INLINED int inner(int x) {
  sink += x;
  return x;
}

NOT_INLINED int plain(int x, const struct job *job) {
  if (x % 2) return inner(x) + 1;
  return (int)job->id;
}

NOT_INLINED int by_tail_call(int x) {
  sink++;
  return inner(x + 1);
}

NOT_INLINED int by_pointer(int (*next)(int), int x) {
  sink++;
  return next(x);
}

NOT_INLINED int by_library(const char *text) {
  sink++;
  return puts(text);
}

NOT_INLINED int by_table(int x) {
  switch (x % 7) {
    case 0:
      return sink + 3;
    case 1:
      return sink * 5;
    case 2:
      return sink ^ 9;
    case 3:
      return sink << 2;
    case 4:
      return sink = 4;
    case 5:
      return sink / 7;
    default:
      return -sink;
  }
}

NOT_INLINED __attribute__((cold)) int rarely(int x) {
  return sink += x;
}

NOT_INLINED int by_cold_part(int x) {
  if (x % 2) return rarely(x) * rarely(x + 1);
  return inner(x) + 2;
}

NOT_INLINED int recursive(int depth) {
  if (depth) sink += recursive(depth - 1);
  return sink;
}

NOT_INLINED __attribute__((noreturn)) void never_returns(void) {
  sink++;
  longjmp(outside, 1);
}

static int (*choose(void))(int) {
  return inner;
}
int chosen(int x) __attribute__((ifunc("choose")));

NOT_INLINED void run_job(int x, const char *name) {
  if (job__start_semaphore) PROBE(shop, job__start, x % 3, name);
  inner(x);
  if (x % 2) {
    if (job__done_semaphore) PROBE(shop, job__done, 1, name);
    return;
  }
  inner(x);
  if (job__done_semaphore) PROBE(shop, job__done, 2, name);
  PROBE(shop, twice, x, name);
  PROBE(bank, twice, x, name);
}

static void run_case(const char *name, int i) {
  const struct job job = {7, i % 2 ? "GET" : "SET \033[2J\377"};
  if (!strcmp(name, "plain")) plain(i % 3, &job);
  if (!strcmp(name, "by_tail_call")) by_tail_call(inner(i));
  if (!strcmp(name, "by_pointer")) by_pointer(inner, i);
  if (!strcmp(name, "by_table")) by_table(i);
  if (!strcmp(name, "by_cold_part")) by_cold_part(i);
  if (!strcmp(name, "recursive")) recursive(2);
  if (!strcmp(name, "job")) run_job(i, job.name);
  if (!strcmp(name, "never_returns") && !setjmp(outside)) never_returns();
}

/* Whether the code or a semaphore shows that it is probed. */
static int is_probed(void) {
  static unsigned char first[256];
  static int has_first;
  const void *code = (const void *)run_job;
  if (!has_first++) memcpy(first, code, sizeof first);
  return job__start_semaphore || job__done_semaphore || memcmp(first, code, sizeof first) != 0;
}

/* Two children take turns on a CPU, so the kernel swaps their events. One outlives the other. */
static void run_siblings(void) {
  int there[2], back[2], ended[2];
  char byte = 0;
  if (pipe(there) || pipe(back) || pipe(ended)) _exit(1);
  pid_t first = fork();
  if (first == 0) _exit(read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1);
  if (fork() == 0) {
    run_case("job", 0);
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) _exit(1);
    if (read(ended[0], &byte, 1) != 1) _exit(1);
    for (int i = 1; i < CALLS; i++) run_case("job", i);
    _exit(0);
  }
  waitpid(first, NULL, 0);
  if (write(ended[1], &byte, 1) == 1) wait(NULL);
}

int main(int count, char **words) {
  for (int word = 1; word < count; word++) {
    if (strcmp(words[word], "siblings") == 0) run_siblings();
    if (strcmp(words[word], "wait") == 0) {
      char line[16];
      printf("probed %d\n", is_probed());
      fflush(stdout);
      if (!fgets(line, sizeof line, stdin)) return 1;
    }
    for (int i = 0; i < CALLS; i++) run_case(words[word], i);
  }
  return 0;
}
