/* A socket over which a program sends an area of its own to its recorder. A process of another
 * user, or in another pid namespace, needs this because it cannot open the recorder's area.
 *
 * The socket is abstract, and named after the recorder's pid. Anyone may bind or reach such a name,
 * so each side asks the kernel who the other is. */
#ifndef TARE_SAMPLING_MARKS_SOCKET_H
#define TARE_SAMPLING_MARKS_SOCKET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The kernel limits how many descriptors a user may have in transit, and those in this queue
 * count. */
enum { MARK_SOCKET_BACKLOG = 256 };

/* The ids are those of the sender's namespace. */
struct mark_greeting {
  uint64_t pid_namespace;
  int32_t pid, parent;
};

/* None of these waits. Those that give a descriptor give a negative errno instead on failure. */

/* Fails unless the listener is root's or this user's. */
int mark_socket_connect(pid_t recorder);
bool mark_socket_send(int connection, int fd, struct mark_greeting greeting);

int mark_socket_listen(void);
/* Says who connected, in the caller's namespaces. */
int mark_socket_accept(int listener, pid_t *pid, uid_t *user);
/* -EAGAIN if nothing has been sent yet. */
int mark_socket_receive(int connection, struct mark_greeting *greeting);

#endif
