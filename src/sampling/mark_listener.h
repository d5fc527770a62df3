/* The recorder's socket. It accepts the areas that the program's processes send, and refuses those
 * of other processes. */
#ifndef TARE_SAMPLING_MARK_LISTENER_H
#define TARE_SAMPLING_MARK_LISTENER_H

#include "sampling/marks/socket.h"
#include "sampling/processes/family.h"
#include "sampling/sink.h"

enum { MOST_CALLERS = 16, MOST_KNOWN_USERS = 16 };

struct caller {
  int connection;
  pid_t pid;
  bool is_unproven; /* it ended before its descent could be checked */
};

struct mark_listener {
  bool is_open;
  int socket_fd, epoll;
  struct caller waiting[MOST_CALLERS]; /* these have connected, and have yet to send */
  uid_t users[MOST_KNOWN_USERS];       /* that the program is known to run as */
  size_t waiting_count, user_count;
  uint64_t calls; /* since the last new user */
};

/* A caller makes `epoll` readable, unless that is -1. Returns 0 or a negative errno. */
int mark_listener_open(struct mark_listener *listener, int epoll);

/* The visitor takes over the descriptor. `pid` is in the recorder's namespace. */
typedef void (*area_visitor)(int fd, pid_t pid, const struct mark_greeting *greeting,
                             void *context);

/* Returns the share of the socket's queue that had filled. */
double mark_listener_serve(struct mark_listener *listener, const struct family *family,
                           struct sink *sink, area_visitor visit, void *context);

/* Takes no more calls. Those that have come can still be served. */
void mark_listener_stop(struct mark_listener *listener);

void mark_listener_close(struct mark_listener *listener);

#endif
