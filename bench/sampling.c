/* How well the cost model predicts, and how well a budget is kept, by running the tare command on
 * the programs in tests/cli/programs/sampled.c.
 *
 *   bench_sampling [MILLIONS [REPEATS [[OPTIONS] PROGRAM...]]]
 *
 * MILLIONS sizes the programs. In the emulator, whose times repeat exactly, use 20 and 1.
 * With names of programs, it only gives what budgets of 1% and 5% cost those. A word that starts
 * with a dash, such as -g, holds the recorder's options for the programs after it. */
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_REPEATS = 99 };

static int millions = 200, repeats = 5;
static char recording[] = "/tmp/bench_sampling.XXXXXX";

/* Gives all that the command prints, until the next call. */
static const char *run(const char *format, ...) {
  static char output[1 << 16];
  char command[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(command, sizeof command, format, arguments);
  va_end(arguments);
  FILE *stream = popen(command, "r");
  output[stream ? fread(output, 1, sizeof output - 1, stream) : 0] = '\0';
  if (stream && pclose(stream) == 0) return output;
  fprintf(stderr, "`%s` failed:\n%s", command, output);
  exit(1);
}

static double field(const char *json, const char *key) {
  char quoted[64];
  snprintf(quoted, sizeof quoted, "\"%s\":", key);
  const char *found = strstr(json, quoted);
  return found ? strtod(found + strlen(quoted), NULL) : NAN;
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median, and the range if there is one. */
static void print_spread(double *values, const char *format) {
  qsort(values, (size_t)repeats, sizeof *values, by_value);
  printf(format, values[repeats / 2]);
  if (repeats > 1) printf(" (%.4g to %.4g)", values[0], values[repeats - 1]);
}

static void study_calibration(void) {
  double alphas[MAX_REPEATS], fits[MAX_REPEATS];
  for (int i = 0; i < repeats; i++) {
    const char *json = run("./tare calibrate --json");
    alphas[i] = field(json, "alpha_ns"), fits[i] = field(json, "r_squared");
  }
  print_spread(alphas, "alpha %.0f ns");
  print_spread(fits, ", R^2 %.5f");
  puts("\n");
}

static void study_prediction(const char *program, int budget) {
  double errors[MAX_REPEATS], slowdowns[MAX_REPEATS];
  for (int i = 0; i < repeats; i++) {
    const char *json =
        run("./tare plan -b %d --verify --json -- ./sampled_programs %s %d 2>/dev/null", budget,
            program, millions);
    errors[i] = 100 * field(json, "error");
    slowdowns[i] = 100 * (field(json, "measured_ns") / field(json, "base_ns") - 1);
  }
  printf("%-12s plan for %2d%%:", program, budget);
  print_spread(slowdowns, " %5.1f%% slower");
  print_spread(errors, ", prediction off by %+.2f%%");
  puts("");
}

/* The kernel keeps its hooks in every switch for a second after the last event is closed. */
static double plain_ns(const char *program) {
  sleep(2);
  return strtod(run("./sampled_programs %s %d", program, 4 * millions), NULL);
}

static void study_budgets(const char *program, const char *options) {
  double ratios[2][MAX_REPEATS], claims[2][MAX_REPEATS], plain = 0, gaps[2] = {0};
  static const int budgets[] = {1, 5};
  for (int i = 0; i < repeats; i++) {
    plain = plain_ns(program);
    for (int b = 0; b < 2; b++) {
      const char *output =
          run("./tare record -b %d %s --json -f -o %s -- ./sampled_programs %s %d 2>&1", budgets[b],
              options, recording, program, 4 * millions);
      while (*output < '0' || *output > '9') output = strchr(output, '\n') + 1; /* "calibrated" */
      ratios[b][i] = (strtod(output, NULL) / plain - 1) * 100 / budgets[b];
      claims[b][i] = field(output, "spent") * 100 / budgets[b];
      gaps[b] = field(output, "gaps");
    }
  }
  for (int b = 0; b < 2; b++) {
    printf("%-15s %-14s %5.2f s, budget %d%%:", program, options, plain / 1e9, budgets[b]);
    print_spread(ratios[b], " slowed by %.2f of it");
    print_spread(claims[b], ", claims %.2f");
    printf(", %.0f gaps\n", gaps[b]);
  }
}

static void study_all(void) {
  study_calibration();
  static const char *const programs[] = {"arithmetic", "sorting", "chasing", "formatting",
                                         "threads"};
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
    for (int budget = 6; budget <= 30; budget += 12) study_prediction(programs[i], budget);
  puts("");
  study_budgets("arithmetic", "");
  study_budgets("threads", "");
  study_budgets("rising-cycles", "--user-only");
  study_budgets("rising-faults", "-e page-faults");
}

int main(int count, char **words) {
  if (count > 1) millions = (int)strtol(words[1], NULL, 10);
  if (count > 2) repeats = (int)strtol(words[2], NULL, 10);
  char self[PATH_MAX] = "";
  if (millions < 1 || repeats < 1 || repeats > MAX_REPEATS ||
      readlink("/proc/self/exe", self, sizeof self - 1) < 0 || chdir(dirname(self)) < 0) {
    fputs("usage: bench_sampling [MILLIONS [REPEATS [[OPTIONS] PROGRAM...]]]\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (close(mkstemp(recording)) < 0) {
    perror(recording);
    return 1;
  }
  if (count <= 3) study_all();
  const char *options = "";
  for (int i = 3; i < count; i++) {
    if (words[i][0] == '-')
      options = words[i];
    else
      study_budgets(words[i], options);
  }
  unlink(recording);
  return 0;
}
