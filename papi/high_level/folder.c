#include "high_level/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "high_level/json.h"
#include "high_level/layout.h"
#include "high_level/settings.h"

#define RANK_FILE "rank_%06d.json"

enum { NAME_ROOM = 512, RANKLESS_FROM = 500000, MOST_TRIES = 100000 };

static char folder[PATH_MAX + NAME_ROOM], pending[sizeof folder + NAME_ROOM];
static double loaded_at;

static double seconds(struct timespec time) {
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double steady_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return seconds(now);
}

__attribute__((constructor)) static void note_start(void) {
  loaded_at = steady_now();
}

/* Gives its absolute path, as the program may change directory. */
static bool make_writable(char *path, char *absolute) {
  int cause = 0;
  for (char *end = path + 1;; end++) {
    char kept = *end;
    if (kept && kept != '/') continue;
    *end = '\0';
    if (mkdir(path, 0777) < 0 && errno != EEXIST && errno != ENOENT) cause = errno;
    if (!(*end = kept)) break;
  }
  if (realpath(path, absolute)) return access(absolute, W_OK | X_OK) == 0;
  if (cause) errno = cause;
  return false;
}

const char *folder_choose(void) {
  const char *given = secure_getenv("PAPI_OUTPUT_DIRECTORY"), *scratch = secure_getenv("TMPDIR");
  size_t length = given ? strcspn(given, "\r\n") : 0;
  char *wanted = length ? strndup(given, length) : strdup("."), base[PATH_MAX];
  if (!wanted) return NULL;
  if (!make_writable(wanted, base)) {
    const char *cause = strerror(errno);
    snprintf(base, sizeof base, "%s/papi-XXXXXX", scratch && *scratch == '/' ? scratch : "/tmp");
    if (mkdtemp(base))
      tell(
          "cannot write to \"%.400s\": %s. The output goes to \"%.400s\" instead; "
          "PAPI_OUTPUT_DIRECTORY chooses the folder.",
          wanted, cause, base);
    else
      snprintf(base, sizeof base, "%s", wanted); /* the regions will say that they cannot */
  }
  free(wanted);
  snprintf(folder, sizeof folder, "%s/papi_hl_output", base);
  snprintf(pending, sizeof pending, "%s" TARE_REGION_FILE_SUFFIX, folder);
  return pending;
}

static const char *next_file(DIR *listing) {
  const struct dirent *entry;
  do entry = readdir(listing);
  while (entry && entry->d_name[0] == '.');
  return entry ? entry->d_name : NULL;
}

static bool names_run(int directory, const char *name, const char *run) {
  char head[2048] = "", wanted[1024] = "";
  int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  ssize_t length = read(fd, head, sizeof head - 1);
  close(fd);
  FILE *text = fmemopen(wanted, sizeof wanted - 1, "w");
  if (!text) return false;
  json_text(&(struct json){.out = text}, "run", run);
  fclose(text);
  return length > 0 && strstr(head, wanted);
}

/* `age` is the time from the folder's last change to this process's start. Where nothing else
 * tells runs apart, a process that starts within a second belongs with those before it. */
static bool is_older(DIR *listing, const struct tare_region_process *process, double age) {
  const char *sample = next_file(listing);
  if (!sample || age < -0.02) return false; /* files' times are coarse */
  if (!names_run(dirfd(listing), sample, process->run)) return true;
  if (*process->run) return false;
  char own[32];
  snprintf(own, sizeof own, RANK_FILE, process->rank);
  return age > 1 || (process->rank >= 0 && faccessat(dirfd(listing), own, F_OK, 0) == 0);
}

