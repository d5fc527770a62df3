#include "events/zones.h"

#include <stdlib.h>
#include <string.h>

#include "files.h"

#define STEM "/sys/class/powercap/intel-rapl" /* on AMD's processors too */
#define PACKAGE "package-"

enum { MAX_ZONES = 256 };

static struct zone found[MAX_ZONES];
static int count;

/* Returns NULL if there is no such zone. */
static struct zone *add(unsigned number, int subzone, int package) {
  if (count == MAX_ZONES) return NULL;
  struct zone *zone = &found[count];
  *zone = (struct zone){.package = package, .subzone = subzone};
  snprintf(zone->folder, sizeof zone->folder, subzone < 0 ? STEM ":%x" : STEM ":%x:%x", number,
           (unsigned)subzone);
  if (!file_text(zone->name, sizeof zone->name, "%s/name", zone->folder)) return NULL;
  count++;
  return zone;
}

/* A folder's number is not its package's: the platform has one, and so may each die. */
int zones_find(const struct zone **zones) {
  count = 0;
  struct zone *top;
  for (unsigned number = 0; (top = add(number, -1, 0)); number++) {
    if (strncmp(top->name, PACKAGE, strlen(PACKAGE)) != 0) continue;
    top->package = (int)strtol(top->name + strlen(PACKAGE), NULL, 10);
    for (int subzone = 0; add(number, subzone, top->package);) subzone++;
  }
  *zones = found;
  return count;
}

long long zone_number(const struct zone *zone, const char *file) {
  return file_number("%s/%s", zone->folder, file);
}

/* Twice the rated power, though small chips may be set to run at several times theirs. */
double zone_most_watts(const struct zone *zone) {
  enum { LEAST_WATTS = 150, UNRATED_WATTS = 1000 };
  long long rated_uw = zone_number(zone, "constraint_0_max_power_uw");
  if (rated_uw <= 0 && zone->subzone >= 0)
    rated_uw = zone_number(zone - zone->subzone - 1, "constraint_0_max_power_uw");
  if (rated_uw <= 0) return UNRATED_WATTS;
  double watts = 2e-6 * (double)rated_uw;
  return watts > LEAST_WATTS ? watts : LEAST_WATTS;
}
