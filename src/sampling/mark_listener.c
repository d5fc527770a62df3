#include "sampling/mark_listener.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sampling/marks/area.h"
#include "sampling/processes/ids.h"

/* A connection wakes the recorder, so that a new user's process can be checked while it still
 * lives. After many connections without a new user, they wait for the next drain. Refusals are
 * limited too, so that other programs cannot hold a drain up. */
enum { CALLS_THAT_WAKE = 32, MOST_REFUSALS_A_DRAIN = 64 };

int mark_listener_open(struct mark_listener *listener, int epoll) {
  int socket_fd = mark_socket_listen();
  if (socket_fd < 0) return socket_fd;
  *listener = (struct mark_listener){.is_open = true,
                                     .socket_fd = socket_fd,
                                     .epoll = epoll,
                                     .users = {0, geteuid()},
                                     .user_count = 2};
  if (epoll >= 0)
    epoll_ctl(epoll, EPOLL_CTL_ADD, socket_fd, &(struct epoll_event){.events = EPOLLIN});
  return 0;
}

static void stop_waking(struct mark_listener *listener) {
  if (listener->epoll >= 0) epoll_ctl(listener->epoll, EPOLL_CTL_DEL, listener->socket_fd, NULL);
  listener->epoll = -1;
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

static bool is_known(const struct mark_listener *listener, uid_t user) {
  for (size_t i = 0; i < listener->user_count; i++)
    if (listener->users[i] == user) return true;
  return false;
}

/* The ancestors of a process that has ended cannot be checked. It is accepted if its user could
 * write to the program's memory anyway. */
static bool admit(struct mark_listener *listener, const struct family *family, struct sink *sink,
                  struct caller *caller, uid_t user) {
  enum descent descent = descent_of(family, caller->pid);
  bool is_known_user = is_known(listener, user);
  if (descent == DESCENT_PROVEN && !is_known_user && listener->user_count < MOST_KNOWN_USERS) {
    listener->users[listener->user_count++] = user;
    listener->calls = 0;
  }
  caller->is_unproven = descent == DESCENT_UNKNOWN;
  if (caller->is_unproven && !is_known_user)
    sink_note(sink,
              "The request marks of another user's process are left out, as it ended before it "
              "could be shown to be part of the program.");
  return descent == DESCENT_PROVEN || (caller->is_unproven && is_known_user);
}

/* False if the caller has yet to send. */
static bool receive_area(const struct caller *caller, const struct family *family,
                         area_visitor visit, void *context) {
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

static void stop_waiting_for(struct mark_listener *listener, size_t i) {
  struct caller *waiting = listener->waiting;
  memmove(&waiting[i], &waiting[i + 1], (--listener->waiting_count - i) * sizeof *waiting);
}

static void wait_for(struct mark_listener *listener, struct caller caller) {
  if (listener->waiting_count == MOST_CALLERS) {
    close(listener->waiting[0].connection);
    stop_waiting_for(listener, 0);
  }
  listener->waiting[listener->waiting_count++] = caller;
}

double mark_listener_serve(struct mark_listener *listener, const struct family *family,
                           struct sink *sink, area_visitor visit, void *context) {
  if (!listener->is_open) return 0;
  for (size_t i = listener->waiting_count; i-- > 0;)
    if (receive_area(&listener->waiting[i], family, visit, context)) stop_waiting_for(listener, i);
  int received = 0, not_received = 0;
  while (received < 2 * MARK_SOCKET_BACKLOG && not_received < MOST_REFUSALS_A_DRAIN) {
    struct caller caller;
    uid_t user;
    caller.connection = mark_socket_accept(listener->socket_fd, &caller.pid, &user);
    listener->calls += caller.connection != -EAGAIN;
    if (caller.connection < 0) break;
    if (!admit(listener, family, sink, &caller, user)) {
      close(caller.connection);
      not_received++;
    } else if (receive_area(&caller, family, visit, context)) {
      received++;
    } else {
      wait_for(listener, caller);
      not_received++;
    }
  }
  if (listener->calls > CALLS_THAT_WAKE) stop_waking(listener);
  return (double)received / MARK_SOCKET_BACKLOG;
}

void mark_listener_stop(struct mark_listener *listener) {
  if (!listener->is_open) return;
  stop_waking(listener);
  shutdown(listener->socket_fd, SHUT_RD);
}

void mark_listener_close(struct mark_listener *listener) {
  if (!listener->is_open) return;
  for (size_t i = 0; i < listener->waiting_count; i++) close(listener->waiting[i].connection);
  close(listener->socket_fd);
  listener->is_open = false;
}
