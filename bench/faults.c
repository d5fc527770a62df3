/* Times what counting page faults costs a program: one that reads often, beside read(), and one
 * that faults much and reads little, beside one bare counter. The sides take turns, and each ratio
 * is the median over the turns. */
#include <sys/mman.h>

#include "bench.h"

enum { TURNS = 101, READS = 2000, PAGES = 8192, FAULTS_A_READ = 512 };

static const char events[] = "task-clock,page-faults";
static const double least_speedup = 10, most_slowdown = 1.03;

static double time_reads(struct tare_set *set) {
  int64_t values[2];
  must(tare_start(set));
  for (int i = 0; i < READS; i++) must(tare_read(set, values));
  double before = now_ns();
  for (int i = 0; i < READS; i++) must(tare_read(set, values));
  double spent = now_ns() - before;
  must(tare_stop(set, NULL));
  return spent / READS;
}

/* Reads `set`, or else `descriptor`, now and then. */
static double time_faults(struct tare_set *set, int descriptor) {
  size_t page = (size_t)getpagesize();
  char *memory =
      mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) perror("cannot map memory"), exit(2);
  madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
  int64_t values[2] = {0};
  double before = now_ns();
  for (size_t i = 0; i < PAGES; i++) {
    ((volatile char *)memory)[i * page] = 1;
    if ((i + 1) % FAULTS_A_READ) continue;
    if (set)
      must(tare_read(set, values));
    else
      must_read(descriptor, &values[1], sizeof *values);
  }
  double spent = now_ns() - before;
  munmap(memory, PAGES * page);
  if (values[1] < PAGES) fputs("faults went uncounted\n", stderr), exit(2);
  return spent / PAGES;
}

static double compare_faults(double *ours, double *bare) {
  double ratios[TURNS];
  for (int turn = 0; turn < TURNS; turn++) {
    struct tare_set *set;
    must(open_set(&set, events, 0));
    must(tare_start(set));
    ours[turn] = time_faults(set, -1);
    tare_close(set);
    int descriptor = open_bare(
        (struct perf_event_attr){
            .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .exclude_kernel = 1},
        -1);
    bare[turn] = time_faults(NULL, descriptor);
    close(descriptor);
    ratios[turn] = ours[turn] / bare[turn];
  }
  return median(ratios, TURNS);
}

static double compare_reads(double *ours, double *by_read) {
  struct tare_set *usual, *slow;
  must(open_set(&usual, events, 0));
  must(open_set(&slow, events, TARE_SYSCALL_READS));
  double ratios[TURNS];
  for (int turn = 0; turn < TURNS; turn++) {
    ours[turn] = time_reads(usual);
    by_read[turn] = time_reads(slow);
    ratios[turn] = by_read[turn] / ours[turn];
  }
  tare_close(usual);
  tare_close(slow);
  return median(ratios, TURNS);
}

int main(void) {
  double ours[TURNS], other[TURNS];
  double speedup = compare_reads(ours, other);
  printf("a read of %s  %8.1f ns\n", events, median(ours, TURNS));
  printf("the same by read()                %8.1f ns  %6.1f times the cost (at least %.0f)%s\n",
         median(other, TURNS), speedup, least_speedup, speedup < least_speedup ? "  MISSED" : "");
  double slowdown = compare_faults(ours, other);
  printf("a fault beside a bare counter     %8.1f ns\n", median(other, TURNS));
  printf("beside a set that is seldom read  %8.1f ns  %6.3f times the cost (at most %.2f)%s\n",
         median(ours, TURNS), slowdown, most_slowdown, slowdown > most_slowdown ? "  MISSED" : "");
  return speedup < least_speedup || slowdown > most_slowdown;
}
