#include "sampling/reception.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sampling/mark_area.h"
#include "sampling/process_ids.h"

/* A call wakes the recorder so that a new user's process can be checked while it lives. Once many
 * have brought no new user, they wait for the next drain. Nor can strangers hold a drain up. */
enum { CALLS_THAT_WAKE = 32, MOST_REFUSALS_A_DRAIN = 64 };

int reception_open(struct reception *reception, int epoll) {
  int listener = mark_socket_listen();
  if (listener < 0) return listener;
  *reception = (struct reception){.is_open = true,
                                  .listener = listener,
                                  .epoll = epoll,
                                  .users = {0, geteuid()},
                                  .user_count = 2};
  if (epoll >= 0)
    epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN});
  return 0;
}

static void stop_waking(struct reception *reception) {
  if (reception->epoll >= 0) epoll_ctl(reception->epoll, EPOLL_CTL_DEL, reception->listener, NULL);
  reception->epoll = -1;
}

enum descent { DESCENT_PROVEN, DESCENT_DISPROVEN, DESCENT_UNKNOWN };

static enum descent descent_of(const struct family *family, pid_t pid) {
  enum { MOST_GENERATIONS = 256 };
  for (int i = 0; i < MOST_GENERATIONS && pid > 0; i++) {
    if (family_find(family, pid)) return DESCENT_PROVEN;
    pid = process_parent(pid);
  }
  return pid < 0 ? DESCENT_UNKNOWN : DESCENT_DISPROVEN;
}

static bool is_known(const struct reception *reception, uid_t user) {
  for (size_t i = 0; i < reception->user_count; i++)
    if (reception->users[i] == user) return true;
  return false;
}

/* Nothing tells the descent of a process that has ended. It is believed if its user could write to
 * the program's memory anyway. */
static bool admit(struct reception *reception, const struct family *family, struct sink *sink,
                  struct caller *caller, uid_t user) {
  enum descent descent = descent_of(family, caller->pid);
  bool is_known_user = is_known(reception, user);
  if (descent == DESCENT_PROVEN && !is_known_user && reception->user_count < MOST_KNOWN_USERS) {
    reception->users[reception->user_count++] = user;
    reception->calls = 0;
  }
  caller->is_unproven = descent == DESCENT_UNKNOWN;
  if (caller->is_unproven && !is_known_user)
    sink_note(sink,
              "The request marks of another user's process are left out, as it ended before it "
              "could be shown to be part of the program.");
  return descent == DESCENT_PROVEN || (caller->is_unproven && is_known_user);
}

/* False if the caller has yet to send. */
static bool hear(const struct caller *caller, const struct family *family, area_visitor visit,
                 void *context) {
  struct mark_greeting greeting;
  int fd = mark_socket_receive(caller->connection, &greeting);
  if (fd == -EAGAIN) return false;
  close(caller->connection);
  if (fd < 0) return true;
  if (caller->is_unproven && greeting.pid_namespace == mark_pid_namespace() &&
      descent_of(family, greeting.parent) == DESCENT_DISPROVEN)
    close(fd);
  else
    visit(fd, caller->pid, &greeting, context);
  return true;
}

static void stop_waiting_for(struct reception *reception, size_t i) {
  struct caller *waiting = reception->waiting;
  memmove(&waiting[i], &waiting[i + 1], (--reception->waiting_count - i) * sizeof *waiting);
}

static void wait_for(struct reception *reception, struct caller caller) {
  if (reception->waiting_count == MOST_CALLERS) {
    close(reception->waiting[0].connection);
    stop_waiting_for(reception, 0);
  }
  reception->waiting[reception->waiting_count++] = caller;
}

double reception_serve(struct reception *reception, const struct family *family, struct sink *sink,
                       area_visitor visit, void *context) {
  if (!reception->is_open) return 0;
  for (size_t i = reception->waiting_count; i-- > 0;)
    if (hear(&reception->waiting[i], family, visit, context)) stop_waiting_for(reception, i);
  int heard = 0, put_off = 0;
  while (heard < 2 * MARK_SOCKET_BACKLOG && put_off < MOST_REFUSALS_A_DRAIN) {
    struct caller caller;
    uid_t user;
    caller.connection = mark_socket_accept(reception->listener, &caller.pid, &user);
    reception->calls += caller.connection != -EAGAIN;
    if (caller.connection < 0) break;
    if (!admit(reception, family, sink, &caller, user)) {
      close(caller.connection);
      put_off++;
    } else if (hear(&caller, family, visit, context)) {
      heard++;
    } else {
      wait_for(reception, caller);
      put_off++;
    }
  }
  if (reception->calls > CALLS_THAT_WAKE) stop_waking(reception);
  return (double)heard / MARK_SOCKET_BACKLOG;
}

void reception_stop(struct reception *reception) {
  if (!reception->is_open) return;
  stop_waking(reception);
  shutdown(reception->listener, SHUT_RD);
}

void reception_close(struct reception *reception) {
  if (!reception->is_open) return;
  for (size_t i = 0; i < reception->waiting_count; i++) close(reception->waiting[i].connection);
  close(reception->listener);
  reception->is_open = false;
}
