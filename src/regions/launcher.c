#include "regions/launcher.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tare/recording.h>

#include "regions/ancestors.h"
#include "support/text.h"

/* Where it cannot be seen which of several is the innermost, the first wins. */
enum launcher { OPEN_MPI, FLUX, PALS, ALPS, PMI, PMIX, SLURM, LAUNCHERS };

static const struct {
  const char *rank, *size, *job, *prefix;
} variables[LAUNCHERS] = {
    [OPEN_MPI] = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "mpi"},
    [FLUX] = {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", "flux"},
    [PALS] = {"PALS_RANKID", NULL, "PALS_APID", "pals"},
    [ALPS] = {"ALPS_APP_PE", NULL, "ALPS_APP_ID", "alps"},
    [PMI] = {"PMI_RANK", "PMI_SIZE", "I_MPI_HYDRA_UUID", "mpi"},
    [PMIX] = {"PMIX_RANK", NULL, "PMIX_NAMESPACE", "mpi"},
    [SLURM] = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", "slurm"}};

static const char *variable(const char *name) {
  const char *value = name ? secure_getenv(name) : NULL;
  return value && !text_is_word(value, "") ? value : NULL;
}

/* -1 if there is none. */
static int32_t number(const char *name) {
  const char *text = variable(name);
  if (!text) return -1;
  char *end;
  long long value = strtoll(text, &end, 10);
  return text_is_word(end, "") && value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

/* A batch script and an interactive shell have a rank too, but srun started no others. Their steps
 * have no number, or one just below 2^32. */
static bool is_slurm_shell(void) {
  return variable("SLURM_JOB_ID") && (number("SLURM_STEP_ID") < 0 || variable("SLURM_PTY_PORT"));
}

/* A bit for each launcher that has left a rank, less those that another sets for MPI's sake. */
static unsigned launchers_with_a_rank(void) {
  unsigned found = 0;
  for (unsigned i = 0; i < LAUNCHERS; i++)
    if (number(variables[i].rank) >= 0) found |= 1U << i;
  const char *space = variable("PMIX_NAMESPACE");
  bool in_slurm = found & 1U << SLURM;
  if (found & (1U << OPEN_MPI | 1U << FLUX | 1U << PALS) ||
      (in_slurm && space && strncmp(space, "slurm.", 6) == 0))
    found &= ~(1U << PMIX);
  if (in_slurm && variable("PMI_JOBID") && !variable("MPI_LOCALNRANKS")) found &= ~(1U << PMI);
  return found;
}

static bool is_own_setting(const char *entry, const char *name) {
  size_t length = strlen(name);
  if (strncmp(entry, name, length) != 0 || entry[length] != '=') return false;
  const char *own = variable(name);
  return own && strcmp(entry + length + 1, own) == 0;
}

/* The launchers for which another process has the same rank, and the same job, as this one. */
struct matching_launchers {
  unsigned ranks, jobs;
};

static bool note_match(const char *entry, void *context) {
  struct matching_launchers *matching = context;
  for (unsigned i = 0; i < LAUNCHERS; i++) {
    if (is_own_setting(entry, variables[i].rank)) matching->ranks |= 1U << i;
    if (!variable(variables[i].job) || is_own_setting(entry, variables[i].job))
      matching->jobs |= 1U << i;
  }
  return false;
}

/* Launchers nest, and each leaves its variables to the next. The innermost is the nearest ancestor
 * that lacks some of ours. Narrows `launchers` to those, or returns false if it cannot be seen. */
static bool find_starter(unsigned *launchers, struct ancestor *starter) {
  if (!ancestor_read(0, starter)) return false;
  while (ancestor_climb(starter)) {
    if (*launchers & 1U << SLURM && strcmp(starter->name, "slurmstepd") == 0) {
      *launchers = 1U << SLURM;
      return true;
    }
    if (starter->is_fork && starter->parent > 1) continue; /* /proc has its parent's variables */
    struct matching_launchers same = {0};
    if (ancestor_search(starter, "environ", '\0', note_match, &same) < 0) return false;
    unsigned lacking = *launchers & ~(same.ranks & same.jobs);
    if (!lacking) continue;
    *launchers = lacking;
    return true;
  }
  return false;
}

static int32_t job_size(enum launcher launcher, int32_t rank) {
  int32_t size = number(variables[launcher].size);
  if (launcher == SLURM && size < 0) size = number("SLURM_NTASKS");
  if ((launcher == PALS || launcher == ALPS) && number("PMI_RANK") == rank)
    size = number("PMI_SIZE");
  return size > rank ? size : 0;
}

struct control_port {
  bool is_next;
  struct file_header *header;
};

static bool name_after_port(const char *word, void *context) {
  struct control_port *port = context;
  if (port->is_next) {
    TEXT_JOIN(port->header->run, "mpich-", word);
    return true;
  }
  port->is_next = strcmp(word, "--control-port") == 0;
  return false;
}

/* MPICH's Hydra gives a job no name. Its proxy stands for it on one host, and on several the
 * address at which the proxies reach mpiexec, which a later job may get again. */
static void name_hydras_job(const struct ancestor *proxy, struct file_header *header) {
  if (number("MPI_LOCALNRANKS") == header->job_size)
    snprintf(header->run, sizeof header->run, "mpich-%016" PRIx64,
             ancestor_id(proxy, header->boot));
  else
    header->run_may_repeat = ancestor_search(proxy, "cmdline", '\0', name_after_port,
                                             &(struct control_port){false, header}) > 0;
}

static void name_job(enum launcher launcher, const char *job, struct file_header *header) {
  /* Open MPI 4 derives its job id from a pid, so that one comes round again; its key does not. */
  const char *key = variable("OMPI_MCA_orte_precondition_transports");
  const char *allocation = variable("SLURM_JOB_ID");
  if (launcher == SLURM)
    snprintf(header->run, sizeof header->run, "slurm-%s.%s", allocation ? allocation : "", job);
  else if (launcher == OPEN_MPI && key)
    snprintf(header->run, sizeof header->run, "mpi-%s-%.6s", job, key);
  else
    TEXT_JOIN(header->run, variables[launcher].prefix, "-", job);
  header->run_may_repeat = launcher == SLURM; /* a step's task is often a script */
}

/* Returns the process that started the rank, if only that tells its job from others, or else 0. */
static uint64_t identify_rank(unsigned launchers, struct file_header *header) {
  bool is_plain =
      !(launchers & (launchers - 1)) && variable(variables[__builtin_ctz(launchers)].job);
  struct ancestor starter;
  bool has_starter = !is_plain && find_starter(&launchers, &starter);
  enum launcher launcher = (enum launcher)__builtin_ctz(launchers);
  header->rank = number(variables[launcher].rank);
  if (launcher == SLURM && is_slurm_shell()) return 0;
  header->job_size = job_size(launcher, header->rank);
  const char *job = variable(variables[launcher].job);
  if (job)
    name_job(launcher, job, header);
  else if (has_starter && launcher == PMI && variable("MPI_LOCALNRANKS"))
    name_hydras_job(&starter, header);
  else if (has_starter)
    return ancestor_id(&starter, header->boot);
  return 0;
}

void launcher_identify(struct file_header *header) {
  unsigned launchers = launchers_with_a_rank();
  header->rank = -1;
  uint64_t starter = launchers ? identify_rank(launchers, header) : 0;
  const char *given = variable("TARE_RUN");
  if (*header->run) header->launch = id_of_text(header->run);
  if (given) {
    TEXT_JOIN(header->run, given);
    header->run_may_repeat = false;
  } else if (starter) {
    header->launch = starter;
  }
}

int tare_launcher_rank(int *ranks) {
  struct file_header header = {0};
  launcher_identify(&header);
  if (ranks) *ranks = header.job_size;
  return header.rank;
}
