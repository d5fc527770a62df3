/* How well the cost model predicts, and how well a budget is kept, by running the tare command on
 * the programs in tests/cli/programs/sampled.c.
 *
 *   bench_sampling [MILLIONS [REPEATS]]
 *
 * MILLIONS sizes the programs. In the emulator, whose times repeat exactly, use 20 and 1. */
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

static void study_budget(const char *program, const char *options, int budget) {
  double ratios[MAX_REPEATS], claims[MAX_REPEATS];
  for (int i = 0; i < repeats; i++) {
    double plain = strtod(run("./sampled_programs %s %d", program, 4 * millions), NULL);
    const char *output =
        run("./tare record -b %d %s --json -o /dev/null -- ./sampled_programs %s %d 2>&1", budget,
            options, program, 4 * millions);
    while (*output < '0' || *output > '9') output = strchr(output, '\n') + 1; /* "calibrated" */
    ratios[i] = (strtod(output, NULL) / plain - 1) * 100 / budget;
    claims[i] = field(output, "spent") * 100 / budget;
  }
  printf("%-14s %-15s budget %d%%:", program, options, budget);
  print_spread(ratios, " slowed by %.2f of it");
  print_spread(claims, ", claims %.2f");
  puts("");
}

int main(int count, char **words) {
  if (count > 1) millions = (int)strtol(words[1], NULL, 10);
  if (count > 2) repeats = (int)strtol(words[2], NULL, 10);
  char self[PATH_MAX] = "";
  if (millions < 1 || repeats < 1 || repeats > MAX_REPEATS ||
      readlink("/proc/self/exe", self, sizeof self - 1) < 0 || chdir(dirname(self)) < 0) {
    fputs("usage: bench_sampling [MILLIONS [REPEATS]]\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  study_calibration();
  static const char *const programs[] = {"arithmetic", "sorting", "chasing", "formatting",
                                         "threads"};
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
    for (int budget = 6; budget <= 30; budget += 12) study_prediction(programs[i], budget);
  puts("");
  for (int budget = 1; budget <= 5; budget += 4) {
    study_budget("arithmetic", "", budget);
    study_budget("threads", "", budget);
    study_budget("requests", "", budget);
    study_budget("rising-cycles", "--user-only", budget);
  }
  study_budget("rising-faults", "-e page-faults", 5);
  return 0;
}
