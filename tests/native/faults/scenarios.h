/* Uses of the library whose results are known. Each may meet failures, and checks that what it is
 * given is right or says that it is not. */
#ifndef TARE_TESTS_SCENARIOS_H
#define TARE_TESTS_SCENARIOS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct outcome {
  char trouble[300]; /* the first error or flagged value */
  char wrong[300];   /* the first thing that was wrong and not flagged */
};

struct scenario {
  const char *name;
  void (*run)(const struct scenario *scenario, struct outcome *outcome);
  const char *events; /* the first has a known count */
  int scope, flags;
};

/* The working directory must be a scratch folder. */
extern const struct scenario scenarios[];
extern const size_t scenario_count;

/* Whether it leaves the library in a state that cannot be undone, as regions do. */
int scenario_runs_once(const struct scenario *scenario);

/* Whether it takes EPERM for a sandbox's lasting answer, and so does not recover from it. */
int scenario_keeps_refusals(const struct scenario *scenario);

#ifdef __cplusplus
}
#endif

#endif
