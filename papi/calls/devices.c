/* The device queries. Only CPUs are described; the two kinds of GPU are there, with no devices. */
#include <stdlib.h>

#include "events/hardware.h"
#include "files.h"
#include "library.h"

static const struct device_type {
  const char *name, *status;
} types[PAPI_DEV_TYPE_ID__MAX_NUM] = {
    {"CPU", "Device Initialized"},
    {"NVIDIA", "tare does not look for GPUs"},
    {"AMD/ATI", "tare does not look for GPUs"},
};

/* Successive calls go through the types in `modifier`. After the last they begin again. */
int PAPI_enum_dev_type(int modifier, void **handle) {
  static _Thread_local int next;
  int error = library_check();
  if (error) return error;
  if (!handle) return refuse_null();
  if (modifier == PAPI_DEV_TYPE_ENUM__FIRST) {
    next = 0;
    *handle = (void *)types;
    return PAPI_OK;
  }
  while (next < PAPI_DEV_TYPE_ID__MAX_NUM && !(modifier >> next & 1)) next++;
  if (next == PAPI_DEV_TYPE_ID__MAX_NUM) {
    next = 0;
    return PAPI_EINVAL;
  }
  *handle = (void *)&types[next++];
  return PAPI_OK;
}

/* Returns the type's id, or refuses. */
static int check_query(const void *handle, const void *value) {
  int error = library_check();
  if (error) return error;
  for (int id = 0; id < PAPI_DEV_TYPE_ID__MAX_NUM && value; id++)
    if (handle == &types[id]) return id;
  return refuse(PAPI_EINVAL, "pass a handle from PAPI_enum_dev_type(), and a place for the value.");
}

static int give_number(void *value, int number) {
  *(int *)value = number;
  return PAPI_OK;
}

static int give_text(void *value, const char *text) {
  *(const char **)value = text;
  return PAPI_OK;
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value) {
  int type = check_query(handle, value);
  if (type < 0) return type;
  const PAPI_hw_info_t *cpu = NULL;
  int error = type == PAPI_DEV_TYPE_ID__CPU ? hardware_info(&cpu) : PAPI_OK;
  if (error) return error;
  switch (attribute) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
      return give_number(value, type);
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
      return give_number(value, cpu ? cpu->vendor : PAPI_VENDOR_UNKNOWN);
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
      return give_text(value, cpu ? cpu->vendor_string : types[type].name);
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
      return give_number(value, cpu ? 1 : 0);
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
      return give_text(value, types[type].status);
    default:
      return refuse(PAPI_ENOSUPP, NULL);
  }
}

/* The cache attributes are four measures of these four caches. */
static int cache_attribute(const PAPI_mh_info_t *hierarchy, int offset) {
  static const struct {
    int level, type;
  } caches[] = {{0, PAPI_MH_TYPE_INST},
                {0, PAPI_MH_TYPE_DATA},
                {1, PAPI_MH_TYPE_UNIFIED},
                {2, PAPI_MH_TYPE_UNIFIED}};
  for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
    const PAPI_mh_cache_info_t *cache = &hierarchy->level[caches[offset % 4].level].cache[i];
    int measures[] = {cache->size, cache->line_size, cache->num_lines, cache->associativity};
    if (PAPI_MH_CACHE_TYPE(cache->type) == caches[offset % 4].type) return measures[offset / 4];
  }
  return 0;
}

static int give_node_memory(void *mib, int node) {
  char text[256], key[32];
  files_watch();
  file_text(text, sizeof text, NODE_FOLDER "/node%d/meminfo", node);
  snprintf(key, sizeof key, "Node %d MemTotal", node);
  const char *kib = text_field(text, key);
  int error = files_check();
  return error ? error : give_number(mib, kib ? (int)(strtoll(kib, NULL, 10) / 1024) : 0);
}

static int cpus_in_node(int node, int cpus) {
  int count = 0;
  for (int cpu = 0; cpu < cpus; cpu++) count += hardware_node_of(cpu) == node;
  return count;
}

/* `id` is a node or a CPU for the attributes that are about one. */
int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attribute, void *value) {
  int type = check_query(handle, value);
  if (type < 0) return type;
  if (type != PAPI_DEV_TYPE_ID__CPU) return refuse(PAPI_ENOSUPP, "tare does not look for GPUs.");
  const PAPI_hw_info_t *cpu;
  int error = hardware_info(&cpu);
  if (error) return error;
  if (id < 0 || (id >= cpu->totalcpus && id >= cpu->nnodes))
    return refuse(PAPI_EINVAL, "no such CPU or node.");
  if (attribute >= PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE &&
      attribute <= PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC)
    return give_number(value,
                       cache_attribute(&cpu->mem_hierarchy,
                                       (int)attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE));
  switch (attribute) {
    case PAPI_DEV_ATTR__CPU_CHAR_NAME:
      return give_text(value, cpu->model_string);
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
      return give_number(value, cpu->sockets);
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
      return give_number(value, cpu->nnodes);
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
      return give_number(value, cpu->cores);
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
      return give_number(value, cpu->totalcpus);
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
      return give_number(value, cpu->cpuid_family);
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
      return give_number(value, cpu->cpuid_model);
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
      return give_number(value, cpu->cpuid_stepping);
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
      return give_node_memory(value, id);
    case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
      return give_number(value, hardware_node_of(id));
    case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
      return give_number(value, cpus_in_node(id, cpu->totalcpus));
    default:
      return refuse(PAPI_ENOSUPP, "that attribute is not a CPU's.");
  }
}
