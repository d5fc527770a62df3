#include "events/lists/query.h"

#include <errno.h>

#include "events/tables/cpu_choice.h"
#include "events/tables/presets.h"
#include "support/error.h"
#include "support/sized.h"

enum { KNOWN_FLAGS = (TARE_QUERY_NO_USER_PRESETS << 1) - 1 };

int query_open(struct tare_query *query, const struct tare_query *given, struct names **names) {
  int error = sized_copy_in(query, sizeof *query, given, "tare_query");
  if (!error && query->flags & ~(uint64_t)KNOWN_FLAGS)
    error = fail(-EINVAL, "the query's flags %#llx are unknown to this libtare. Use a newer one.",
                 (unsigned long long)(query->flags & ~(uint64_t)KNOWN_FLAGS));
  if (!error) error = names_open(names, query->flags & TARE_QUERY_WITH_KERNEL);
  if (error) return error;
  (*names)->without_users_files = query->flags & TARE_QUERY_NO_USER_PRESETS;
  return cpu_choose(*names, query->cpu);
}
