/* Named in LD_AUDIT, this makes the dynamic linker load the libpapi beside it in place of any
 * other.
 *
 * LD_LIBRARY_PATH loses to a DT_RPATH, and LD_PRELOAD would have to know the program's version. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STEM "libpapi.so."

unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The linker holds its lock around this, and copies the result. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  static char ours[PATH_MAX];
  (void)cookie;
  const char *slash = strrchr(name, '/'), *file = slash ? slash + 1 : name;
  Dl_info self;
  if (flag != LA_SER_ORIG || strncmp(file, STEM, strlen(STEM)) != 0 || !dladdr(ours, &self) ||
      !(slash = strrchr(self.dli_fname, '/')))
    return (char *)name;
  /* libpapi.so.7.0.0.0 is served by libpapi.so.7.0. */
  const char *end = file + strlen(STEM);
  end += strcspn(end, ".");
  if (*end) end += 1 + strcspn(end + 1, ".");
  snprintf(ours, sizeof ours, "%.*s/%.*s", (int)(slash - self.dli_fname), self.dli_fname,
           (int)(end - file), file);
  if (access(ours, R_OK) == 0) return ours;
  fprintf(stderr,
          "tare: %s is not replaced: the drop-in serves PAPI 6.0, 7.0, 7.1 and 7.2. Build the "
          "program again with tare's papi.h.\n",
          file);
  return (char *)name;
}
