/* The zones of /sys/class/powercap, each of which has a package's energy or a part's. */
#ifndef TARE_PAPI_ZONES_H
#define TARE_PAPI_ZONES_H

enum { MAX_PACKAGES = 256 };

struct zone {
  char folder[64];
  char name[32]; /* "package-0" or "dram", say */
  int package;   /* the platform's zone is the first package's */
  int subzone;   /* its number among its package's parts, or -1 */
};

/* Lists them afresh, each package before its parts, and returns their number. The zones last. */
int zones_find(const struct zone **zones);

/* The number in one of its files, or -1. */
long long zone_number(const struct zone *zone, const char *file);

/* More than it can draw for long. */
double zone_most_watts(const struct zone *zone);

#endif
