/* What can be named in tare_open()'s list, and what each name really counts.
 *
 *   struct tare_catalog *catalog;
 *   struct tare_query query = {.size = sizeof query, .pattern = "branch"};
 *   int count = tare_catalog_list(&catalog, &query);
 *   for (int i = 0; i < count; i++) puts(tare_catalog_entry(catalog, i)->name);
 *   tare_catalog_close(catalog);
 *
 * Any thread may make these calls. Structs that the library gives out start with their size, as
 * later versions may add fields. Their strings are never NULL. */
#ifndef TARE_EVENTS_H
#define TARE_EVENTS_H

#include "tare.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A list of entries, which last until it is closed. */
struct tare_catalog;

/* Bits, so that a query can ask for several. A listing comes in this order. */
enum tare_kind {
  TARE_KIND_GENERIC = 1 << 0,    /* cycles, L1-dcache-loads: the kernel chooses the encoding */
  TARE_KIND_SOFTWARE = 1 << 1,   /* task-clock */
  TARE_KIND_SYSFS = 1 << 2,      /* power/energy-pkg/, cpu/event=0x3c/ */
  TARE_KIND_VENDOR = 1 << 3,     /* BR_INST_RETIRED.ALL_BRANCHES, from the vendor's list */
  TARE_KIND_LIBPFM = 1 << 4,     /* skx::INST_RETIRED:ANY_P; each unit mask is an entry */
  TARE_KIND_TRACEPOINT = 1 << 5, /* sched:sched_switch */
  TARE_KIND_PRESET = 1 << 6,     /* PAPI_TOT_INS */
  TARE_KIND_METRIC = 1 << 7,     /* ipc, or a formula written in the list */
  TARE_KIND_GROUP = 1 << 8,      /* a list of metrics; see tare_group_members() */
  TARE_KIND_RAW = 1 << 9         /* r00c0, mem:0x1000:w; never listed */
};

enum tare_availability {
  TARE_AVAILABLE = 0,   /* it opens here, or its PMU accepted a probe */
  TARE_DENIED = 1,      /* a setting, a permission or a sandbox forbids it */
  TARE_UNSUPPORTED = 2, /* this machine lacks the event or its PMU */
  TARE_ABSENT = 3,      /* a preset or metric with no right definition on this CPU */
  TARE_ELSEWHERE = 4,   /* it encodes for the query's `cpu`, and nothing was tried here */
  TARE_UNKNOWN_NAME = 5 /* from tare_catalog_describe() only */
};

/* Bits of tare_query.flags. */
enum tare_query_flag {
  /* Open each entry's events to see whether they count. A listing otherwise opens a fixed few for
   * each PMU. tare_catalog_describe() always opens them. */
  TARE_QUERY_PROBE_EACH = 1 << 0,
  /* Open nothing. Whatever encodes is TARE_ELSEWHERE. */
  TARE_QUERY_NO_PROBES = 1 << 1,
  /* Encode as TARE_WITH_KERNEL does. */
  TARE_QUERY_WITH_KERNEL = 1 << 2,
  /* List tracepoints without their operands, which take a file each to read. The first one's
   * availability stands for all. */
  TARE_QUERY_BARE_TRACEPOINTS = 1 << 3,
  /* Describe a glob such as sched:* by an entry for each tracepoint, where a set has one value for
   * their sum. The list may then give up to 8,192 entries. */
  TARE_QUERY_EXPAND_GLOBS = 1 << 4,
  /* Leave out the files that TARE_PRESETS names. */
  TARE_QUERY_NO_USER_PRESETS = 1 << 5
};

/* Zero it and set `size`; zero is the default of every other field. */
struct tare_query {
  size_t size;         /* sizeof(struct tare_query) */
  uint64_t flags;      /* enum tare_query_flag */
  uint64_t kinds;      /* enum tare_kind, or 0 for all */
  const char *pattern; /* part of a name or alias, or a glob for all of it, in any case */
  const char *cpu;     /* a name or alias from tare_cpu_model_at(), or NULL for this machine */
};

struct tare_entry {
  size_t size;
  const char *name;    /* tare_open() accepts it, unless it is a group */
  const char *aliases; /* other names for it, with commas between, or "" */
  const char *description;
  const char *unit;    /* of tare_detail.real */
  const char *pmu;     /* of the first operand, or "" */
  const char *formula; /* as its preset file has it; a group's members; else "" */
  const char *source;  /* the list or document that the definition comes from, or "" */
  const char *cause;   /* unless it is available: why, and the remedy */
  int32_t kind;        /* enum tare_kind */
  int32_t availability;
  int32_t error; /* the negative errno that tare_open() would record, or 0 */
  int32_t operand_count;
  int32_t is_fractional;  /* its value is not a whole number: use tare_detail.real */
  int32_t is_system_wide; /* it counts for whole CPUs or sockets, whatever the scope */
  int64_t is_formula;     /* it is worked out from counts, and is not simply one event's */
  int32_t is_additive;    /* the values of two intervals add up: not so for a ratio or a rate */
  const char *braces_modifiers; /* what follows its braces in the described list, as ":u", or "" */
  int64_t braces;               /* the same nonzero number for the entries in one pair of braces */
};

