/* Programs whose every cycle is known, for the emulated x86 machines: `x86_work KIND [ARGUMENT]`.
 * Built with -DLIBRARY=NAME, it is a library with one such loop. */
#define LOOP(name)                                                         \
  __attribute__((noinline)) void name(long cycles) {                       \
    long turns = cycles / 2;                                               \
    __asm__ volatile("1: dec %0; jnz 1b # " #name : "+r"(turns) : : "cc"); \
  }

#ifdef LIBRARY
LOOP(LIBRARY)
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tare/sample.h>
#include <unistd.h>

enum { STAY = 10000000 };

LOOP(before_exec)
LOOP(before_thread_exit)
LOOP(before_exit)
LOOP(usual)
LOOP(slow_in_user)

static void visit(const char *file, const char *name) {
  void *library = dlopen(file, RTLD_NOW);
  void (*loop)(long);
  *(void **)&loop = dlsym(library, name);
  loop(STAY);
  dlclose(library);
}

static void *end_soon(void *unused) {
  before_thread_exit(STAY);
  return unused;
}

/* Each loop's code, or its thread, goes as soon as the loop has run. */
static void leave(char *self) {
  pthread_t thread;
  visit("./first.so", "first");
  visit("./second.so", "second");
  pthread_create(&thread, NULL, end_soon, NULL);
  pthread_join(thread, NULL);
  before_exec(STAY);
  execl(self, self, "exit", NULL);
}

__attribute__((noinline)) void read_zeros(int fd) {
  static char zeros[1 << 16];
  for (int i = 0; i < 300; i++) {
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(fd), "S"(zeros), "d"(sizeof zeros)
                     : "rcx", "r11", "memory");
  }
}

/* Requests 100 and 300 are slow in system calls, and 200 in user mode. Needs -ffixed-r15. */
static void serve(int with_marks) {
  int fd = open("/dev/zero", O_RDONLY);
  for (uint64_t id = 1; id < 400; id++) {
    if (with_marks) tare_request_begin(id);
    uint64_t outer = tare_tag_begin(id);
    usual(50000);
    if (id % 200 == 100) read_zeros(fd);
    if (id == 200) slow_in_user(5000000);
    tare_tag_end(outer);
    if (with_marks) tare_request_end();
  }
}

int main(int count, char **words) {
  const char *kind = count > 1 ? words[1] : "";
  if (strcmp(kind, "leave") == 0)
    leave(words[0]);
  else if (strcmp(kind, "exit") == 0)
    before_exit(count > 2 ? atol(words[2]) : STAY);
  else if (strcmp(kind, "tags") == 0 || strcmp(kind, "marks") == 0)
    serve(kind[0] == 'm');
  else
    return 2;
  return 0;
}
#endif
