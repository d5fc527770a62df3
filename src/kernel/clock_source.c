#include "kernel/clock_source.h"

#include "kernel/syscalls.h"
#include "support/slice.h"

#define CLOCK_DIRECTORY "/sys/devices/system/clocksource/clocksource0"

void clock_source_name(char name[CLOCK_SOURCE_SIZE]) {
  ssize_t length = sys_read_file(CLOCK_DIRECTORY "/current_clocksource", name, CLOCK_SOURCE_SIZE);
  if (length > 0 && name[length - 1] == '\n') length--;
  name[length > 0 ? length : 0] = '\0';
}

/* The list has the best first. An unstable source is left out, except by a kernel with a periodic
 * tick, which puts it after jiffies. */
bool clock_source_tsc_is_stable(void) {
  char text[256];
  if (sys_read_file(CLOCK_DIRECTORY "/available_clocksource", text, sizeof text) < 0) return false;
  for (struct slice rest = slice_of(text); rest.length;) {
    struct slice source = slice_take(&rest, ' ');
    if (slice_is(source, "tsc")) return true;
    if (slice_is(source, "jiffies")) break;
  }
  return false;
}

/* These are the TSC, scaled by the hypervisor, so they are fine enough to measure its rate by. */
static bool is_paravirtual(struct slice name) {
  return slice_is(name, "kvm-clock") || slice_is(name, "xen") ||
         slice_is(name, "hyperv_clocksource_tsc_page");
}

const char *clock_source_tsc_obstacle(const char *name) {
  if (!*name) return CLOCK_DIRECTORY " cannot be read, so the TSC is not known to be stable";
  if (slice_is(slice_of(name), "tsc")) return NULL;
  if (!clock_source_tsc_is_stable()) return "the kernel does not list the TSC as stable";
  return is_paravirtual(slice_of(name))
             ? NULL
             : "this source was chosen over the TSC, and is too slow to measure the TSC's rate by";
}
