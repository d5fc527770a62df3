/* A program to be recorded. It obeys each line of its input, answers with a line, and keeps busy
 * until the next. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SLOT_BYTES = 256, NOBODY = 65534 };

static void (*work)(void);
static char *code;

__attribute__((noinline)) static void hot_loop(void) {
  for (volatile int i = 0; i < 300000; i++) continue;
}

static void *serve(void *unused);

static int obey(const char *verb, const char *word) {
  if (!strcmp(verb, "rest")) work = NULL;
  if (!strcmp(verb, "run")) work = hot_loop;
  if (!strcmp(verb, "generated")) work = (void (*)(void))(code + SLOT_BYTES * atoi(word));
  if (!strcmp(verb, "library"))
    return !(work = (void (*)(void))dlsym(dlopen(word, RTLD_NOW), "run"));
  if (!strcmp(verb, "name")) return prctl(PR_SET_NAME, word);
  if (!strcmp(verb, "chroot")) return chroot(word);
  if (!strcmp(verb, "nobody")) return setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY);
  if (!strcmp(verb, "leave")) {
    pthread_t worker;
    pthread_create(&worker, NULL, serve, NULL);
    pthread_exit(NULL);
  }
  return 0;
}

static void *serve(void *unused) {
  for (char line[4200], verb[16], word[4096];;) {
    printf("%p\n", (void *)code);
    fflush(stdout);
    while (work && poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0) work();
    if (!fgets(line, sizeof line, stdin)) exit(0);
    if (sscanf(line, "%15s %4095s", verb, word) < 1 || obey(verb, word)) exit(1);
  }
  return unused;
}

int main(void) {
  code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int slot = 0; slot < 2; slot++)
    memcpy(code + slot * SLOT_BYTES, (void *)hot_loop, SLOT_BYTES);
  __builtin___clear_cache(code, code + 4096);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  serve(NULL);
}
