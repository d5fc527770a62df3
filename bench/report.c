/* Times `tare report` over the files of 1,000 and of 10,000 ranks, with 100 regions each.
 * The files take about 1 GB under TMPDIR while it runs. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tare/region.h>
#include <time.h>

#include "bench.h"

enum { FEW = 1000, MANY = 10000, PHASES = 10, STEPS_IN_PHASE = 9, REPEATS = 3 };
static const double most_seconds_for_few = 2, most_growth = 15;
static const long most_mib = 40; /* without --by */
static bool is_too_large;

static char folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

static void remove_folder(void) {
  nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Returns the child's peak memory in KiB. */
static long await(pid_t child) {
  int status;
  struct rusage usage;
  if (child > 0 && wait4(child, &status, 0, &usage) == child && status == 0) return usage.ru_maxrss;
  fprintf(stderr, "a child process failed\n");
  remove_folder();
  exit(2);
}

/* Each rank goes through its phases in another order. */
static bool act_as_rank(int rank) {
  char number[16], phase[32], step[32];
  snprintf(number, sizeof number, "%d", rank);
  setenv("OMPI_COMM_WORLD_RANK", number, 1);
  for (int i = 0; i < PHASES; i++) {
    snprintf(phase, sizeof phase, "phase %d", (i + rank) % PHASES);
    tare_region_begin(phase);
    for (int j = 0; j < STEPS_IN_PHASE; j++) {
      snprintf(step, sizeof step, "step %d", j);
      tare_region_begin(step);
      tare_region_end(step);
    }
    tare_region_end(phase);
  }
  return tare_region_output_file() != NULL;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Prints and returns the best of a few times. */
static double time_report(const char *tare, int ranks, const char *option) {
  double best = 0;
  long memory = 0;
  for (int i = 0; i < REPEATS; i++) {
    double start = seconds_now();
    pid_t child = fork();
    if (child == 0) {
      dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
      execl(tare, "tare", "report", folder, option, (char *)NULL);
      _exit(127);
    }
    memory = await(child);
    double taken = seconds_now() - start;
    if (i == 0 || taken < best) best = taken;
  }
  printf("%6d  %-22s %-10s %7.3f s %7ld MiB\n", ranks, "tare report", option ? option : "", best,
         memory / 1024);
  fflush(stdout);
  if (!option && memory / 1024 > most_mib) {
    printf("That is more than %ld MiB.\n", most_mib);
    is_too_large = true;
  }
  return best;
}

int main(void) {
  char tare[PATH_MAX] = "";
  if (readlink("/proc/self/exe", tare, sizeof tare - sizeof "tare") < 0) return perror("exe"), 2;
  memcpy(strrchr(tare, '/') + 1, "tare", sizeof "tare");
  const char *scratch = getenv("TMPDIR");
  snprintf(folder, sizeof folder, "%s/tare-report-XXXXXX", scratch ? scratch : "/tmp");
  if (!mkdtemp(folder)) return perror(folder), 2;
  setenv("TARE_OUTPUT", folder, 1);
  setenv("TARE_RUN", "benchmark", 1);
  setenv("TARE_EVENTS", "task-clock,context-switches", 1);

  printf("%6s  %-33s %9s %11s\n", "ranks", "command", "time", "memory");
  fflush(stdout);
  double seconds[2] = {0};
  for (int rank = 0; rank < MANY; rank++) {
    pid_t child = fork();
    if (child == 0) exit(act_as_rank(rank) ? 0 : 1);
    await(child);
    if (rank + 1 != FEW && rank + 1 != MANY) continue;
    seconds[rank + 1 == MANY] = time_report(tare, rank + 1, NULL);
    time_report(tare, rank + 1, "--by=rank");
  }
  remove_folder();

  double growth = seconds[1] / seconds[0];
  printf("\n%d ranks take %.3f s (at most %.0f), and %d take %.1f times that (at most %.0f).\n",
         FEW, seconds[0], most_seconds_for_few, MANY, growth, most_growth);
  return seconds[0] <= most_seconds_for_few && growth <= most_growth && !is_too_large ? 0 : 1;
}
