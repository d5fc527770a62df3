/* The calls that need no event set and no PAPI_library_init(). The argument names the group. */
#define _GNU_SOURCE
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "touch.h"

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d: %s\n", __LINE__, #holds), exit(1)))
#define NEAR(value, expected) ((value) >= (expected) && (value) < (expected)*1.02)

static void arrays(void) {
  int code, set = PAPI_NULL, status;
  long long value;
  CHECK(PAPI_read_counters(&value, 1) == PAPI_ENOTRUN);
  CHECK(PAPI_num_counters() >= 0);
  CHECK(PAPI_event_name_to_code("perf::PAGE-FAULTS", &code) == PAPI_OK);
  CHECK(PAPI_start_counters(NULL, 1) == PAPI_EINVAL);
  CHECK(PAPI_start_counters(&code, 1) == PAPI_OK);
  CHECK(PAPI_start_counters(&code, 1) == PAPI_EISRUN);
  touch(1000);
  CHECK(PAPI_read_counters(&value, 0) == PAPI_EINVAL);
  CHECK(PAPI_read_counters(&value, 1) == PAPI_OK && NEAR(value, 1000));
  touch(2000);
  CHECK(PAPI_accum_counters(&value, 1) == PAPI_OK && NEAR(value, 3000));
  if (!fork()) _exit(PAPI_read_counters(&value, 1) != PAPI_ENOTRUN);
  CHECK(wait(&status) > 0 && status == 0);
  CHECK(PAPI_read_counters(&value, 1) == PAPI_OK);
  touch(1000);
  CHECK(PAPI_stop_counters(&value, 1) == PAPI_OK && NEAR(value, 1000));
  CHECK(PAPI_stop_counters(&value, 1) == PAPI_ENOTRUN);

  CHECK(PAPI_start_counters(&code, 1) == PAPI_OK);
  PAPI_shutdown();
  CHECK(PAPI_read_counters(&value, 1) == PAPI_ENOTRUN);
  CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
  CHECK(!PAPI_create_eventset(&set) && !PAPI_add_event(set, code) && !PAPI_start(set));
  CHECK(PAPI_start_counters(&code, 1) == PAPI_EISRUN);
}

/* A preset file makes the floating-point presets count page faults. */
static void *flops(void *unused) {
  float real, process, rate;
  long long count;
  CHECK(PAPI_rate_stop() == PAPI_ENOEVNT);
  CHECK(PAPI_flops_rate(PAPI_TOT_INS, &real, &process, &count, &rate) == PAPI_ENOEVNT);
  CHECK(PAPI_flops_rate(PAPI_FP_OPS, &real, &process, NULL, &rate) == PAPI_EINVAL);
  CHECK(PAPI_flops_rate(PAPI_FP_OPS, &real, &process, &count, &rate) == PAPI_OK && count == 0);
  for (int round = 0; round < 2; round++) {
    touch(1000);
    usleep(20000);
    CHECK(PAPI_flops_rate(PAPI_FP_OPS, &real, &process, &count, &rate) == PAPI_OK);
    CHECK(NEAR(count, 1000) && process > 0 && real > process + 0.019f);
    CHECK(NEAR(rate * 1e6 * process, 999));
  }
  CHECK(PAPI_flips_rate(PAPI_FP_INS, &real, &process, &count, &rate) == PAPI_OK && count == 0);
  touch(1000);
  CHECK(PAPI_flips_rate(PAPI_FP_INS, &real, &process, &count, &rate) == PAPI_OK);
  CHECK(NEAR(count, 2000) && PAPI_rate_stop() == PAPI_OK);

  CHECK(PAPI_flops(&real, &process, &count, &rate) == PAPI_OK && count == 0);
  for (int round = 1; round <= 2; round++) {
    touch(1000);
    CHECK(PAPI_flops(&real, &process, &count, &rate) == PAPI_OK && NEAR(count, round * 1000));
  }
  CHECK(PAPI_stop_counters(NULL, 0) == PAPI_OK);
  CHECK(PAPI_flips(&real, &process, &count, &rate) == PAPI_OK && count == 0);
  return unused;
}

/* On the emulator, an instruction takes a cycle. */
static void per_cycle(void) {
  float real, process, ratio;
  long long count, reference, core;
  CHECK(PAPI_ipc(&real, &process, &count, &ratio) == PAPI_OK);
  for (volatile int i = 0; i < 1000000; i++) continue;
  CHECK(PAPI_ipc(&real, &process, &count, &ratio) == PAPI_OK);
  CHECK(count > 3000000 && count < 10000000 && NEAR(ratio, 0.99));
  CHECK(PAPI_epc(0, &real, &process, &reference, &core, &count, &ratio) == PAPI_OK);
  for (volatile int i = 0; i < 1000000; i++) continue;
  CHECK(PAPI_epc(0, &real, &process, &reference, &core, &count, &ratio) == PAPI_OK);
  CHECK(core > 3000000 && NEAR(ratio, 0.99) && reference == LLONG_MIN);
  CHECK(PAPI_flops_rate(PAPI_FP_OPS, &real, &process, &count, &ratio) == PAPI_ENOEVNT);
  PAPI_perror("PAPI_FP_OPS");
}

int main(int count, char **words) {
  CHECK(count == 2);
  pthread_t thread;
  if (strcmp(words[1], "arrays") == 0) arrays();
  if (strcmp(words[1], "per-cycle") == 0) per_cycle();
  if (strcmp(words[1], "flops") == 0) {
    flops(NULL);
    CHECK(pthread_create(&thread, NULL, flops, NULL) == 0 && pthread_join(thread, NULL) == 0);
  }
  printf("%s passed\n", words[1]);
  return 0;
}
