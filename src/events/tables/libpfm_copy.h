/* A copy of libpfm4 that the program cannot see. It has a C library, and so an environment, of its
 * own, which is the only place that libpfm4 takes settings from. */
#ifndef TARE_EVENTS_LIBPFM_COPY_H
#define TARE_EVENTS_LIBPFM_COPY_H

#include <locale.h>
#include <stdbool.h>

#define LIBPFM_FILE "libpfm.so.4"

struct libpfm_copy {
  char ***environment;
  locale_t (*use_locale)(locale_t locale);
};

/* Returns a handle for dlsym(), or NULL. */
void *libpfm_copy_open(struct libpfm_copy *copy);

/* Before the calling thread calls into the copy. */
void libpfm_copy_enter(const struct libpfm_copy *copy);

/* Before it is initialised. `for_other_cpus` makes it encode for PMUs that are not here. */
void libpfm_copy_configure(const struct libpfm_copy *copy, bool for_other_cpus);

/* Whether the environment has settings that a setuid program's user must not choose. */
bool libpfm_settings_are_untrusted(void);

#endif
