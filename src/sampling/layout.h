/* Which fields a sample has. Each field costs time and some end batching, so only the needed ones
 * are asked for. */
#ifndef TARE_SAMPLING_LAYOUT_H
#define TARE_SAMPLING_LAYOUT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "kernel/arch.h"

/* As <asm/perf_regs.h> numbers them. */
#if defined(ARCH_X86_64)
#define GENERAL_REGISTERS UINT64_C(0xff03ff) /* PEBS records no segment registers */
#define SP_REGISTER (UINT64_C(1) << 7)
#define IP_REGISTER (UINT64_C(1) << 8)
#define TAG_REGISTER (UINT64_C(1) << 23)
#elif defined(ARCH_ARM64)
#define GENERAL_REGISTERS ((UINT64_C(1) << 33) - 1)
#define SP_REGISTER (UINT64_C(1) << 31)
#define IP_REGISTER (UINT64_C(1) << 32)
#define TAG_REGISTER (UINT64_C(1) << 28)
#else
#define GENERAL_REGISTERS UINT64_C(0)
#define SP_REGISTER UINT64_C(0)
#define IP_REGISTER UINT64_C(0)
#define TAG_REGISTER UINT64_C(0)
#endif

/* What every record of a sampler ends with, if it is no sample, and what every sample has. */
#define BASIC_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* Sets the fields for enum tare_sample_flag, given the attr's precision and modes. */
void layout_apply(struct perf_event_attr *attr, uint64_t flags, bool batched);

/* Adds what an unwinder needs to a layout that has call chains, unless `bytes` is 0. */
void layout_add_stack(struct perf_event_attr *attr, uint64_t bytes);

/* Stamps records with CLOCK_MONOTONIC_RAW, or else with the scheduler's clock. */
void layout_set_clock(struct perf_event_attr *attr, bool monotonic);

#endif