/* Region files of that run's killed processes go with it. Only this host's can be known dead. */
static void move_leftovers(const char *retired, const char *host, double last_change) {
  DIR *listing = opendir(pending);
  if (!listing) return;
  for (const char *name; (name = next_file(listing));) {
    char from[sizeof pending + NAME_ROOM], to[sizeof from + NAME_ROOM];
    struct tare_region_file *file;
    snprintf(from, sizeof from, "%s/%s", pending, name);
    if (tare_region_file_open(&file, from) < 0) continue;
    const struct tare_region_process *process = tare_region_file_process(file);
    if (strcmp(process->host, host) == 0 &&
        (double)process->started_ns * 1e-9 < last_change + 0.02 && kill(process->pid, 0) < 0 &&
        errno == ESRCH) {
      int length = snprintf(to, sizeof to, "%s" TARE_REGION_FILE_SUFFIX, retired);
      mkdir(to, 0777);
      snprintf(to + length, sizeof to - (size_t)length, "/%s", name);
      rename(from, to);
    }
    tare_region_file_close(file);
  }
  closedir(listing);
}

/* Every process derives the same new name from the old folder, and a folder with files in it is
 * never replaced. So one that is late cannot rename the new folder in the old one's stead. */
static void retire(const struct stat *old, const char *host) {
  struct tm parts;
  char stamp[32], retired[sizeof folder + 64];
  strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&old->st_mtim.tv_sec, &parts));
  for (int attempt = 1; attempt < MOST_TRIES; attempt++) {
    int length = snprintf(retired, sizeof retired, "%s-%s", folder, stamp);
    if (attempt > 1) snprintf(retired + length, sizeof retired - (size_t)length, "-%d", attempt);
    if (rename(folder, retired) == 0) {
      move_leftovers(retired, host, seconds(old->st_mtim));
      return;
    }
    if (errno == ENOENT) return;
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) break;
    struct stat taken;
    if (stat(retired, &taken) == 0 && taken.st_ino == old->st_ino) return;
  }
  tell("cannot rename the older \"%.400s\": %s. This run's files are added to it.", folder,
       strerror(errno));
}

void folder_retire_older(const struct tare_region_process *process, const char *region_file) {
  DIR *listing = opendir(folder);
  if (!listing) return;
  /* The file system's clock dates the folder, and may differ from this host's. */
  struct stat old, own;
  if (utimensat(AT_FDCWD, region_file, NULL, 0) == 0 && stat(region_file, &own) == 0 &&
      fstat(dirfd(listing), &old) == 0) {
    double started = seconds(own.st_mtim) - (steady_now() - loaded_at);
    if (is_older(listing, process, started - seconds(old.st_mtim))) retire(&old, process->host);
  }
  closedir(listing);
}

/* Returns 0 or an errno. */
static int write_new(const char *path, const struct tare_region_file *file) {
  FILE *out = fopen(path, "wxe");
  if (!out) return errno;
  int error = layout_write(out, file) ? 0 : errno;
  if (fclose(out) != 0 && !error) error = errno;
  if (error) unlink(path);
  return error;
}

/* A link makes the file appear whole. Not every file system has links. */
static int place(const char *draft, const char *path, const struct tare_region_file *file) {
  mkdir(folder, 0777);
  if (link(draft, path) == 0) return 0;
  return errno == EEXIST ? EEXIST : write_new(path, file);
}

bool folder_publish(const struct tare_region_file *file, const char *region_file, bool is_forked) {
  const struct tare_region_process *process = tare_region_file_process(file);
  char draft[PATH_MAX + NAME_ROOM], path[sizeof folder + NAME_ROOM] = "";
  const char *name = strrchr(region_file, '/') + 1;
  snprintf(draft, sizeof draft, "%.*s.%s.json", (int)(name - region_file), region_file, name);
  int error = write_new(draft, file), rankless = RANKLESS_FROM + process->pid % RANKLESS_FROM;
  int number = process->rank < 0 || is_forked ? rankless++ : process->rank;
  for (int attempt = 0; attempt < MOST_TRIES && (attempt ? error == EEXIST : !error); attempt++) {
    snprintf(path, sizeof path, "%s/" RANK_FILE, folder, attempt ? rankless++ : number);
    error = place(draft, path, file);
  }
  unlink(draft);
  if (error)
    tell("cannot write to \"%.400s\": %s. `tare report` can read the totals from \"%.400s\".",
         folder, strerror(error), region_file);
  else if (settings.verbose)
    tell("wrote \"%.800s\".", path);
  return !error;
}

void folder_drop_pending(const char *region_file) {
  unlink(region_file);
  rmdir(pending);
}
