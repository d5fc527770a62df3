/* Takes the areas that the program's processes send to the recorder, and turns others away. */
#ifndef TARE_SAMPLING_RECEPTION_H
#define TARE_SAMPLING_RECEPTION_H

#include "sampling/family.h"
#include "sampling/mark_socket.h"

enum { MOST_CALLERS = 16, MOST_KNOWN_USERS = 16 };

struct caller {
  int connection;
  pid_t pid;
  bool is_unproven; /* it ended before its descent could be checked */
};

struct reception {
  bool is_open;
  int listener, epoll;
  struct caller waiting[MOST_CALLERS]; /* these have connected, and have yet to send */
  uid_t users[MOST_KNOWN_USERS];       /* that the program is known to run as */
  size_t waiting_count, user_count;
  uint64_t calls; /* since the last new user */
};

/* A caller makes `epoll` readable, unless that is -1. Returns 0 or a negative errno. */
int reception_open(struct reception *reception, int epoll);

/* The visitor takes over the descriptor. `pid` is in the recorder's namespace. */
typedef void (*area_visitor)(int fd, pid_t pid, const struct mark_greeting *greeting,
                             void *context);

/* Returns the share of the socket's queue that had filled. */
double reception_serve(struct reception *reception, const struct family *family, struct sink *sink,
                       area_visitor visit, void *context);

/* Takes no more calls. Those that have come can still be served. */
void reception_stop(struct reception *reception);

void reception_close(struct reception *reception);

#endif
