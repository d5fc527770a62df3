/* Times an empty region with task-clock, beside the installed PAPI's high-level API. They take
 * turns in short batches, so that a change in the machine's load falls on both. */
#include <dlfcn.h>
#include <ftw.h>
#include <tare/region.h>

#include "bench.h"

enum { TURNS = 101, OUR_PAIRS = 2000, PAPI_PAIRS = 100 };

static const double least_speedup = 20;

#define TIME_PAIRS(pairs, begin, end, name)      \
  __extension__({                                \
    double start = now_ns();                     \
    for (int pair = 0; pair < (pairs); pair++) { \
      must(begin(name));                         \
      must(end(name));                           \
    }                                            \
    (now_ns() - start) / (pairs);                \
  })

static int (*papi_begin)(const char *), (*papi_end)(const char *);

static int load_papi(void) {
  static const char *const names[] = {"libpapi.so.7.2", "libpapi.so.7.1", "libpapi.so.7.0",
                                      "libpapi.so.6.0"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    void *library = dlopen(names[i], RTLD_NOW);
    if (!library) continue;
    *(void **)&papi_begin = dlsym(library, "PAPI_hl_region_begin");
    *(void **)&papi_end = dlsym(library, "PAPI_hl_region_end");
    printf("PAPI is %s\n", names[i]);
    return papi_begin && papi_end && papi_begin("first") == 0 && papi_end("first") == 0;
  }
  return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

int main(void) {
  char folder[] = "/tmp/tare-bench-XXXXXX", buffer[] = "solve";
  if (!mkdtemp(folder)) return perror(folder), 2;
  setenv("TARE_OUTPUT", folder, 1);
  setenv("TARE_EVENTS", "task-clock", 1);
  setenv("PAPI_OUTPUT_DIRECTORY", folder, 1);
  setenv("PAPI_EVENTS", "perf::TASK-CLOCK", 1);
  int have_papi = load_papi();

  const struct tare_region *handle = tare_region_handle("solve");
  double literal[TURNS], built[TURNS], by_handle[TURNS], papi[TURNS], speedup[TURNS];
  for (int turn = 0; turn < TURNS; turn++) {
    literal[turn] = TIME_PAIRS(OUR_PAIRS, tare_region_begin, tare_region_end, "solve");
    built[turn] = TIME_PAIRS(OUR_PAIRS, tare_region_begin, tare_region_end, buffer);
    by_handle[turn] = TIME_PAIRS(OUR_PAIRS, tare_region_enter, tare_region_leave, handle);
    papi[turn] = have_papi ? TIME_PAIRS(PAPI_PAIRS, papi_begin, papi_end, "solve") : 0;
    speedup[turn] = papi[turn] / literal[turn];
  }
  printf("a pair by literal name  %8.1f ns\n", median(literal, TURNS));
  printf("by a name in a buffer   %8.1f ns\n", median(built, TURNS));
  printf("by handle               %8.1f ns\n", median(by_handle, TURNS));
  if (have_papi)
    printf("PAPI_hl_region pair     %8.1f ns   %.1f times the first (at least %.0f)\n",
           median(papi, TURNS), median(speedup, TURNS), least_speedup);
  else
    puts("PAPI skipped: it is not installed, or cannot count task-clock here");
  nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  fflush(stdout);
  _exit(have_papi && median(speedup, TURNS) < least_speedup); /* before PAPI writes its output */
}
