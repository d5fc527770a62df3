/* Turns the hits of probes into the marks that the program would have made. */
#ifndef TARE_SAMPLING_PROBE_HITS_H
#define TARE_SAMPLING_PROBE_HITS_H

#include "sampling/thread_states.h"

/* `hit` has the type BEGIN or END, the stack pointer as its only register, and the kernel's trace
 * entry as its bytes. */
void probe_hit_take(const struct tare_probes *probes, struct thread_state *thread,
                    const struct tare_sample *hit, struct sink *sink);

/* Hits may be missing from `time` on, so no open request has a known end. */
void probe_hits_break(const struct thread_states *threads, uint64_t time, struct sink *sink);

#endif
