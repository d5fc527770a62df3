/* The part of libpfm4's binary interface that tare uses, so that it builds without the headers.
 * Each struct is the library's first version, which later ones accept by its size. */
#ifndef TARE_EVENTS_LIBPFM_ABI_H
#define TARE_EVENTS_LIBPFM_ABI_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum {
  LIBPFM_PMU_LIMIT = 2048, /* far above the numbers in use; it refuses those that it lacks */
  LIBPFM_CORE_PMU = 1,
  LIBPFM_UNCORE_PMU = 2,
  LIBPFM_FOR_NO_OS = 0,
  LIBPFM_FOR_PERF = 1,
  LIBPFM_UNIT_MASK = 1,
  LIBPFM_USER_MODE = 8,
  LIBPFM_NOT_SUPPORTED = -1,
  LIBPFM_NOT_INITIALIZED = -3,
  LIBPFM_NOT_FOUND = -4,
  LIBPFM_TOO_MANY = -11
};

struct libpfm_pmu {
  const char *name, *description;
  size_t size;
  int number, type, event_count, first_event, max_encoding, counters, fixed_counters;
  struct {
    unsigned is_present : 1, is_architectural : 1, other : 30;
  } flags;
};

struct libpfm_event {
  const char *name, *description, *equivalent;
  size_t size;
  uint64_t code;
  int pmu, data_type, index, attribute_count, reserved;
  unsigned flags;
};

struct libpfm_attribute {
  const char *name, *description, *equivalent;
  size_t size;
  uint64_t code;
  int type, index, control;
  unsigned flags;
  uint64_t default_value;
};

struct libpfm_encoding {
  struct perf_event_attr *attr;
  char **full_name;
  size_t size;
  int index, cpu, flags, padding;
};

struct libpfm_calls {
  int (*initialize)(void);
  void (*terminate)(void);
  const char *(*strerror)(int code);
  int (*get_pmu_info)(int number, struct libpfm_pmu *pmu);
  int (*find_event)(const char *name);
  int (*get_event_next)(int index);
  int (*get_event_info)(int index, int layer, struct libpfm_event *event);
  int (*get_event_attr_info)(int event, int index, int layer, struct libpfm_attribute *attribute);
  int (*get_os_event_encoding)(const char *name, int modes, int layer,
                               struct libpfm_encoding *encoding);
};

#endif
