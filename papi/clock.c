#include "clock.h"

#include <papi.h>
#include <time.h>

#include "files.h"

enum { NS_PER_US = 1000, NS_PER_SECOND = 1000000000 };

static long long nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (long long)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static long long to_cycles(long long ns) {
  return ns / NS_PER_US * cycles_mhz() + ns % NS_PER_US * cycles_mhz() / NS_PER_US;
}

#ifdef __x86_64__

/* Reads both clocks at as nearly one moment as a few tries allow. */
static void read_both(long long *cycles, long long *ns) {
  long long narrowest = LLONG_MAX;
  for (int attempt = 0; attempt < 8; attempt++) {
    long long before = PAPI_get_real_cyc(), now = nanoseconds(CLOCK_MONOTONIC_RAW);
    long long width = PAPI_get_real_cyc() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    *cycles = before + width / 2;
    *ns = now;
  }
}

/* Linux does not publish the time-stamp counter's rate. */
static int find_mhz(void) {
  long long first_cycles = 0, first_ns = 0, cycles = 0, ns = 0;
  read_both(&first_cycles, &first_ns);
  do read_both(&cycles, &ns);
  while (ns - first_ns < 500 * NS_PER_US);
  return (int)((double)(cycles - first_cycles) * NS_PER_US / (double)(ns - first_ns) + 0.5);
}

#else

/* Where the CPU's rate is unknown, a cycle is a nanosecond. */
static int find_mhz(void) {
  long long khz = file_number(CPU_FOLDER "/cpu0/cpufreq/cpuinfo_max_freq");
  return khz >= 1000 ? (int)(khz / 1000) : 1000;
}

#endif

int cycles_mhz(void) {
  static int known;
  int mhz = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (mhz) return mhz;
  int found = find_mhz();
  return __atomic_compare_exchange_n(&known, &mhz, found, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
             ? found
             : mhz;
}

uint64_t cycles_scale;

static void find_scale(void) {
#ifdef __aarch64__
  uint64_t ticks_hz;
  __asm__("mrs %0, cntfrq_el0" : "=r"(ticks_hz));
  uint64_t scale = (uint64_t)((double)cycles_mhz() * 1e6 / (double)ticks_hz * 0x1p32);
  __atomic_store_n(&cycles_scale, scale, __ATOMIC_RELAXED);
#endif
}

long long PAPI_get_real_cyc(void) {
  long long cycles;
  if (cycles_try(&cycles)) return cycles;
  find_scale();
  return cycles_try(&cycles) ? cycles : to_cycles(nanoseconds(CLOCK_MONOTONIC));
}

/* Tools line these up across processes and nodes, so they count from 1970, as PAPI's do. */
long long PAPI_get_real_nsec(void) {
  return nanoseconds(CLOCK_REALTIME);
}

long long PAPI_get_real_usec(void) {
  return PAPI_get_real_nsec() / NS_PER_US;
}

long long PAPI_get_virt_nsec(void) {
  return nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec(void) {
  return PAPI_get_virt_nsec() / NS_PER_US;
}

long long PAPI_get_virt_cyc(void) {
  return to_cycles(PAPI_get_virt_nsec());
}
