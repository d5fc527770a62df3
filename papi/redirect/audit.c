/* Named in LD_AUDIT, this makes the dynamic linker load the libpapi beside it in place of any
 * other, and names a PAPI that is loaded all the same.
 *
 * LD_LIBRARY_PATH loses to a DT_RPATH, and LD_PRELOAD would have to know the program's version.
 * The linker holds its lock around these calls, so they can keep their buffers off the stack. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols.h"

#define STEM "libpapi.so."

enum { LONGEST_WAIT_MS = 1000 };

static char folder[PATH_MAX]; /* this file's, with its last slash */
static struct stat first_stderr;

static const char *file_of(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

unsigned la_version(unsigned version) {
  Dl_info self;
  if (dladdr(folder, &self))
    snprintf(folder, sizeof folder, "%.*s", (int)(file_of(self.dli_fname) - self.dli_fname),
             self.dli_fname);
  fstat(STDERR_FILENO, &first_stderr);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The drop-in for a file such as libpapi.so.7.0.0.0, or NULL. */
static char *drop_in_for(const char *path) {
  static char ours[PATH_MAX + NAME_MAX];
  const char *file = file_of(path);
  if (!*folder || strncmp(file, STEM, strlen(STEM)) != 0) return NULL;
  const char *end = file + strlen(STEM);
  end += strcspn(end, ".");
  if (*end) end += 1 + strcspn(end + 1, ".");
  snprintf(ours, sizeof ours, "%s%.*s", folder, (int)(end - file), file);
  return access(ours, R_OK) == 0 ? ours : NULL;
}

/* The file that `loader` would get for `name`, with links followed, or NULL. */
static const char *real_file(const char *name, void *loader) {
  static char path[PATH_MAX], real[PATH_MAX];
  if (strchr(name, '/')) return realpath(name, real);
  Dl_serinfo size;
  Dl_serinfo *search = dlinfo(loader, RTLD_DI_SERINFOSIZE, &size) ? NULL : malloc(size.dls_size);
  if (!search) return NULL;
  *search = size;
  const char *found = NULL;
  unsigned count = dlinfo(loader, RTLD_DI_SERINFO, search) ? 0 : search->dls_cnt;
  const Dl_serpath *folders = search->dls_serpath;
  for (unsigned i = 0; i < count && !found; i++) {
    snprintf(path, sizeof path, "%s/%s", folders[i].dls_name, name);
    found = realpath(path, real);
  }
  free(search);
  return found;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  if (flag != LA_SER_ORIG || !strstr(file_of(name), "papi")) return (char *)name;
  char *ours = drop_in_for(name);
  /* A name such as libpapi.so is a link, whose target tells the version. */
  const char *real = ours ? NULL : real_file(name, (void *)*cookie);
  if (real) ours = drop_in_for(real);
  return ours ? ours : (char *)name;
}

/* By now the program may have put its own file there, or the reader may be gone or stuck. */
static bool can_use_stderr(void) {
  struct stat now;
  struct pollfd stream = {STDERR_FILENO, POLLOUT, 0};
  return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
         now.st_ino == first_stderr.st_ino && poll(&stream, 1, LONGEST_WAIT_MS) > 0 &&
         stream.revents == POLLOUT;
}

unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
  (void)lmid;
  (void)cookie;
  const char *name = *map->l_name ? map->l_name : (const char *)getauxval(AT_EXECFN);
  if (!name) return 0;
  /* A tool that only wraps some of PAPI's calls is unlikely to have both. */
  if (object_defines(map, "PAPI_library_init") && object_defines(map, "PAPI_event_name_to_code") &&
      !object_defines(map, "PAPI_tare_drop_in") && can_use_stderr())
    dprintf(STDERR_FILENO,
            "tare: %s is not replaced, so calls to it run on PAPI itself. The drop-in takes the "
            "place of libpapi.so.6.0 and 7.0 to 7.3, and of links to them. Load one of those, "
            "or build the program again with tare's papi.h.\n",
            name);
  return 0;
}
