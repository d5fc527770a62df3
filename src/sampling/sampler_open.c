/* Opens a sampler that calibrates first if it must. This is apart from sampler.c because the
 * calibration itself uses samplers. */
#include <errno.h>

#include "sampling/calibration.h"
#include "sampling/sampler.h"
#include "support/error.h"

int tare_sampler_open(struct tare_sampler **sampler, const struct tare_sampler_options *given) {
  if (!sampler) return fail(-EINVAL, "tare_sampler_open() needs a place for the sampler.");
  *sampler = NULL;
  struct tare_sampler_options options;
  int error = sampler_copy_options(&options, given);
  return error ? error : sampler_open(sampler, &options, calibration_get);
}
