#include "support/sized.h"

#include <errno.h>
#include <string.h>

#include "support/error.h"

enum { LARGEST_STRUCT = 4096 };

int sized_check(size_t size, const char *type) {
  if (size >= sizeof(size_t) && size <= LARGEST_STRUCT) return 0;
  return fail(-EINVAL, "%zu is not the size of a struct %s. Use sizeof(struct %s).", size, type,
              type);
}

int sized_copy_in(void *ours, size_t our_size, const void *theirs, const char *type) {
  memset(ours, 0, our_size);
  if (!theirs) return 0;
  size_t their_size = *(const size_t *)theirs;
  int error = sized_check(their_size, type);
  if (error) return error;
  for (size_t i = our_size; i < their_size; i++)
    if (((const char *)theirs)[i])
      return fail(-E2BIG, "struct %s sets a field that this libtare lacks. Use a newer libtare.",
                  type);
  memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
  return 0;
}

void sized_copy_out(void *theirs, size_t their_size, const void *ours, size_t our_size) {
  memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
  if (their_size > our_size) memset((char *)theirs + our_size, 0, their_size - our_size);
}
