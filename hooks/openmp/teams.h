/* The regions of a team's threads, for either interface. Marks keep errno.
 *
 * A worker cannot see when the barrier at a region's end opens, as it runs no more of the program's
 * code until the next region starts. So the hook makes the team wait in a barrier of its own first,
 * and measures that. */
#ifndef TARE_HOOKS_OPENMP_TEAMS_H
#define TARE_HOOKS_OPENMP_TEAMS_H

#include <tare/region.h>

#include "openmp/sites.h"

struct team {
  struct object *object;
  const struct tare_region *region;
  const struct tare_region_place *place; /* where the starter stood */
  const struct team_member *starter;
};

/* What a thread is doing. */
struct team_member {
  const struct team *team;        /* its innermost, or NULL */
  const struct tare_region *wait; /* the barrier's region, while that is open */
};

extern _Thread_local struct team_member this_member
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* For the starter, before the runtime's call. `source` is as for site_region(). */
static inline void team_start(struct team *team, const void *body, enum interface interface,
                              const char *source) {
  team->object = object_at(body, interface);
  team->region = site_region(team->object, body, source);
  team->place = tare_region_here();
  team->starter = &this_member;
}

/* For each of the team's threads, around the body. The second takes what the first gave. Starting
 * and joining the team stay outside, or the starter would always seem to have the most work. */
static inline struct team_member team_join(const struct team *team) {
  struct team_member before = this_member;
  this_member = (struct team_member){team, NULL};
  if (team->starter != &this_member) tare_region_borrow(team->place);
  tare_region_enter(team->region);
  return before;
}

static inline void team_leave(struct team_member before) {
  const struct team *team = this_member.team;
  this_member = before;
  tare_region_leave(team->region);
  if (team->starter != &this_member) tare_region_borrow(NULL);
}

/* A thread that has cancelled the region would meet the others in one of their barriers. */
static inline bool team_may_wait_at_end(const struct team *team) {
  return !((int (*)(void))team->object->runtime.real_omp_get_cancellation)();
}

/* False outside a team, and inside another wait, as the runtime also calls its own entry points.
 * Only a wait that began is ended. */
static inline bool wait_begin(const struct tare_region *barrier) {
  if (!this_member.team || this_member.wait) return false;
  this_member.wait = barrier;
  tare_region_enter(barrier);
  return true;
}

static inline void wait_end(void) {
  tare_region_leave(this_member.wait);
  this_member.wait = NULL;
}

/* For a call that returns to `address`. That is in the hook after a body's tail call. */
static inline const struct runtime *runtime_of_caller(const void *address,
                                                      enum interface interface) {
  const struct team *team = this_member.team;
  bool is_teams = team && team->object->interface == interface &&
                  (object_has(team->object, address) || is_in_hook(address));
  return &(is_teams ? team->object : object_at(address, interface))->runtime;
}

/* Define an entry point in which a thread waits for its team. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments come in theirs. */
#define WAITING(interface, call)                                                             \
  const struct runtime *runtime = runtime_of_caller(__builtin_return_address(0), interface); \
  bool began = wait_begin(__atomic_load_n(&inner_barrier, __ATOMIC_RELAXED));                \
  call;                                                                                      \
  if (began) wait_end()
#define BARRIER(interface, name, parameters, arguments) \
  EXPORTED void name parameters {                       \
    WAITING(interface, REAL(*runtime, name) arguments); \
  }
#define BARRIER_WITH_RESULT(interface, type, name, parameters, arguments) \
  EXPORTED type name parameters {                                         \
    WAITING(interface, type result = REAL(*runtime, name) arguments);     \
    return result;                                                        \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
