/* What /proc says of this process and those above it. */
#ifndef TARE_REGIONS_ANCESTORS_H
#define TARE_REGIONS_ANCESTORS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct ancestor {
  pid_t pid, parent;
  uint64_t birth; /* in clock ticks since the boot; tells it from others that had its pid */
  bool is_fork;   /* it has not called exec */
  char name[16];
};

/* Pid 0 is this process. False, with `ancestor` unchanged, if it cannot be seen. */
bool ancestor_read(pid_t pid, struct ancestor *ancestor);

/* Moves to the parent. False, with `ancestor` unchanged, at the top. */
bool ancestor_climb(struct ancestor *ancestor);

/* Gives `visit` each entry of one of its files, such as "environ", until it returns true. Entries
 * end in `separator`. Returns 1 if it did, 0 if not, or -1 if the file cannot be read. */
int ancestor_search(const struct ancestor *ancestor, const char *file, char separator,
                    bool (*visit)(const char *entry, void *context), void *context);

bool ancestors_share_program(const struct ancestor *a, const struct ancestor *b);

/* A number that no other process has, on any machine. */
uint64_t ancestor_id(const struct ancestor *ancestor, const char *boot);

/* Never 0. */
uint64_t id_of_text(const char *text);

#endif
