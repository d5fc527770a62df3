/* Puts each call on a set with TARE_NET between two boundary reads; see net.h. */
#ifndef TARE_COUNTERS_NET_BRACKET_H
#define TARE_COUNTERS_NET_BRACKET_H

#include "counters/net.h"

/* What a call does on any set. */
typedef int set_work(struct tare_set *hot, void *output, size_t size);

int net_bracket(struct tare_set *hot, void *output, size_t size, enum net_call call,
                set_work *work);

/* Make it a tail call all the way up, so that all calls have one way out. */
ALWAYS_INLINE int call_on_set(struct tare_set *hot, enum net_call call, set_work *work,
                              void *output, size_t size) {
  return is_net(hot) ? net_bracket(hot, output, size, call, work) : work(hot, output, size);
}

#endif
