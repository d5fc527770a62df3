/* The origin and totals of an excerpt, from those of the whole run. Only arithmetic. */
#ifndef TARE_SAMPLING_RECORDING_PART_H
#define TARE_SAMPLING_RECORDING_PART_H

#include "sampling/format.h"

struct run_part {
  struct part_start start;
  struct tare_sample_totals before; /* of the run, up to the start */
};

/* Writes its entries, and gives their end. */
unsigned char *part_put(unsigned char *out, const struct run_part *part);

/* False if these entries tell of none. */
bool part_find(struct run_part *part, struct cursor entries, struct words *words);

/* `whole` are the run's totals at some time in the part. */
struct tare_sample_totals part_totals(const struct run_part *part, struct tare_sample_totals whole,
                                      double budget);

#endif
