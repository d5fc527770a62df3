#include "events/pmu.h"

const struct pmu pmu_software = {.name = "software", .kind = PMU_SOFTWARE};
const struct pmu pmu_core = {.name = "cpu", .kind = PMU_CORE};
