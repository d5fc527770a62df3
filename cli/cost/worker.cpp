#include "cost/worker.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <string>

#include "support/errors.h"

namespace tare::cli::cost {
namespace {

struct ReplyHead {
  uint64_t failed;  // then the bytes are a message
  uint64_t bytes;
};

template <typename Byte, typename Move>
bool move_all(Byte *next, size_t left, Move move) {
  while (left > 0) {
    const ssize_t moved = move(next, left);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    next += moved;
    left -= static_cast<size_t>(moved);
  }
  return true;
}

bool send_bytes(int channel, const void *data, size_t size) {
  return move_all(static_cast<const char *>(data), size, [=](const char *next, size_t left) {
    return send(channel, next, left, MSG_NOSIGNAL);
  });
}

bool receive_bytes(int channel, void *data, size_t size) {
  return move_all(static_cast<char *>(data), size,
                  [=](char *next, size_t left) { return recv(channel, next, left, 0); });
}

bool send_reply(int channel, ReplyHead head, const void *data) {
  return send_bytes(channel, &head, sizeof head) && send_bytes(channel, data, head.bytes);
}

// The benchmark is made at the first order, so that its set-up falls in no other worker's turn.
void serve_orders(int channel, const MakeBenchmark &make) {
  std::unique_ptr<Benchmark> benchmark;
  for (Order order{}; receive_bytes(channel, &order, sizeof order);) {
    try {
      if (!benchmark) benchmark = make();
      const Numbers numbers = benchmark->measure(order);
      send_reply(channel, {0, numbers.size() * sizeof numbers[0]}, numbers.data());
    } catch (const std::exception &error) {
      send_reply(channel, {1, std::strlen(error.what())}, error.what());
    }
  }
}

}  // namespace

Worker::Worker(const MakeBenchmark &make) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
    throw os_error("cannot connect to a measuring process");
  }
  channel_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  pid_ = fork();
  if (pid_ < 0) throw os_error("cannot start a measuring process");
  if (pid_ > 0) return;

  channel_ = Descriptor();
  signal(SIGINT, SIG_IGN);             // the parent decides when to stop
  dup2(STDERR_FILENO, STDOUT_FILENO);  // whatever a library prints stays out of the report
  serve_orders(childs_end.get(), make);
  _exit(0);  // PAPI's exit handler would write files
}

Worker::~Worker() {
  // Later workers hold copies of the descriptor, so closing it would not be seen.
  shutdown(channel_.get(), SHUT_RDWR);
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
}

Numbers Worker::ask(Order order) {
  const int channel = channel_.get();
  ReplyHead head{};
  if (!send_bytes(channel, &order, sizeof order) || !receive_bytes(channel, &head, sizeof head)) {
    report_death();
  }
  if (head.failed) {
    std::string message(head.bytes, ' ');
    if (!receive_bytes(channel, message.data(), head.bytes)) report_death();
    throw Error(message);
  }
  Numbers numbers(head.bytes / sizeof(uint64_t));
  if (!receive_bytes(channel, numbers.data(), head.bytes)) report_death();
  return numbers;
}

void Worker::report_death() {
  int status = 0;
  shutdown(channel_.get(), SHUT_RDWR);
  if (pid_ > 0) waitpid(std::exchange(pid_, -1), &status, 0);
  throw Error(std::string("the measuring process ended early: ") +
              (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited") + ".");
}

}  // namespace tare::cli::cost
