/* Regions, rates and counter arrays. */
#include <tare/region.h>

#include "fortran/subroutines.h"

/* Not by C_STRING(), which would clear the whole buffer at each mark. */
static int mark(int (*call)(const char *), const char *name, text_length length) {
  char buffer[TARE_MAX_REGION_NAME + 2];
  return call(from_fortran(buffer, sizeof buffer, name, length));
}

SUBROUTINE(hl_region_begin, HL_REGION_BEGIN, const char *name, int *check, text_length length) {
  *check = mark(PAPI_hl_region_begin, name, length);
}

SUBROUTINE(hl_read, HL_READ, const char *name, int *check, text_length length) {
  *check = mark(PAPI_hl_read, name, length);
}

SUBROUTINE(hl_region_end, HL_REGION_END, const char *name, int *check, text_length length) {
  *check = mark(PAPI_hl_region_end, name, length);
}

SUBROUTINE(hl_stop, HL_STOP, int *check) {
  *check = PAPI_hl_stop();
}

SUBROUTINE(ipc, IPC, float *real_time, float *process_time, long long *count, float *rate,
           int *check) {
  *check = PAPI_ipc(real_time, process_time, count, rate);
}

SUBROUTINE(flips_rate, FLIPS_RATE, const int *code, float *real_time, float *process_time,
           long long *count, float *rate, int *check) {
  *check = PAPI_flips_rate(*code, real_time, process_time, count, rate);
}

SUBROUTINE(flops_rate, FLOPS_RATE, const int *code, float *real_time, float *process_time,
           long long *count, float *rate, int *check) {
  *check = PAPI_flops_rate(*code, real_time, process_time, count, rate);
}

SUBROUTINE(flips, FLIPS, float *real_time, float *process_time, long long *count, float *rate,
           int *check) {
  *check = PAPI_flips(real_time, process_time, count, rate);
}

SUBROUTINE(flops, FLOPS, float *real_time, float *process_time, long long *count, float *rate,
           int *check) {
  *check = PAPI_flops(real_time, process_time, count, rate);
}

SUBROUTINE(epc, EPC, const int *code, float *real_time, float *process_time,
           long long *reference_cycles, long long *core_cycles, long long *count, float *rate,
           int *check) {
  *check = PAPI_epc(*code, real_time, process_time, reference_cycles, core_cycles, count, rate);
}

SUBROUTINE(rate_stop, RATE_STOP, int *check) {
  *check = PAPI_rate_stop();
}

SUBROUTINE(num_counters, NUM_COUNTERS, int *count) {
  *count = PAPI_num_counters();
}

SUBROUTINE(start_counters, START_COUNTERS, int *codes, const int *count, int *check) {
  *check = PAPI_start_counters(codes, *count);
}

SUBROUTINE(read_counters, READ_COUNTERS, long long *values, const int *count, int *check) {
  *check = PAPI_read_counters(values, *count);
}

SUBROUTINE(accum_counters, ACCUM_COUNTERS, long long *values, const int *count, int *check) {
  *check = PAPI_accum_counters(values, *count);
}

SUBROUTINE(stop_counters, STOP_COUNTERS, long long *values, const int *count, int *check) {
  *check = PAPI_stop_counters(values, *count);
}
