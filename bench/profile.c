/* Times `tare report` over a million samples, beside `perf report --stdio` on their export.
 * The samples are made up, and are spread over the code of real files: tare, libtare and libc. */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tare/recording.h>
#include <time.h>

#include "bench.h"

enum { SAMPLES = 1000000, SAMPLES_A_DRAIN = 1000, THREADS = 4, PERIOD = 100000, REPEATS = 3 };
enum { MOST_FILES = 16, PLACES = 20000, STACKS = 5000, DEPTH = 8, PID = 1000, NOT_FOUND = 127 };

static char folder[PATH_MAX], tare[PATH_MAX];
static struct tare_mapping files[MOST_FILES];
static int file_count;

static uint64_t next_random(void) {
  static uint64_t state = 1;
  state = state * UINT64_C(6364136223846793005) + 1442695040888963407;
  return state >> 33;
}

/* Low numbers come far more often, as a few places do in a real profile. */
static uint64_t skewed_below(uint64_t limit) {
  return next_random() % (1 + next_random() % (1 + next_random() % limit));
}

static struct tare_record record_of(uint32_t type, size_t size, int tid, uint64_t time) {
  return (struct tare_record){
      .size = (uint32_t)size, .type = type, .pid = PID, .tid = tid, .time = time};
}

static void add_file(const char *path, uint64_t base, const ElfW(Phdr) * segments, int count) {
  struct stat status;
  if (file_count == MOST_FILES || stat(path, &status) != 0) return;
  for (int i = 0; i < count; i++) {
    if (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_X)) continue;
    files[file_count++] = (struct tare_mapping){
        .record = record_of(TARE_RECORD_MAPPING, sizeof *files, PID, 1),
        .start = base + segments[i].p_vaddr,
        .length = segments[i].p_filesz,
        .offset = segments[i].p_offset,
        .path = path,
        .build_id = "",
        .file_size = (uint64_t)status.st_size,
        .file_mtime_ns = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec};
    return;
  }
}

static int add_library(struct dl_phdr_info *library, size_t size, void *context) {
  (void)size, (void)context;
  add_file(library->dlpi_name, library->dlpi_addr, library->dlpi_phdr, library->dlpi_phnum);
  return 0;
}

static void add_tare_itself(void) {
  struct {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[8];
  } start;
  int descriptor = open(tare, O_RDONLY);
  must_read(descriptor, &start, sizeof start);
  close(descriptor);
  add_file(tare, 1 << 28, start.segments, 8);
}

