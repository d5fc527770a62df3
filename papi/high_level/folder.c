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

#include "../../src/support/folders.h"
#include "high_level/json.h"
#include "high_level/layout.h"
#include "high_level/settings.h"

#define RANK_FILE "rank_%06d.json"

enum { NAME_ROOM = 512, RANKLESS_FROM = 500000, MOST_TRIES = 100000 };

static char folder[PATH_MAX + NAME_ROOM], pending[sizeof folder + NAME_ROOM];

/* Gives its absolute path, as the program may change directory. */
static bool make_writable(char *path, char *absolute) {
  int cause = make_folders(path, 0777);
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

/* The beginning of a rank's file, which says what process wrote it. */
struct file_start {
  char text[8192];
};

static bool read_start(DIR *listing, const char *name, struct file_start *start) {
  int fd = openat(dirfd(listing), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  ssize_t length = read(fd, start->text, sizeof start->text - 1);
  close(fd);
  start->text[length > 0 ? length : 0] = '\0';
  return true;
}

static bool has_text(const struct file_start *start, const char *key, const char *value) {
  char wanted[1024] = "";
  FILE *text = fmemopen(wanted, sizeof wanted - 1, "w");
  if (!text) return false;
  json_text(&(struct json){.out = text}, key, value);
  fclose(text);
  return strstr(start->text, wanted) != NULL;
}

static bool has_number(const struct file_start *start, const char *key, int64_t number) {
  char value[24];
  snprintf(value, sizeof value, "%lld", (long long)number);
  return has_text(start, key, value);
}

/* By the rules of `tare report`. A folder holds one run, so any of its files can speak for it. */
static bool holds_another_run(DIR *listing, const struct tare_region_process *process) {
  struct file_start start;
  const char *sample = next_file(listing);
  if (!sample || !read_start(listing, sample, &start)) return false;
  if (!has_text(&start, "run", process->run)) return true;
  if (*process->run && !process->run_may_repeat) return false;
  if (has_number(&start, "family", (int64_t)process->family)) return false;
  if (process->rank < 0 || has_number(&start, "rank", -1) ||
      !has_number(&start, "launch", (int64_t)process->launch) ||
      !has_number(&start, "job_size", process->job_size))
    return true;
  char own[32];
  snprintf(own, sizeof own, RANK_FILE, process->rank);
  return read_start(listing, own, &start) &&
         !has_number(&start, "family", (int64_t)process->family);
}

static bool was_killed_in(const char *run_folder, const struct tare_region_process *process,
                          const char *host) {
  if (strcmp(process->host, host) != 0 || kill(process->pid, 0) == 0 || errno != ESRCH)
    return false;
  DIR *listing = opendir(run_folder);
  if (!listing) return false;
  bool belongs = !holds_another_run(listing, process);
  closedir(listing);
  return belongs;
}

/* Region files of that run's killed processes go with it. Only this host's can be known dead. */
static void move_leftovers(const char *retired, const char *host) {
  DIR *listing = opendir(pending);
  if (!listing) return;
  for (const char *name; (name = next_file(listing));) {
    char from[sizeof pending + NAME_ROOM], to[sizeof from + NAME_ROOM];
    struct tare_region_file *file;
    snprintf(from, sizeof from, "%s/%s", pending, name);
    if (tare_region_file_open(&file, from) < 0) continue;
    if (was_killed_in(retired, tare_region_file_process(file), host)) {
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
static bool retire(DIR *listing, const char *host) {
  struct stat old, taken;
  if (fstat(dirfd(listing), &old) < 0) return false;
  struct tm parts;
  char stamp[32], retired[sizeof folder + 64];
  strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&old.st_mtim.tv_sec, &parts));
  for (int attempt = 1; attempt < MOST_TRIES; attempt++) {
    int length = snprintf(retired, sizeof retired, "%s-%s", folder, stamp);
    if (attempt > 1) snprintf(retired + length, sizeof retired - (size_t)length, "-%d", attempt);
    if (rename(folder, retired) == 0) {
      move_leftovers(retired, host);
      return true;
    }
    if (errno == ENOENT) return true;
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) break;
    if (stat(retired, &taken) == 0 && taken.st_ino == old.st_ino) return true;
  }
  tell("cannot rename the older \"%.400s\": %s. This run's files are added to it.", folder,
       strerror(errno));
  return false;
}

/* The folder, if it is there and this run may write to it. Otherwise NULL, with errno set. */
static DIR *open_own(const struct tare_region_process *process) {
  static bool cannot_retire;
  DIR *listing = opendir(folder);
  if (!listing || cannot_retire || !holds_another_run(listing, process)) return listing;
  cannot_retire = !retire(listing, process->host);
  if (cannot_retire) return listing;
  closedir(listing);
  errno = ENOENT;
  return NULL;
}

void folder_retire_older(const struct tare_region_process *process) {
  DIR *listing = open_own(process);
  if (listing) closedir(listing);
}

/* A process's JSON on its way into the folder. The functions that take one return 0 or an errno. */
struct delivery {
  const struct tare_region_file *file;
  bool is_forked;
  char draft[PATH_MAX + NAME_ROOM], name[32];
};

/* The file must not get a closed stream's number, or another thread's output would land in it. So
 * those numbers are first taken by descriptors that refuse writes, as closed ones do. */
static int create_past_streams(int directory, const char *path) {
  int plugs[STDERR_FILENO + 1], count = 0;
  for (int stream = 0; stream <= STDERR_FILENO; stream++) {
    int plug = fcntl(stream, F_GETFD) < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;
    if (plug >= 0) plugs[count++] = plug;
  }
  int fd = openat(directory, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), cause = errno;
  while (count) close(plugs[--count]);
  errno = cause;
  return fd;
}

static int write_new(int directory, const char *path, const struct delivery *delivery) {
  int fd = create_past_streams(directory, path);
  if (fd < 0) return errno;
  FILE *out = fdopen(fd, "w");
  int error = out && layout_write(out, delivery->file) ? 0 : errno;
  if ((out ? fclose(out) : close(fd)) != 0 && !error) error = errno;
  if (error) unlinkat(directory, path, 0);
  return error;
}

/* A link makes the file appear whole. Not every file system has links. */
static int place(int directory, struct delivery *delivery) {
  const struct tare_region_process *process = tare_region_file_process(delivery->file);
  int error = EEXIST, rankless = RANKLESS_FROM + process->pid % RANKLESS_FROM;
  for (int attempt = 0; attempt < MOST_TRIES && error == EEXIST; attempt++) {
    bool by_rank = !attempt && process->rank >= 0 && !delivery->is_forked;
    snprintf(delivery->name, sizeof delivery->name, RANK_FILE,
             by_rank ? process->rank : rankless++);
    if (linkat(AT_FDCWD, delivery->draft, directory, delivery->name, 0) == 0) return 0;
    if (errno != EEXIST) error = write_new(directory, delivery->name, delivery);
  }
  return error;
}

/* The folder appears with its first file in it, so that two runs cannot both find it empty. */
static int create_folder(struct delivery *delivery) {
  char fresh[sizeof folder + NAME_ROOM];
  snprintf(fresh, sizeof fresh, "%.*s%.400s.new", (int)(strrchr(folder, '/') - folder), folder,
           strrchr(delivery->draft, '/'));
  if (mkdir(fresh, 0777) < 0) return errno;
  int directory = open(fresh, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int error = directory < 0 ? errno : place(directory, delivery);
  if (!error && rename(fresh, folder) < 0) {
    error = errno == ENOTEMPTY ? EEXIST : errno;
    unlinkat(directory, delivery->name, 0);
  }
  if (directory >= 0) close(directory);
  if (error) rmdir(fresh);
  return error;
}

/* Another run may have taken the folder since the first mark. */
static int deliver(struct delivery *delivery) {
  int error = EEXIST;
  for (int attempt = 0; attempt < MOST_TRIES && error == EEXIST; attempt++) {
    DIR *listing = open_own(tare_region_file_process(delivery->file));
    if (listing) {
      error = place(dirfd(listing), delivery);
      closedir(listing);
      break;
    }
    error = errno == ENOENT ? create_folder(delivery) : errno;
  }
  return error;
}

bool folder_publish(const struct tare_region_file *file, const char *region_file, bool is_forked) {
  struct delivery delivery = {.file = file, .is_forked = is_forked};
  const char *name = strrchr(region_file, '/') + 1;
  snprintf(delivery.draft, sizeof delivery.draft, "%.*s.%s.json", (int)(name - region_file),
           region_file, name);
  int error = write_new(AT_FDCWD, delivery.draft, &delivery);
  if (!error) error = deliver(&delivery);
  unlink(delivery.draft);
  if (error)
    tell("cannot write to \"%.400s\": %s. `tare report` can read the totals from \"%.400s\".",
         folder, strerror(error), region_file);
  else if (settings.verbose)
    tell("wrote \"%.800s/%s\".", folder, delivery.name);
  return !error;
}

void folder_drop_pending(const char *region_file) {
  unlink(region_file);
  rmdir(pending);
}
