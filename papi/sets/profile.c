#include "sets/profile.h"

#include <stdlib.h>
#include <string.h>

#include "errors.h"

enum {
  SCALE_BITS = 17,     /* at 1 << SCALE_BITS, each address has a bucket */
  SCALE_CATCH_ALL = 2, /* with an offset of 0: one bucket for what no other region takes */
  MAX_REGIONS = 65536
};

struct profile {
  int flags, count;
  size_t bucket_size;
  uint64_t random;
  PAPI_sprofil_t regions[];
};

/* 16 bits from a linear congruential generator; rand() is not for signal handlers. */
static unsigned next_random(struct profile *profile) {
  profile->random = profile->random * UINT64_C(6364136223846793005) + 1;
  return (unsigned)(profile->random >> 48);
}

static bool catches_all(const PAPI_sprofil_t *region) {
  return !region->pr_off && region->pr_scale == SCALE_CATCH_ALL;
}

/* Of the regions that hold the address, the one that starts closest to it wins. */
static void *bucket_for(const struct profile *profile, uint64_t address) {
  void *bucket = NULL, *fallback = NULL;
  uint64_t closest = UINT64_MAX;
  for (int i = 0; i < profile->count; i++) {
    const PAPI_sprofil_t *region = &profile->regions[i];
    uint64_t distance = address - (uintptr_t)region->pr_off, scaled;
    if (catches_all(region)) {
      fallback = region->pr_base;
    } else if (address >= (uintptr_t)region->pr_off && distance < closest &&
               !__builtin_mul_overflow(distance, (uint64_t)region->pr_scale, &scaled) &&
               scaled >> SCALE_BITS < region->pr_size / profile->bucket_size) {
      bucket = (char *)region->pr_base + (scaled >> SCALE_BITS) * profile->bucket_size;
      closest = distance;
    }
  }
  return bucket ? bucket : fallback;
}

static uint64_t load_bucket(const void *bucket, size_t size) {
  if (size == sizeof(uint16_t)) return *(const uint16_t *)bucket;
  return size == sizeof(uint32_t) ? *(const uint32_t *)bucket : *(const uint64_t *)bucket;
}

/* A full bucket stays full. Threads may share one. */
static void increment_bucket(void *bucket, size_t size) {
  if (load_bucket(bucket, size) == UINT64_MAX >> (64 - 8 * size)) return;
  if (size == sizeof(uint16_t))
    __atomic_add_fetch((uint16_t *)bucket, 1, __ATOMIC_RELAXED);
  else if (size == sizeof(uint32_t))
    __atomic_add_fetch((uint32_t *)bucket, 1, __ATOMIC_RELAXED);
  else
    __atomic_add_fetch((uint64_t *)bucket, 1, __ATOMIC_RELAXED);
}

/* Each overflow stands for exactly one threshold, so PAPI_PROFIL_WEIGHTED has nothing to add. */
void profile_add(struct profile *profile, uint64_t address) {
  void *bucket = bucket_for(profile, address);
  if (!bucket || (profile->flags & PAPI_PROFIL_RANDOM && next_random(profile) % 4 == 0)) return;
  if (profile->flags & PAPI_PROFIL_COMPRESS &&
      next_random(profile) < load_bucket(bucket, profile->bucket_size))
    return;
  increment_bucket(bucket, profile->bucket_size);
}

static size_t bucket_size_of(int flags) {
  switch (flags & PAPI_PROFIL_BUCKETS) {
    case 0:
    case PAPI_PROFIL_BUCKET_16:
      return sizeof(uint16_t);
    case PAPI_PROFIL_BUCKET_32:
      return sizeof(uint32_t);
    case PAPI_PROFIL_BUCKET_64:
      return sizeof(uint64_t);
    default:
      return 0;
  }
}

static int check_regions(const PAPI_sprofil_t *regions, int count, int flags) {
  if (flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR))
    return refuse(PAPI_ENOSUPP, "event address registers are Itanium's.");
  if (flags < 0 || flags >= PAPI_PROFIL_DATA_EAR || !bucket_size_of(flags))
    return refuse(PAPI_EINVAL, "the flags are unknown, or name more than one size of bucket.");
  if (!regions || count < 1 || count > MAX_REGIONS)
    return refuse(PAPI_EINVAL, "pass 1 to 65536 regions.");
  for (const PAPI_sprofil_t *region = regions; region < regions + count; region++)
    if (!region->pr_base || (uintptr_t)region->pr_base % bucket_size_of(flags) ||
        !region->pr_size || region->pr_scale < SCALE_CATCH_ALL ||
        region->pr_scale > 1 << SCALE_BITS)
      return refuse(PAPI_EINVAL, "a region needs an aligned buffer and a scale of 2 to 0x20000.");
  return PAPI_OK;
}

int profile_create(const PAPI_sprofil_t *regions, int count, int flags, struct profile **result) {
  int error = check_regions(regions, count, flags);
  if (error) return error;
  struct profile *profile = *result = malloc(sizeof *profile + (size_t)count * sizeof *regions);
  if (!profile) return refuse(PAPI_ENOMEM, NULL);
  *profile = (struct profile){flags, count, bucket_size_of(flags), (uintptr_t)profile};
  memcpy(profile->regions, regions, (size_t)count * sizeof *regions);
  return PAPI_OK;
}