static void write_samples(bool with_chains) {
  static uint64_t places[PLACES], stacks[STACKS][DEPTH];
  for (int i = 0; i < PLACES; i++) {
    const struct tare_mapping *file = &files[next_random() % file_count];
    places[i] = file->start + 1 + next_random() % (file->length - 1);
  }
  for (int i = 0; i < STACKS * DEPTH; i++)
    stacks[i / DEPTH][i % DEPTH] = places[skewed_below(PLACES)];

  struct tare_origin origin = {.size = sizeof origin, .command = "made up"};
  struct tare_sampling sampling = {.size = sizeof sampling,
                                   .event = "cpu-clock",
                                   .unit = "ns",
                                   .flags = with_chains ? TARE_SAMPLE_CALL_CHAIN : 0,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .period = PERIOD,
                                   .mechanism = TARE_BY_TIMER,
                                   .has_time = 1};
  struct tare_sample_totals totals = {.size = sizeof totals, .coverage = 1, .spent = NAN};
  struct tare_writer *writer;
  int descriptor = open("tare.rec", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  must(tare_writer_open(&writer, descriptor, &origin, &sampling));
  for (int i = 0; i < file_count; i++) must(tare_writer_add(&files[i].record, writer));
  for (int thread = 1; thread < THREADS; thread++) {
    struct tare_task task = {record_of(TARE_RECORD_FORK, sizeof task, PID + thread, 1), PID, PID,
                             ""};
    must(tare_writer_add(&task.record, writer));
  }
  for (uint64_t i = 1; i <= SAMPLES; i++) {
    const uint64_t *chain = stacks[skewed_below(STACKS)];
    struct tare_sample sample = {
        .record = record_of(TARE_RECORD_SAMPLE, sizeof sample, PID + (int)(i % THREADS),
                            i * PERIOD / THREADS),
        .ip = with_chains ? chain[0] : places[skewed_below(PLACES)],
        .period = PERIOD,
        .chain = chain,
        .chain_length = with_chains ? DEPTH : 0};
    must(tare_writer_add(&sample.record, writer));
    totals.events += PERIOD;
    if (i % SAMPLES_A_DRAIN == 0) must(tare_writer_flush(writer, &totals));
  }
  must(tare_writer_close(writer, &totals));
  close(descriptor);
}

static void remove_files(void) {
  unlink("tare.rec");
  unlink("perf.data");
  rmdir(folder);
}

struct cost {
  double seconds, cpu_seconds;
  long kibibytes;
};

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Keeps in `best` the quickest run so far. Returns false if the program is not installed. */
static bool run(char *const command[], struct cost *best) {
  double start = seconds_now();
  pid_t child = fork();
  if (child == 0) {
    int nowhere = open("/dev/null", O_WRONLY);
    if (nowhere >= 0) dup2(nowhere, STDOUT_FILENO), dup2(nowhere, STDERR_FILENO);
    execvp(command[0], command);
    _exit(NOT_FOUND);
  }
  int status = -1;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND) return false;
    fprintf(stderr, "%s failed\n", command[0]);
    exit(2);
  }
  struct cost cost = {seconds_now() - start,
                      (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                          (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                      usage.ru_maxrss};
  if (best->seconds == 0 || cost.seconds < best->seconds) *best = cost;
  return true;
}

static void print_cost(const char *samples, const char *command, struct cost cost) {
  printf("%-16s %-20s %7.3f s %7.3f s %5ld MiB\n", samples, command, cost.seconds, cost.cpu_seconds,
         cost.kibibytes / 1024);
}

int main(void) {
  if (readlink("/proc/self/exe", tare, sizeof tare - sizeof "tare") < 0) return perror("exe"), 2;
  memcpy(strrchr(tare, '/') + 1, "tare", sizeof "tare");
  add_tare_itself();
  dl_iterate_phdr(add_library, NULL);
  const char *scratch = getenv("TMPDIR");
  snprintf(folder, sizeof folder, "%s/tare-profile-XXXXXX", scratch ? scratch : "/tmp");
  if (!mkdtemp(folder) || chdir(folder) != 0) return perror(folder), 2;
  atexit(remove_files);
  setenv("DEBUGINFOD_URLS", "", 1); /* or perf would wait for the network */

  bool kept_up = true;
  printf("%-16s %-20s %9s %9s %9s\n", "1,000,000", "command", "time", "CPU", "memory");
  for (int with_chains = 0; with_chains < 2; with_chains++) {
    const char *samples = with_chains ? "8-deep chains" : "plain samples";
    struct cost exporting = {0}, ours = {0}, theirs = {0};
    write_samples(with_chains);
    run((char *[]){tare, "report", "--perf-data=perf.data", "--force", NULL}, &exporting);
    bool has_perf = true;
    for (int i = 0; i < REPEATS; i++) {
      run((char *[]){tare, "report", "tare.rec", NULL}, &ours);
      /* tare draws no call graphs, so perf is spared them. */
      has_perf = run((char *[]){"perf", "report", "--stdio", with_chains ? "-gnone" : NULL, NULL},
                     &theirs);
    }
    print_cost(samples, "tare report", ours);
    if (has_perf) print_cost(samples, "perf report --stdio", theirs);
    if (!has_perf) puts("skipped the comparison: perf is not installed");
    kept_up = kept_up && (!has_perf || ours.seconds <= theirs.seconds);
  }
  return kept_up ? 0 : 1;
}
