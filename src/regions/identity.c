#include "regions/identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "support/text.h"

int64_t wall_clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static const char *variable(const char *name) {
  const char *value = secure_getenv(name);
  return value && !text_is_word(value, "") ? value : NULL;
}

/* MPI's come before Slurm's, which under mpirun number the launcher's helpers instead. */
static int32_t find_rank(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                      "ALPS_APP_PE",          "PMI_RANK",
                                      "PALS_RANKID",          "SLURM_PROCID"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *text = variable(names[i]);
    if (!text) continue;
    char *end;
    long long rank = strtoll(text, &end, 10);
    if (text_is_word(end, "") && rank >= 0 && rank <= INT32_MAX) return (int32_t)rank;
  }
  return -1;
}

static void find_run(char *run, size_t size) {
  const char *given = variable("TARE_RUN"), *job = variable("SLURM_JOB_ID");
  const char *step = variable("SLURM_STEP_ID"), *launch = variable("PMIX_NAMESPACE");
  /* Open MPI 4 derives its job id from a pid, so that one comes round again; its key does not. */
  const char *key = variable("OMPI_MCA_orte_precondition_transports");
  if (given)
    snprintf(run, size, "%s", given);
  else if (launch)
    snprintf(run, size, "mpi-%s%s%.6s", launch, key ? "-" : "", key ? key : "");
  else if (job && step)
    snprintf(run, size, "slurm-%s.%s", job, step);
}

static void find_command(char *command, size_t size) {
  ssize_t length = sys_read_file("/proc/self/cmdline", command, size);
  for (ssize_t i = 0; i < length - 1; i++)
    if (!command[i]) command[i] = ' ';
}

static uint64_t family;

/* At load time, so that the workers of a parent that marks nothing are still one run. */
__attribute__((constructor)) static void found_family(void) {
  if (!family) family = (uint64_t)wall_clock_ns() ^ (uint64_t)getpid() << 40;
}

void identify_process(struct file_header *header) {
  found_family(); /* another constructor may mark before ours has run */
  *header = (struct file_header){.version = FILE_VERSION,
                                 .size = sizeof *header,
                                 .scaled_ns = ticks_rate().scaled_ns,
                                 .started_ns = wall_clock_ns(),
                                 .pid = getpid(),
                                 .rank = find_rank()};
  memcpy(header->magic, FILE_MAGIC, sizeof header->magic);
  header->family = family;
  gethostname(header->host, sizeof header->host - 1);
  find_run(header->run, sizeof header->run);
  find_command(header->command, sizeof header->command);
}
