/* Fails to compile if tare's copy of libpfm4's interface differs from the installed headers. */
#if __has_include(<perfmon/pfmlib.h>)
#include <perfmon/pfmlib.h>

#include "events/tables/libpfm_abi.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_PLACE(ours, member, theirs, field) \
  SAME(offsetof(struct ours, member), offsetof(theirs, field))

SAME(sizeof(struct libpfm_pmu), PFM_PMU_INFO_ABI0);
SAME_PLACE(libpfm_pmu, size, pfm_pmu_info_t, size);
SAME_PLACE(libpfm_pmu, type, pfm_pmu_info_t, type);
SAME_PLACE(libpfm_pmu, event_count, pfm_pmu_info_t, nevents);
SAME_PLACE(libpfm_pmu, first_event, pfm_pmu_info_t, first_event);
SAME(sizeof(struct libpfm_event), PFM_EVENT_INFO_ABI0);
SAME_PLACE(libpfm_event, size, pfm_event_info_t, size);
SAME_PLACE(libpfm_event, attribute_count, pfm_event_info_t, nattrs);
SAME(sizeof(struct libpfm_attribute), PFM_ATTR_INFO_ABI0);
SAME_PLACE(libpfm_attribute, size, pfm_event_attr_info_t, size);
SAME_PLACE(libpfm_attribute, type, pfm_event_attr_info_t, type);

SAME(LIBPFM_CORE_PMU, PFM_PMU_TYPE_CORE);
SAME(LIBPFM_UNCORE_PMU, PFM_PMU_TYPE_UNCORE);
SAME(LIBPFM_FOR_NO_OS, PFM_OS_NONE);
SAME(LIBPFM_FOR_PERF, PFM_OS_PERF_EVENT);
SAME(LIBPFM_UNIT_MASK, PFM_ATTR_UMASK);
SAME(LIBPFM_USER_MODE, PFM_PLM3);
SAME(LIBPFM_NOT_SUPPORTED, PFM_ERR_NOTSUPP);
SAME(LIBPFM_NOT_INITIALIZED, PFM_ERR_NOINIT);
SAME(LIBPFM_NOT_FOUND, PFM_ERR_NOTFOUND);
SAME(LIBPFM_TOO_MANY, PFM_ERR_TOOMANY);
_Static_assert((int)PFM_PMU_MAX <= (int)LIBPFM_PMU_LIMIT, "some PMUs would not be found");
#else
enum { LIBPFM_HAS_NO_HEADERS_HERE };
#endif
