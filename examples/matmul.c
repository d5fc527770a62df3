/* Counts a matrix multiply in two loop orders, and shows what one read of the counters costs. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tare/tare.h>
#include <time.h>

enum { N = 256, EVENTS = 2 };

static uint32_t a[N][N], b[N][N], c[N][N];

/* The inner loop walks down a column of b, and touches a new cache line at every step. */
static void multiply_ijk(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++) c[i][j] += a[i][k] * b[k][j];
}

/* The inner loop walks along rows, which suits caches and vector instructions. */
static void multiply_ikj(void) {
  for (int i = 0; i < N; i++)
    for (int k = 0; k < N; k++)
      for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
}

static void fill_operands(void) {
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      a[i][j] = (uint32_t)(i * 7 + j) % 97;
      b[i][j] = (uint32_t)(i + j * 13) % 89;
    }
  }
}

/* Checks that c v equals a (b v) for v = (1, 3, 5, ...), which needs no third multiply. */
static bool product_is_right(void) {
  uint32_t bv[N] = {0};
  for (int i = 0; i < N; i++)
    for (uint32_t j = 0; j < N; j++) bv[i] += b[i][j] * (2 * j + 1);
  for (int i = 0; i < N; i++) {
    uint32_t difference = 0;
    for (uint32_t j = 0; j < N; j++) difference += c[i][j] * (2 * j + 1) - a[i][j] * bv[j];
    if (difference != 0) return false;
  }
  return true;
}

static void must(int result) {
  if (result >= 0) return;
  fprintf(stderr, "matmul: %s\n", tare_last_error());
  exit(1);
}

static void print_value(const struct tare_detail *detail) {
  if (detail->status == TARE_NOT_COUNTED) {
    printf("%20s ", "not counted");
  } else {
    printf("%20" PRId64 "%c", detail->value, detail->status == TARE_ESTIMATED ? '~' : ' ');
  }
}

static void measure(struct tare_set *set, const char *order, void (*multiply)(void)) {
  memset(c, 0, sizeof c);
  must(tare_start(set));
  multiply();
  must(tare_stop(set, NULL));
  if (!product_is_right()) {
    fprintf(stderr, "matmul: the %s product is wrong\n", order);
    exit(1);
  }

  struct tare_detail details[EVENTS];
  must(tare_details(set, details, sizeof *details));
  printf("%-10s", order);
  for (int i = 0; i < EVENTS; i++) print_value(&details[i]);
  putchar('\n');
  for (int i = 0; i < EVENTS; i++) {
    if (details[i].status != TARE_EXACT) printf("  %s: %s\n", details[i].name, details[i].cause);
  }
}

static void print_heading(struct tare_set *set) {
  struct tare_detail details[EVENTS];
  must(tare_details(set, details, sizeof *details));
  printf("A %d x %d matrix multiply, checked, in two loop orders:\n\n%-10s", N, N, "order");
  for (int i = 0; i < EVENTS; i++) {
    char title[64];
    snprintf(title, sizeof title, *details[i].unit ? "%s (%s)" : "%s%s", details[i].name,
             details[i].unit);
    printf("%20s ", title);
  }
  putchar('\n');
}

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Prints the mean of the quickest batch, which was not interrupted. Returns whether it entered the
 * kernel. */
static bool print_read_cost(struct tare_set *set) {
  enum { BATCHES = 9, CALLS = 500 };
  int64_t values[EVENTS];
  double least = 0;
  must(tare_start(set));
  for (int batch = 0; batch < BATCHES; batch++) {
    double before = now_ns();
    for (int call = 0; call < CALLS; call++) must(tare_read(set, values));
    double spent = now_ns() - before;
    if (batch == 0 || spent < least) least = spent;
  }
  must(tare_stop(set, NULL));

  struct tare_detail details[EVENTS];
  must(tare_details(set, details, sizeof *details));
  bool syscall = details[0].path == TARE_PATH_SYSCALL;
  printf("%8.0f ns by the %s path, %s\n", least / CALLS, tare_path_name(details[0].path),
         syscall ? "which enters the kernel" : "in user mode");
  return syscall;
}

int main(void) {
  struct tare_set *set;
  struct tare_options options = {.size = sizeof options, .flags = TARE_REQUIRE_ALL};
  const char *events = "cycles,instructions";
  if (tare_open(&set, events, &options) < 0) {
    printf("%s\nThis run uses software events instead.\n\n", tare_last_error());
    events = "task-clock,context-switches";
    must(tare_open(&set, events, NULL));
  }

  fill_operands();
  print_heading(set);
  measure(set, "i, j, k", multiply_ijk);
  measure(set, "i, k, j", multiply_ikj);

  printf("\nOne read of %s takes:\n\n", events);
  if (!print_read_cost(set)) {
    tare_close(set);
    options.flags = TARE_SYSCALL_READS;
    must(tare_open(&set, events, &options));
    print_read_cost(set);
  }
  tare_close(set);
  return 0;
}
