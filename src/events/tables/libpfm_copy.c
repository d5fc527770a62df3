#include "events/tables/libpfm_copy.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { MOST_SETTINGS = 16 }; /* libpfm4 has half as many */

void *libpfm_copy_open(struct libpfm_copy *copy) {
#ifdef LM_ID_NEWLM
  void *handle = dlmopen(LM_ID_NEWLM, LIBPFM_FILE, RTLD_NOW | RTLD_LOCAL);
  if (!handle) return NULL;
  copy->environment = dlsym(handle, "environ");
  *(void **)&copy->use_locale = dlsym(handle, "uselocale");
  if (copy->environment && copy->use_locale) return handle;
  dlclose(handle);
#else
  (void)copy;
#endif
  return NULL;
}

/* Its C library did not start this thread, and has no tables for tolower() in it until now. */
void libpfm_copy_enter(const struct libpfm_copy *copy) {
  copy->use_locale(LC_GLOBAL_LOCALE);
}

static bool is_setting(const char *variable) {
  return strncmp(variable, "LIBPFM_", strlen("LIBPFM_")) == 0;
}

void libpfm_copy_configure(const struct libpfm_copy *copy, bool for_other_cpus) {
  static char inactive_too[] = "LIBPFM_ENCODE_INACTIVE=1", *settings[MOST_SETTINGS + 1];
  size_t count = 0;
  if (for_other_cpus) settings[count++] = inactive_too;
  for (char **variable = getauxval(AT_SECURE) ? NULL : environ; variable && *variable; variable++)
    if (is_setting(*variable) && count < MOST_SETTINGS) settings[count++] = *variable;
  settings[count] = NULL;
  *copy->environment = settings;
}

bool libpfm_settings_are_untrusted(void) {
  for (char **variable = getauxval(AT_SECURE) ? environ : NULL; variable && *variable; variable++)
    if (is_setting(*variable)) return true;
  return false;
}