/* One kernel event. A name has several if it is a formula or spans PMUs, as on a hybrid CPU. */
struct tare_operand {
  size_t size;
  const char *name;      /* as the formula or the list has it */
  const char *canonical; /* a name that gives this encoding and no other, with the same `cpu` */
  const char *pmu;
  const char *modifiers;                   /* such as "u" or "ukpp" */
  uint64_t type, config, config1, config2; /* as in struct perf_event_attr */
  double scale;                            /* one count in the entry's unit, from sysfs; else 1 */
  const char *counters; /* those that the vendor's list allows, as "0-3" or "fixed1", or "" */
  const char *errata;   /* those that it marks the event with, as "HSD29,HSM30", or "" */
};

/* Lists the names that match. `query` may be NULL. Returns their number. */
TARE_API int tare_catalog_list(struct tare_catalog **catalog, const struct tare_query *query);

/* Gives an entry for each name in a list as tare_open() takes it, unknown names included. The
 * query's `kinds` and `pattern` do not apply. Returns their number. */
TARE_API int tare_catalog_describe(struct tare_catalog **catalog, const char *events,
                                   const struct tare_query *query);

/* NULL past the end. */
TARE_API const struct tare_entry *tare_catalog_entry(const struct tare_catalog *catalog, int index);
TARE_API const struct tare_operand *tare_catalog_operand(const struct tare_catalog *catalog,
                                                         int entry, int index);

/* NULL is allowed. */
TARE_API void tare_catalog_close(struct tare_catalog *catalog);

/* These two write a comma-separated list and return its length. As with snprintf(), a length of
 * `size` or more means that it was cut short. `cpu` is as in tare_query. */

/* The metrics of a group such as "cache", as a list for tare_open(). -ENOENT if there is none. */
TARE_API int tare_group_members(const char *group, const char *cpu, char *list, size_t size);

/* Up to three names that are close to a mistyped one, the closest first. */
TARE_API int tare_nearest_names(const char *name, const char *cpu, char *list, size_t size);

/* Metrics as formulas of counts that were taken earlier, perhaps on another machine. */
struct tare_metrics;

struct tare_metric {
  size_t size;
  const char *name;
  const char *unit;
  const char *formula;     /* of time, and of counts that add up, each in quotes */
  const char *missing;     /* the counts that it lacks, as a list for tare_open(); or "" */
  const int32_t *operands; /* the places of its counts among those given; none if any is missing */
  int32_t operand_count;
  int32_t uses_time;
  int32_t is_rate; /* counts over time, so the values of threads that run at once add up */
};

/* Finds how to compute metrics from the `count` events in `counted`, by any of their names.
 * `wanted` is a metric or "name = formula". NULL gives every ratio and rate whose events were all
 * counted. Of tare's own metrics with the same events, such as ipc and cpi, it gives the first. The
 * query's `cpu` is the one that counted, or "any" for the formulas that hold on every CPU. Nothing
 * is opened. Returns the number of metrics. */
TARE_API int tare_metrics_open(struct tare_metrics **metrics, const char *wanted,
                               const char *const *counted, size_t count,
                               const struct tare_query *query);

/* NULL past the end. It lasts until the metrics are closed. */
TARE_API const struct tare_metric *tare_metrics_entry(const struct tare_metrics *metrics,
                                                      int index);

/* `counts` has a value for each of `counted`, in that event's unit. Gives NaN if a count is missing
 * or NaN, or a divisor is 0. */
TARE_API double tare_metrics_evaluate(const struct tare_metrics *metrics, int index,
                                      const double *counts, double elapsed_ns);

/* NULL is allowed. */
TARE_API void tare_metrics_close(struct tare_metrics *metrics);

/* A CPU for which there are presets. */
struct tare_cpu_model {
  size_t size;
  const char *name;    /* for tare_query.cpu and TARE_CPU */
  const char *title;   /* "Intel Skylake-SP" */
  const char *aliases; /* with commas between, or "" */
};

/* Sets *model to one that lasts as long as the process. Returns 1, or 0 past the end. */
TARE_API int tare_cpu_model_at(int index, const struct tare_cpu_model **model);

/* "generic", "software", "sysfs", "vendor", "libpfm4", "tracepoint", "preset", "metric", "group" or
 * "raw". */
TARE_API const char *tare_kind_name(int kind);

/* "available", "denied", "not supported", "absent", "not tried" or "unknown". */
TARE_API const char *tare_availability_name(int availability);

#ifdef __cplusplus
}
#endif

#endif
