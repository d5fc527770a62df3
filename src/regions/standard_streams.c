#include "regions/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <tare/region.h>
#include <unistd.h>

enum { LONGEST_WAIT_MS = 1000 };

static struct {
  bool looked, open;
  dev_t device;
  ino_t inode;
} first_error;

/* At load time, and before the program's constructors: later, nothing tells a log from a data file
 * that was given the number 2. */
__attribute__((constructor(101))) static void note_first_error(void) {
  if (first_error.looked) return;
  int saved_errno = errno;
  struct stat status = {0};
  first_error.open = fstat(STDERR_FILENO, &status) == 0;
  first_error.device = status.st_dev;
  first_error.inode = status.st_ino;
  first_error.looked = true;
  errno = saved_errno;
}

/* What closes on exec was not inherited: the program opened it before it loaded the library. */
static bool error_is_first(void) {
  note_first_error(); /* another constructor may mark before ours has run */
  struct stat status;
  return first_error.open && fstat(STDERR_FILENO, &status) == 0 &&
         status.st_dev == first_error.device && status.st_ino == first_error.inode &&
         fcntl(STDERR_FILENO, F_GETFD) == 0;
}

/* A pipe that nobody empties must not hold the program up for good. */
static bool error_is_full(void) {
  return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, LONGEST_WAIT_MS) == 0;
}

static void discard(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  sigtimedwait(&one, NULL, &(struct timespec){0});
}

/* Not by dprintf(), which first allocates and seeks, and so says nothing in the worst cases. */
static void write_line(const char *message) {
  sigset_t raised_by_writes, before, pending;
  sigemptyset(&raised_by_writes);
  sigemptyset(&pending);
  sigaddset(&raised_by_writes, SIGPIPE);
  sigaddset(&raised_by_writes, SIGXFSZ);
  sigaddset(&raised_by_writes, SIGTTOU);
  pthread_sigmask(SIG_BLOCK, &raised_by_writes, &before);
  sigpending(&pending);
  struct iovec parts[] = {{"tare: ", 6}, {(char *)message, strlen(message)}, {"\n", 1}};
  ssize_t written;
  do written = writev(STDERR_FILENO, parts, 3);
  while (written < 0 && errno == EINTR);
  int raised = written >= 0 ? 0 : errno == EPIPE ? SIGPIPE : errno == EFBIG ? SIGXFSZ : 0;
  if (raised && !sigismember(&pending, raised)) discard(raised);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void tare_warn(const char *message) {
  int saved_errno = errno;
  if (message && error_is_first() && !error_is_full()) write_line(message);
  errno = saved_errno;
}

/* Moving the descriptor afterwards would leave a moment in which a write lands in the file. So the
 * free numbers are first taken by descriptors that refuse reads and writes, as closed ones do. */
int open_past_standard_streams(const char *path, int flags, mode_t mode) {
  int plugs[STDERR_FILENO + 1], count = 0;
  for (int stream = 0; stream <= STDERR_FILENO; stream++) {
    int plug = fcntl(stream, F_GETFD) < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;
    if (plug >= 0) plugs[count++] = plug;
  }
  int fd = open(path, flags, mode), cause = errno;
  while (count) close(plugs[--count]);
  errno = cause;
  return fd;
}
