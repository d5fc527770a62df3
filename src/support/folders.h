/* Makes folders. It is all inline, so that the drop-in can use it too. */
#ifndef TARE_SUPPORT_FOLDERS_H
#define TARE_SUPPORT_FOLDERS_H

#include <errno.h>
#include <sys/stat.h>

/* As `mkdir -p`, for a path that is not empty. The path is changed meanwhile, and put back. Returns
 * the errno that best explains why the folder may still be missing, or 0. */
static inline int make_folders(char *path, mode_t mode) {
  int cause = 0;
  for (char *end = path + 1;; end++) {
    char kept = *end;
    if (kept && kept != '/') continue;
    *end = '\0';
    if (mkdir(path, mode) < 0 && errno != EEXIST && errno != ENOENT) cause = errno;
    if (!(*end = kept)) return cause;
  }
}

#endif
