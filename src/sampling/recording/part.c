#include "sampling/recording/part.h"

#include <math.h>

#include "sampling/budget/cost_model.h"
#include "support/arithmetic.h"

#define ROUNDING 1e-6 /* of a coverage that is the difference of two products */
#define CALIBRATION_ERROR 1.02

unsigned char *part_put(unsigned char *out, const struct run_part *part) {
  return format_put_entry(format_put_entry(out, ENTRY_PART, &part->start), ENTRY_BEFORE,
                          &part->before);
}

bool part_find(struct run_part *part, struct cursor entries, struct words *words) {
  return format_take_next(&entries, ENTRY_PART, &part->start, words) &&
         format_take_next(&entries, ENTRY_BEFORE, &part->before, words);
}

/* Every field is a word. It is taken for a count unless part_totals() says otherwise. */
static struct tare_sample_totals subtract_counts(struct tare_sample_totals later,
                                                 const struct tare_sample_totals *earlier) {
  enum { WORDS = sizeof later / sizeof(uint64_t) };
  uint64_t left[WORDS], right[WORDS];
  memcpy(left, &later, sizeof left);
  memcpy(right, earlier, sizeof right);
  for (size_t i = 0; i < WORDS; i++) left[i] = left[i] > right[i] ? left[i] - right[i] : 0;
  memcpy(&later, left, sizeof later);
  return later;
}

static double coverage_between(const struct tare_sample_totals *before,
                               const struct tare_sample_totals *whole) {
  if (whole->cpu_ns <= before->cpu_ns) return whole->coverage;
  double counted_ns =
      whole->coverage * (double)whole->cpu_ns - before->coverage * (double)before->cpu_ns;
  double share = counted_ns / (double)(whole->cpu_ns - before->cpu_ns);
  return share > 1 - ROUNDING ? 1 : share > ROUNDING ? share : 0;
}

/* A counter that takes turns is scaled by its share of the whole run, which is not the part's. */
static int64_t events_between(const struct run_part *part, const struct tare_sample_totals *whole,
                              double coverage) {
  const struct tare_sample_totals *before = &part->before;
  if (before->events < 0 || whole->events < 0) return TARE_MISSING;
  if (!part->start.is_always_counted || (before->coverage >= 1 && whole->coverage >= 1))
    return whole->events >= before->events ? whole->events - before->events : TARE_MISSING;
  double counted =
      (double)whole->events * whole->coverage - (double)before->events * before->coverage;
  return coverage > 0 ? (int64_t)smaller(larger(counted / coverage + 0.5, 0), 0x1p62)
                      : TARE_MISSING;
}

static double spent_by(const struct tare_sample_totals *totals) {
  return cost_model_spent(&(struct cost_model){.cpu_ns = (double)totals->cpu_ns,
                                               .elapsed_ns = (double)totals->elapsed_ns,
                                               .recorder_ns = (double)totals->recorder_cost,
                                               .sample_ns = (double)totals->sample_cost,
                                               .fault_ns = (double)totals->fault_cost,
                                               .switch_ns = (double)totals->switch_cost,
                                               .task_ns = (double)totals->task_cost,
                                               .mark_ns = (double)totals->mark_cost});
}

struct tare_sample_totals part_totals(const struct run_part *part, struct tare_sample_totals whole,
                                      double budget) {
  struct tare_sample_totals totals = subtract_counts(whole, &part->before);
  totals.size = sizeof totals;
  totals.period = whole.period;
  totals.coverage = coverage_between(&part->before, &whole);
  totals.events = events_between(part, &whole, totals.coverage);
  totals.spent = isnan(whole.spent) ? NAN : spent_by(&totals);
  totals.least_budget = budget > 0 && totals.spent > CALIBRATION_ERROR * budget ? totals.spent : 0;
  return totals;
}
