/* Regions, rates and counter arrays. */
#include <tare/region.h>

#include "fortran/twins.h"

/* Not by C_STRING(), which would clear the whole buffer at each mark. */
static int mark(int (*call)(const char *), const char *name, text_length length) {
  char buffer[TARE_MAX_REGION_NAME + 2];
  return call(from_fortran(buffer, sizeof buffer, name, length));
}

TWIN(hl_region_begin, HL_REGION_BEGIN, const char *name, int *check, text_length length) {
  *check = mark(PAPI_hl_region_begin, name, length);
}

TWIN(hl_read, HL_READ, const char *name, int *check, text_length length) {
  *check = mark(PAPI_hl_read, name, length);
}

TWIN(hl_region_end, HL_REGION_END, const char *name, int *check, text_length length) {
  *check = mark(PAPI_hl_region_end, name, length);
}

TWIN(hl_stop, HL_STOP, int *check) {
  *check = PAPI_hl_stop();
}

TWIN(ipc, IPC, float *real_time, float *process_time, long long *count, float *rate, int *check) {
  *check = PAPI_ipc(real_time, process_time, count, rate);
}

TWIN(flips_rate, FLIPS_RATE, const int *code, float *real_time, float *process_time,
     long long *count, float *rate, int *check) {
  *check = PAPI_flips_rate(*code, real_time, process_time, count, rate);
}

TWIN(flops_rate, FLOPS_RATE, const int *code, float *real_time, float *process_time,
     long long *count, float *rate, int *check) {
  *check = PAPI_flops_rate(*code, real_time, process_time, count, rate);
}

TWIN(flips, FLIPS, float *real_time, float *process_time, long long *count, float *rate,
     int *check) {
  *check = PAPI_flips(real_time, process_time, count, rate);
}

TWIN(flops, FLOPS, float *real_time, float *process_time, long long *count, float *rate,
     int *check) {
  *check = PAPI_flops(real_time, process_time, count, rate);
}

TWIN(epc, EPC, const int *code, float *real_time, float *process_time, long long *reference_cycles,
     long long *core_cycles, long long *count, float *rate, int *check) {
  *check = PAPI_epc(*code, real_time, process_time, reference_cycles, core_cycles, count, rate);
}

TWIN(rate_stop, RATE_STOP, int *check) {
  *check = PAPI_rate_stop();
}

TWIN(num_counters, NUM_COUNTERS, int *count) {
  *count = PAPI_num_counters();
}

TWIN(start_counters, START_COUNTERS, int *codes, const int *count, int *check) {
  *check = PAPI_start_counters(codes, *count);
}

TWIN(read_counters, READ_COUNTERS, long long *values, const int *count, int *check) {
  *check = PAPI_read_counters(values, *count);
}

TWIN(accum_counters, ACCUM_COUNTERS, long long *values, const int *count, int *check) {
  *check = PAPI_accum_counters(values, *count);
}

TWIN(stop_counters, STOP_COUNTERS, long long *values, const int *count, int *check) {
  *check = PAPI_stop_counters(values, *count);
}
