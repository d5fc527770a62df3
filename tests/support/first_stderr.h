/* The library warns only into the file that was standard error when it was loaded. A test program
 * that includes this has a scratch file there for that moment, and so can collect the warnings. */
#ifndef TARE_TESTS_FIRST_STDERR_H
#define TARE_TESTS_FIRST_STDERR_H

#include <fcntl.h>
#include <stdio.h>  /* NOLINT(*-deprecated-headers): C includes this too */
#include <stdlib.h> /* NOLINT(*-deprecated-headers) */
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(*-avoid-c-arrays,*-definitions-in-headers,*-redundant-void-arg) */

/* Weak, so that a program's files share them. */
__attribute__((weak)) char first_stderr_path[] = "/tmp/tare-stderr-XXXXXX";
__attribute__((weak)) pid_t first_stderr_owner;
__attribute__((weak)) int first_stderr_displaced;

static void lend_stderr(void) {
  if (first_stderr_owner != 0) return;
  first_stderr_owner = getpid();
  const int scratch = mkstemp(first_stderr_path);
  if (scratch < 0) abort();
  fchmod(scratch, 0666);
  first_stderr_displaced = dup(STDERR_FILENO);
  dup2(scratch, STDERR_FILENO);
  close(scratch);
}

__attribute__((section(".preinit_array"), used)) static void (*lends_stderr)(void) = lend_stderr;

__attribute__((constructor)) static void restore_stderr(void) {
  if (first_stderr_displaced <= 0) return;
  dup2(first_stderr_displaced, STDERR_FILENO);
  close(first_stderr_displaced);
  first_stderr_displaced = 0;
}

__attribute__((destructor)) static void remove_first_stderr(void) {
  if (getpid() == first_stderr_owner) unlink(first_stderr_path);
}

static inline void forget_warnings(void) {
  if (truncate(first_stderr_path, 0) != 0) abort();
}

/* For a child process. The warnings are then added to the file `first_stderr_path`. */
static inline void collect_warnings(void) {
  const int scratch = open(first_stderr_path, O_WRONLY | O_APPEND);
  dup2(scratch, STDERR_FILENO);
  if (scratch != STDERR_FILENO) close(scratch);
}

/* NOLINTEND(*-avoid-c-arrays,*-definitions-in-headers,*-redundant-void-arg) */

#endif
