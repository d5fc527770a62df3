#include "sampling/marks/socket.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/seccomp.h"

enum { UNMAPPED_USER = 65534 };

static int open_socket(pid_t recorder, struct sockaddr_un *address, socklen_t *size) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  int length =
      snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "tare-recorder-%d", recorder);
  *size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
  return descriptor_off_streams(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

static int give_up(int fd, int error) {
  close(fd);
  return -error;
}

static bool find_peer(int connection, struct ucred *peer) {
  socklen_t size = sizeof *peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

/* Every user from outside a user namespace looks like the same one, which may be a real one too. */
static bool is_trusted(const struct ucred *peer, pid_t recorder) {
  return peer->uid == 0 ||
         (peer->uid == geteuid() && (peer->uid != UNMAPPED_USER || peer->pid == recorder));
}

/* A sandbox may kill for a socket. The filters that came from the recorder have let it listen. */
static bool may_use_sockets(pid_t recorder) {
  if (!seccomp_has_filter()) return true;
  long filters = seccomp_count_filters(0);
  return filters > 0 && filters == seccomp_count_filters(recorder);
}

int mark_socket_connect(pid_t recorder) {
  struct sockaddr_un address;
  struct ucred peer;
  socklen_t size;
  if (!may_use_sockets(recorder)) return -EPERM;
  int fd = open_socket(recorder, &address, &size);
  if (fd < 0) return fd;
  if (connect(fd, (struct sockaddr *)&address, size) < 0) return give_up(fd, errno);
  return find_peer(fd, &peer) && is_trusted(&peer, recorder) ? fd : give_up(fd, EPERM);
}

struct fd_message {
  struct msghdr message;
  struct iovec data;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void prepare_message(struct fd_message *fd_message, struct mark_greeting *greeting) {
  *fd_message = (struct fd_message){.message = {.msg_iov = &fd_message->data,
                                                .msg_iovlen = 1,
                                                .msg_control = fd_message->control,
                                                /* Without padding, in which a second would fit. */
                                                .msg_controllen = CMSG_LEN(sizeof(int))},
                                    .data = {greeting, sizeof *greeting}};
}

bool mark_socket_send(int connection, int fd, struct mark_greeting greeting) {
  struct fd_message fd_message;
  prepare_message(&fd_message, &greeting);
  struct cmsghdr rights = {
      .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(fd_message.control, &rights, sizeof rights);
  memcpy(fd_message.control + CMSG_LEN(0), &fd, sizeof fd);
  return sendmsg(connection, &fd_message.message, MSG_NOSIGNAL) > 0;
}

int mark_socket_listen(void) {
  struct sockaddr_un address;
  socklen_t size;
  int fd = open_socket(getpid(), &address, &size);
  if (fd < 0) return fd;
  return bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, MARK_SOCKET_BACKLOG) == 0
             ? fd
             : give_up(fd, errno);
}

int mark_socket_accept(int listener, pid_t *pid, uid_t *user) {
  struct ucred peer;
  int fd = descriptor_off_streams(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (fd < 0) return fd;
  if (!find_peer(fd, &peer)) return give_up(fd, errno);
  *pid = peer.pid, *user = peer.uid;
  return fd;
}

int mark_socket_receive(int connection, struct mark_greeting *greeting) {
  struct fd_message fd_message;
  struct cmsghdr rights;
  int fd;
  prepare_message(&fd_message, greeting);
  ssize_t length = recvmsg(connection, &fd_message.message, MSG_CMSG_CLOEXEC);
  if (length < 0) return -errno;
  memcpy(&rights, fd_message.control, sizeof rights);
  if (rights.cmsg_level != SOL_SOCKET || rights.cmsg_type != SCM_RIGHTS ||
      rights.cmsg_len != CMSG_LEN(sizeof fd))
    return -EPROTO;
  memcpy(&fd, fd_message.control + CMSG_LEN(0), sizeof fd);
  return (size_t)length == sizeof *greeting ? descriptor_off_streams(fd) : give_up(fd, EPROTO);
}
