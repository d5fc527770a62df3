/* Rates. The first call starts the counters and gives zeros, and so does a call for another rate.
 */
#include <math.h>

#include "calls/lifetime.h"
#include "errors.h"
#include "sets/implicit.h"
#include "sets/threads.h"

struct lap {
  long long counts[3];
  float real_seconds, process_seconds;
  float per_microsecond; /* of the first event, in process time */
  bool is_first;
};

static float seconds(long long ns) {
  return (float)((double)ns * 1e-9);
}

static int start(enum purpose purpose, const int *codes, int count) {
  const struct implicit_set *set = implicit_running();
  if ((set && set->purpose == FOR_ARRAYS) || thread_runs_any(&self))
    return refuse(PAPI_EINVAL,
                  "another call has started this thread's counters. Stop those first.");
  int error = library_start();
  return error ? error : implicit_start(purpose, codes, count);
}

static struct implicit_set *running_for(enum purpose purpose, int code) {
  struct implicit_set *set = implicit_running();
  return set && set->purpose == purpose && set->code == code ? set : NULL;
}

static int take_lap(enum purpose purpose, const int *codes, int count, struct lap *lap) {
  struct implicit_set *set = running_for(purpose, codes[0]);
  *lap = (struct lap){.is_first = !set};
  if (!set) return start(purpose, codes, count);
  int error = implicit_drain(set, lap->counts);
  struct instant now = instant_now(), from = purpose == FOR_TOTAL_RATE ? set->first : set->latest;
  long long process_ns = now.process_ns - set->latest.process_ns;
  set->latest = now;
  if (error && purpose == FOR_TOTAL_RATE) implicit_stop(); /* its totals would be wrong from here */
  if (error) return error;
  lap->real_seconds = seconds(now.real_ns - from.real_ns);
  lap->process_seconds = seconds(now.process_ns - from.process_ns);
  lap->per_microsecond =
      process_ns > 0 ? (float)((double)lap->counts[0] * 1e3 / (double)process_ns) : NAN;
  if (purpose == FOR_TOTAL_RATE) lap->counts[0] = set->total += lap->counts[0];
  return PAPI_OK;
}

static float per_cycle(const struct lap *lap, long long cycles) {
  if (lap->is_first) return 0;
  return cycles > 0 ? (float)((double)lap->counts[0] / (double)cycles) : NAN;
}

static int rate(enum purpose purpose, int code, float *real_time, float *process_time,
                long long *count, float *millions_a_second) {
  if (!real_time || !process_time || !count || !millions_a_second) return refuse_null();
  struct lap lap;
  int error = take_lap(purpose, &code, 1, &lap);
  if (error) return error;
  *real_time = lap.real_seconds;
  *process_time = lap.process_seconds;
  *count = lap.counts[0];
  *millions_a_second = lap.per_microsecond;
  return PAPI_OK;
}

int PAPI_flips_rate(int code, float *real_time, float *process_time, long long *instructions,
                    float *mflips) {
  if (code != PAPI_FP_INS && code != PAPI_VEC_SP && code != PAPI_VEC_DP)
    return refuse(PAPI_ENOEVNT, "use PAPI_FP_INS, PAPI_VEC_SP or PAPI_VEC_DP.");
  return rate(FOR_RATE, code, real_time, process_time, instructions, mflips);
}

int PAPI_flops_rate(int code, float *real_time, float *process_time, long long *operations,
                    float *mflops) {
  if (code != PAPI_FP_OPS && code != PAPI_SP_OPS && code != PAPI_DP_OPS)
    return refuse(PAPI_ENOEVNT, "use PAPI_FP_OPS, PAPI_SP_OPS or PAPI_DP_OPS.");
  return rate(FOR_RATE, code, real_time, process_time, operations, mflops);
}

int PAPI_flips(float *real_time, float *process_time, long long *instructions, float *mflips) {
  return rate(FOR_TOTAL_RATE, PAPI_FP_INS, real_time, process_time, instructions, mflips);
}

int PAPI_flops(float *real_time, float *process_time, long long *operations, float *mflops) {
  return rate(FOR_TOTAL_RATE, PAPI_FP_OPS, real_time, process_time, operations, mflops);
}

int PAPI_ipc(float *real_time, float *process_time, long long *instructions, float *ipc) {
  if (!real_time || !process_time || !instructions || !ipc) return refuse_null();
  struct lap lap;
  int error = take_lap(FOR_IPC, (const int[]){PAPI_TOT_INS, PAPI_TOT_CYC}, 2, &lap);
  if (error) return error;
  *real_time = lap.real_seconds;
  *process_time = lap.process_seconds;
  *instructions = lap.counts[0];
  *ipc = per_cycle(&lap, lap.counts[1]);
  return PAPI_OK;
}

/* Many CPUs lack reference cycles, and the program has made no mistake then. */
static bool has_reference_cycles(void) {
  struct tare_set *set;
  bool opens = tare_open(&set, "PAPI_REF_CYC", NULL) == 0;
  tare_close(set);
  return opens;
}

int PAPI_epc(int code, float *real_time, float *process_time, long long *reference_cycles,
             long long *core_cycles, long long *events, float *epc) {
  if (!real_time || !process_time || !reference_cycles || !core_cycles || !events || !epc)
    return refuse_null();
  if (!code) code = PAPI_TOT_INS;
  int codes[3] = {code}, count = 1, core = 0, reference = 0;
  if (code != PAPI_TOT_CYC) codes[core = count++] = PAPI_TOT_CYC;
  if (code != PAPI_REF_CYC) {
    const struct implicit_set *set = running_for(FOR_EPC, code);
    codes[reference = count] = PAPI_REF_CYC;
    count = set ? set->count : count + has_reference_cycles();
  }
  struct lap lap;
  int error = take_lap(FOR_EPC, codes, count, &lap);
  if (error) return error;
  *real_time = lap.real_seconds;
  *process_time = lap.process_seconds;
  *reference_cycles = reference < count ? lap.counts[reference] : TARE_MISSING;
  *core_cycles = lap.counts[core];
  *events = lap.counts[0];
  *epc = per_cycle(&lap, lap.counts[core]);
  return PAPI_OK;
}

int PAPI_rate_stop(void) {
  const struct implicit_set *set = implicit_running();
  if (!set || set->purpose == FOR_ARRAYS)
    return refuse(PAPI_ENOEVNT, "no rate call has started this thread's counters.");
  implicit_stop();
  return PAPI_OK;
}
