/* The wall time and peak memory of tare's commands, taking turns with perf's. */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 41 };

struct runs {
  double ms[ROUNDS];
  long peak_kb;
};

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool run_quietly(char *const *argv, struct runs *runs, int round) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t pid;
  int status = -1;
  struct rusage usage = {0};
  double start = now_ms();
  if (posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ) == 0)
    wait4(pid, &status, 0, &usage);
  runs->ms[round] = now_ms() - start;
  if (usage.ru_maxrss > runs->peak_kb) runs->peak_kb = usage.ru_maxrss;
  posix_spawn_file_actions_destroy(&actions);
  return status == 0;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ms(struct runs *runs) {
  qsort(runs->ms, ROUNDS, sizeof *runs->ms, compare_times);
  return runs->ms[ROUNDS / 2];
}

/* Returns the exit status: 1 if tare is the slower, 2 if it failed. argv[0] is filled in here. */
static int race(const char *label, char **argv, char *tare) {
  struct runs ours = {0}, theirs = {0};
  for (int round = 0; round < ROUNDS; round++) {
    argv[0] = tare;
    if (!run_quietly(argv, &ours, round)) {
      fprintf(stderr, "`%s %s` failed.\n", tare, label);
      return 2;
    }
    argv[0] = "perf";
    if (!run_quietly(argv, &theirs, round)) {
      printf("%-14s skipped: perf is missing, or failed\n", label);
      return 0;
    }
  }
  double our_ms = median_ms(&ours), their_ms = median_ms(&theirs);
  printf("%-14s %8.2f %8.2f %9.1f %9.1f%s\n", label, our_ms, their_ms, (double)ours.peak_kb / 1024,
         (double)theirs.peak_kb / 1024, our_ms > their_ms ? "  SLOWER" : "");
  return our_ms > their_ms;
}

int main(void) {
  char tare[PATH_MAX + sizeof "tare"] = "";
  if (readlink("/proc/self/exe", tare, PATH_MAX - 1) < 0) {
    perror("cannot find the command beside this program");
    return 2;
  }
  memcpy(strrchr(tare, '/') + 1, "tare", sizeof "tare");

  printf("Medians of %d runs each\n%-14s %8s %8s %9s %9s\n", ROUNDS, "", "tare ms", "perf ms",
         "tare MiB", "perf MiB");
  int counting = race("stat -- true", (char *[]){NULL, "stat", "--", "true", NULL}, tare);
  int listing = race("list", (char *[]){NULL, "list", NULL}, tare);
  return counting > listing ? counting : listing;
}
