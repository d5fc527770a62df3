#include "regions/process_identity.h"

#include <string.h>
#include <tare/region_file.h>
#include <time.h>
#include <unistd.h>

#include "events/tables/preset_chain.h"
#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "regions/ancestors.h"
#include "regions/launcher.h"

static int64_t clock_ns(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t wall_clock_ns(void) {
  return clock_ns(CLOCK_REALTIME);
}

static void find_command(char *command, size_t size) {
  ssize_t length = sys_read_file("/proc/self/cmdline", command, size);
  for (ssize_t i = 0; i < length - 1; i++)
    if (!command[i]) command[i] = ' ';
}

static void find_boot(char *boot, size_t size) {
  if (sys_read_file("/proc/sys/kernel/random/boot_id", boot, size) <= 0) *boot = '\0';
  boot[strcspn(boot, "\n")] = '\0';
}

/* Forks inherit these. */
static pid_t loader_pid;
static int64_t loaded_ns;
static uint64_t family;

/* At load time, so that the workers of a parent that marks nothing are still one run. /proc is left
 * for the first mark, which most programs never make. */
__attribute__((constructor)) static void note_loader(void) {
  if (loader_pid) return;
  loader_pid = getpid();
  loaded_ns = clock_ns(CLOCK_BOOTTIME);
}

/* If it has ended or is hidden, the time of loading stands for its birth. */
static struct ancestor find_loader(void) {
  struct ancestor loader;
  if (ancestor_read(loader_pid == getpid() ? 0 : loader_pid, &loader) &&
      loader.birth <= (uint64_t)(loaded_ns / (1000000000 / sysconf(_SC_CLK_TCK))))
    return loader;
  return (struct ancestor){.pid = loader_pid, .birth = (uint64_t)loaded_ns};
}

/* Python's multiprocessing starts a new interpreter where it does not fork. */
static bool starts_a_worker(const char *word, void *unused) {
  (void)unused;
  return strstr(word, "from multiprocessing.") != NULL;
}

static bool is_worker_of(const struct ancestor *child, const struct ancestor *parent) {
  return ancestors_share_program(child, parent) &&
         (child->is_fork || ancestor_search(child, "cmdline", '\0', starts_a_worker, NULL) > 0);
}

/* A file that got its name by a link, as on NFS, stays mapped under that of its draft. */
static bool is_region_file(const char *mapping, void *unused) {
  (void)unused;
  return strstr(mapping, TARE_REGION_FILE_SUFFIX "\n") ||
         strstr(mapping, TARE_REGION_FILE_SUFFIX ".new (deleted)\n");
}

/* The outermost ancestor that marks regions, or whose workers do. A shell does neither, so the
 * programs that it starts stay apart. */
static struct ancestor head_of_family(struct ancestor loader) {
  struct ancestor head = loader;
  for (struct ancestor above = loader; ancestor_climb(&above);)
    if ((above.pid == head.parent && is_worker_of(&head, &above)) ||
        ancestor_search(&above, "maps", '\n', is_region_file, NULL) > 0)
      head = above;
  return head;
}

void identify_process(struct file_header *header) {
  note_loader(); /* another constructor may mark before ours has run */
  *header = (struct file_header){.version = FILE_VERSION,
                                 .size = sizeof *header,
                                 .scaled_ns = ticks_rate().scaled_ns,
                                 .started_ns = wall_clock_ns(),
                                 .since_boot_ns = clock_ns(CLOCK_BOOTTIME),
                                 .pid = getpid()};
  memcpy(header->magic, FILE_MAGIC, sizeof header->magic);
  gethostname(header->host, sizeof header->host - 1);
  find_boot(header->boot, sizeof header->boot);
  find_command(header->command, sizeof header->command);
  _Static_assert(sizeof header->cpu == CPU_TEXT_SIZE, "a file's fields keep their size");
  presets_identify_cpu(header->cpu);
  launcher_identify(header);
  if (!family) {
    struct ancestor head = find_loader();
    if (!*header->run || header->run_may_repeat) head = head_of_family(head);
    family = ancestor_id(&head, header->boot);
  }
  header->family = family;
}
