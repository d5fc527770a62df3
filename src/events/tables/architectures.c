#include "events/tables/architectures.h"

#include <stdio.h>

static const char *const intel_formats[][2] = {
    {"event", "config:0-7"},   {"umask", "config:8-15"},
    {"edge", "config:18"},     {"pc", "config:19"},
    {"any", "config:21"},      {"inv", "config:23"},
    {"cmask", "config:24-31"}, {"offcore_rsp", "config1:0-63"},
    {"ldlat", "config1:0-15"}, {"frontend", "config1:0-23"}};

static const char *const intel_aliases[] = {"topdown-retiring", "topdown-bad-spec",
                                            "topdown-fe-bound", "topdown-be-bound"};

/* The architecture's common events, from number 0. The kernel lists neither SW_INCR nor CHAIN. */
static const char *const arm_events[] = {"",
                                         "l1i_cache_refill",
                                         "l1i_tlb_refill",
                                         "l1d_cache_refill",
                                         "l1d_cache",
                                         "l1d_tlb_refill",
                                         "ld_retired",
                                         "st_retired",
                                         "inst_retired",
                                         "exc_taken",
                                         "exc_return",
                                         "cid_write_retired",
                                         "pc_write_retired",
                                         "br_immed_retired",
                                         "br_return_retired",
                                         "unaligned_ldst_retired",
                                         "br_mis_pred",
                                         "cpu_cycles",
                                         "br_pred",
                                         "mem_access",
                                         "l1i_cache",
                                         "l1d_cache_wb",
                                         "l2d_cache",
                                         "l2d_cache_refill",
                                         "l2d_cache_wb",
                                         "bus_access",
                                         "memory_error",
                                         "inst_spec",
                                         "ttbr_write_retired",
                                         "bus_cycles",
                                         "",
                                         "l1d_cache_allocate",
                                         "l2d_cache_allocate",
                                         "br_retired",
                                         "br_mis_pred_retired",
                                         "stall_frontend",
                                         "stall_backend",
                                         "l1d_tlb",
                                         "l1i_tlb",
                                         "l2i_cache",
                                         "l2i_cache_refill",
                                         "l3d_cache_allocate",
                                         "l3d_cache_refill",
                                         "l3d_cache",
                                         "l3d_cache_wb",
                                         "l2d_tlb_refill",
                                         "l2i_tlb_refill",
                                         "l2d_tlb",
                                         "l2i_tlb",
                                         "remote_access",
                                         "ll_cache",
                                         "ll_cache_miss",
                                         "dtlb_walk",
                                         "itlb_walk",
                                         "ll_cache_rd",
                                         "ll_cache_miss_rd",
                                         "remote_access_rd",
                                         "l1d_cache_lmiss_rd",
                                         "op_retired",
                                         "op_spec",
                                         "stall",
                                         "stall_slot_backend",
                                         "stall_slot_frontend",
                                         "stall_slot"};

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define READS(cache, result) \
  PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct {
  uint32_t type, config;
  uint16_t code;
} arm_generic_events[] = {{HARDWARE(CPU_CYCLES), 0x11},
                          {HARDWARE(INSTRUCTIONS), 0x08},
                          {HARDWARE(CACHE_REFERENCES), 0x04},
                          {HARDWARE(CACHE_MISSES), 0x03},
                          {HARDWARE(BRANCH_INSTRUCTIONS), 0x21},
                          {HARDWARE(BRANCH_INSTRUCTIONS), 0x0c},
                          {HARDWARE(BRANCH_MISSES), 0x10},
                          {HARDWARE(BUS_CYCLES), 0x1d},
                          {HARDWARE(STALLED_CYCLES_FRONTEND), 0x23},
                          {HARDWARE(STALLED_CYCLES_BACKEND), 0x24},
                          {READS(L1D, ACCESS), 0x04},
                          {READS(L1D, MISS), 0x03},
                          {READS(L1I, ACCESS), 0x14},
                          {READS(L1I, MISS), 0x01},
                          {READS(DTLB, ACCESS), 0x25},
                          {READS(DTLB, MISS), 0x05},
                          {READS(ITLB, ACCESS), 0x26},
                          {READS(ITLB, MISS), 0x02},
                          {READS(LL, ACCESS), 0x36},
                          {READS(LL, MISS), 0x37},
                          {READS(BPU, ACCESS), 0x12},
                          {READS(BPU, MISS), 0x10}};

const char *architecture_format(struct slice vendor, struct slice term, bool has_long_umask) {
  if (has_long_umask && slice_is(term, "umask")) return "config:8-15,40-47";
  if (has_long_umask && slice_is(term, "eq")) return "config:36";
  if (slice_is(vendor, "arm")) return slice_is(term, "event") ? "config:0-15" : NULL;
  if (slice_is(term, "event") && !slice_is(vendor, "GenuineIntel")) return "config:0-7,32-35";
  for (size_t i = 0; i < COUNT_OF(intel_formats); i++)
    if (slice_is(term, intel_formats[i][0])) return intel_formats[i][1];
  return NULL;
}

const char *architecture_alias(struct slice vendor, struct slice name, char terms[32]) {
  bool intel = !vendor.length || slice_is(vendor, "GenuineIntel");
  bool arm = !vendor.length || slice_is(vendor, "arm");
  if (intel && slice_is(name, "slots")) return "event=0,umask=4";
  for (size_t i = 0; intel && i < COUNT_OF(intel_aliases); i++)
    if (slice_spells(name, slice_of(intel_aliases[i]), "-_"))
      return snprintf(terms, 32, "event=0,umask=%zu", 0x80 + i), terms;
  for (size_t i = 0; arm && name.length && i < COUNT_OF(arm_events); i++)
    if (slice_is(name, arm_events[i])) return snprintf(terms, 32, "event=%zu", i), terms;
  return NULL;
}

const char *architecture_arm_alias(uint64_t config) {
  return config < COUNT_OF(arm_events) && *arm_events[config] ? arm_events[config] : NULL;
}

uint16_t architecture_arm_code(const struct perf_event_attr *generic, unsigned rank) {
  for (size_t i = 0; i < COUNT_OF(arm_generic_events); i++)
    if (arm_generic_events[i].type == generic->type &&
        arm_generic_events[i].config == generic->config && rank-- == 0)
      return arm_generic_events[i].code;
  return 0;
}

bool architecture_needs_pebs(uint64_t config) {
  enum {
    LOAD_LATENCY = 0x1cd,
    PRECISE_STORE = 0x2cd,
    ATOM_LOAD_LATENCY = 0x5d0,
    NEHALEM_LOAD_LATENCY = 0x100b
  };
  uint64_t code = config & 0xffff;
  return code == LOAD_LATENCY || code == PRECISE_STORE || code == ATOM_LOAD_LATENCY ||
         code == NEHALEM_LOAD_LATENCY;
}
