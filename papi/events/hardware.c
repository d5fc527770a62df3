#include "events/hardware.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "files.h"
#include "library.h"
#include "once.h"

#define CACHE_FILE(name) CPU_FOLDER "/cpu0/cache/index%d/" name

static const struct tare_machine *surveyed;
static PAPI_hw_info_t hardware;

static int survey(void) {
  int error = tare_machine_open(&surveyed);
  if (error) return refuse_as_tare(error);
  for (int i = 0; i < surveyed->pmu_count && !error; i++)
    error = check_shortage(tare_machine_pmu(surveyed, i)->error);
  if (error) tare_machine_close(surveyed);
  return error;
}

int hardware_machine(const struct tare_machine **machine) {
  static struct once once;
  int error = once_run(&once, survey);
  *machine = error ? NULL : surveyed;
  return error;
}

/* The number of members in a file with a list such as "0-3,8", or 1 if there is none. */
static int count_listed(const char *path) {
  char text[4096];
  int count = 0;
  file_text(text, sizeof text, "%s", path);
  for (char *at = text; *at >= '0' && *at <= '9'; at += *at == ',') {
    long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
    count += (int)(last - first + 1);
  }
  return count > 0 ? count : 1;
}

int hardware_node_of(int cpu) {
  char path[128];
  for (int node = 0, nodes = count_listed(NODE_FOLDER "/possible"); node < nodes; node++) {
    snprintf(path, sizeof path, NODE_FOLDER "/node%d/cpu%d", node, cpu);
    if (access(path, F_OK) == 0) return node;
  }
  return 0;
}

static int at_least_one(int count) {
  return count > 1 ? count : 1;
}

static void describe_topology(PAPI_hw_info_t *info) {
  int in_socket = count_listed(CPU_FOLDER "/cpu0/topology/core_siblings_list");
  int online = count_listed(CPU_FOLDER "/online");
  info->totalcpus = online > 1 ? online : at_least_one((int)sysconf(_SC_NPROCESSORS_ONLN));
  info->threads = count_listed(CPU_FOLDER "/cpu0/topology/thread_siblings_list");
  info->cores = at_least_one(in_socket / info->threads);
  info->sockets = at_least_one(info->totalcpus / in_socket);
  info->nnodes = count_listed(NODE_FOLDER "/online");
  info->ncpu = at_least_one(info->totalcpus / info->nnodes);
}

static int cache_number(const char *format, int index) {
  long long number = file_number(format, index);
  return number > 0 ? (int)number : 0;
}

static void describe_caches(PAPI_mh_info_t *hierarchy) {
  int used[PAPI_MAX_MEM_HIERARCHY_LEVELS] = {0}, level;
  for (int index = 0; (level = cache_number(CACHE_FILE("level"), index)); index++) {
    if (level > PAPI_MAX_MEM_HIERARCHY_LEVELS || used[level - 1] == PAPI_MH_MAX_LEVELS) continue;
    char type[16];
    file_text(type, sizeof type, CACHE_FILE("type"), index);
    PAPI_mh_cache_info_t *cache = &hierarchy->level[level - 1].cache[used[level - 1]++];
    cache->type = (strcmp(type, "Data") != 0 ? PAPI_MH_TYPE_INST : 0) |
                  (strcmp(type, "Instruction") != 0 ? PAPI_MH_TYPE_DATA : 0);
    long long bytes = 1024LL * cache_number(CACHE_FILE("size"), index);
    cache->size = bytes < INT_MAX ? (int)bytes : INT_MAX;
    cache->line_size = cache_number(CACHE_FILE("coherency_line_size"), index);
    cache->num_lines = cache->line_size ? cache->size / cache->line_size : 0;
    cache->associativity = cache_number(CACHE_FILE("ways_of_associativity"), index);
    if (level > hierarchy->levels) hierarchy->levels = level;
  }
}

static int field_number(const char *text, const char *key) {
  const char *value = text_field(text, key);
  return value ? (int)strtol(value, NULL, 0) : 0;
}

static void describe_processor(PAPI_hw_info_t *info, const struct tare_machine *machine) {
  char cpuinfo[2048]; /* the first processor's lines */
  file_text(cpuinfo, sizeof cpuinfo, "/proc/cpuinfo");
  COPY_TEXT(info->vendor_string, machine->cpu_vendor);
  COPY_TEXT(info->model_string, *machine->cpu_name ? machine->cpu_name : machine->cpu_id);
  info->model = info->cpuid_model = machine->model;
  if (strcmp(machine->cpu_vendor, "arm") == 0) {
    /* From version 7 on, the vendor of an Arm core is its implementer. */
    info->vendor = PAPI_VERSION_MAJOR(library_version) >= 7 ? machine->family : PAPI_VENDOR_ARM;
    info->cpuid_family = field_number(cpuinfo, "CPU architecture");
    info->cpuid_stepping = field_number(cpuinfo, "CPU variant");
    info->revision = (float)field_number(cpuinfo, "CPU revision");
  } else {
    if (strcmp(machine->cpu_vendor, "GenuineIntel") == 0) info->vendor = PAPI_VENDOR_INTEL;
    if (strcmp(machine->cpu_vendor, "AuthenticAMD") == 0) info->vendor = PAPI_VENDOR_AMD;
    info->cpuid_family = machine->family;
    info->cpuid_stepping = field_number(cpuinfo, "stepping");
    info->revision = (float)info->cpuid_stepping;
  }
  info->virtualized = *machine->hypervisor != '\0';
  COPY_TEXT(info->virtual_vendor_string, machine->hypervisor);
}

static int mhz_in(const char *file) {
  long long khz = file_number(CPU_FOLDER "/cpu0/cpufreq/%s", file);
  return khz >= 1000 ? (int)(khz / 1000) : cycles_mhz();
}

static int describe_hardware(void) {
  const struct tare_machine *machine;
  int error = hardware_machine(&machine);
  if (error) return error;
  hardware = (PAPI_hw_info_t){0};
  files_watch();
  describe_processor(&hardware, machine);
  describe_topology(&hardware);
  describe_caches(&hardware.mem_hierarchy);
  hardware.clock_mhz = hardware.cpu_max_mhz = mhz_in("cpuinfo_max_freq");
  hardware.cpu_min_mhz = mhz_in("cpuinfo_min_freq");
  hardware.mhz = (float)hardware.cpu_max_mhz;
  return files_check();
}

int hardware_info(const PAPI_hw_info_t **info) {
  static struct once once;
  int error = once_run(&once, describe_hardware);
  *info = error ? NULL : &hardware;
  return error;
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void) {
  const PAPI_hw_info_t *info = NULL;
  if (!library_check()) hardware_info(&info);
  return info;
}
