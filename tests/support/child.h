// Other processes and threads for a test to run code in.
#ifndef TARE_TESTS_CHILD_H
#define TARE_TESTS_CHILD_H

#include <gtest/gtest.h>
#include <link.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace support {

using Job = std::function<void()>;

inline pid_t thread_id() {
  return static_cast<pid_t>(syscall(SYS_gettid));
}

constexpr int kSkippedStatus = 77;

// Runs `body` in a child process and returns its wait status, which is 0 if no expectation failed.
inline int status_of_child(const Job &body, pid_t (*fork_call)() = fork) {
  fflush(nullptr);
  const pid_t pid = fork_call();
  if (pid == 0) {
    body();
    fflush(nullptr);
    if (testing::Test::HasFailure()) _exit(1);
    _exit(testing::Test::IsSkipped() ? kSkippedStatus : 0);
  }
  int status = -1;
  while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

// For what cannot be undone, such as giving up privileges. The test takes the child's outcome.
inline void in_child(const Job &body, pid_t (*fork_call)() = fork) {
  const int status = status_of_child(body, fork_call);
  ASSERT_FALSE(WIFSIGNALED(status)) << "the child died: " << strsignal(WTERMSIG(status));
  if (WEXITSTATUS(status) == kSkippedStatus) GTEST_SKIP() << "the child skipped, as it says above";
  ASSERT_EQ(WEXITSTATUS(status), 0) << "the child failed, as it says above";
}

inline void in_thread(const Job &body) {
  std::thread(body).join();
}

// Forks while another thread holds the dynamic linker's lock, as one that throws an exception may.
inline void in_child_with_the_linker_locked(Job body) {
  const auto fork_from_another_thread = [](dl_phdr_info *, size_t, void *job) {
    in_thread([job] { in_child(*static_cast<Job *>(job)); });
    return 1;
  };
  dl_iterate_phdr(fork_from_another_thread, &body);
}

// A thread or process that waits, and does its job each time it is told to.
class Worker {
 public:
  enum Kind { kThread, kProcess };

  Worker(Kind kind, const Job &job) {
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line_.data()) < 0) abort();
    if (kind == kThread) {
      thread_ = std::thread([this, job] { serve(job); });
    } else {
      const pid_t pid = fork();
      if (pid < 0) abort();
      if (pid == 0) {
        close(line_[0]);
        serve(job);
        _exit(0);
      }
      close(line_[1]);
    }
    if (read(line_[0], &id_, sizeof id_) != sizeof id_) abort();
  }
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;
  ~Worker() {
    end();
    close(line_[0]);
  }

  pid_t id() const { return id_; }
  void begin_job() { send(line_[0], "", 1, MSG_NOSIGNAL); }
  // Also true once the worker has gone, by exit or exec.
  bool job_is_done(int flags = MSG_DONTWAIT) {
    pid_t reply = 0;
    return recv(line_[0], &reply, sizeof reply, flags) >= 0;
  }
  void do_job() {
    begin_job();
    while (!job_is_done(0)) {
    }
  }
  void end() {
    if (ended_) return;
    ended_ = true;
    shutdown(line_[0], SHUT_WR);
    if (thread_.joinable()) {
      thread_.join();
      close(line_[1]);
    } else {
      waitpid(id_, nullptr, 0);
    }
  }

 private:
  void serve(const Job &job) {
    const pid_t id = thread_id();
    char order = 0;
    while (write(line_[1], &id, sizeof id) > 0 && read(line_[1], &order, 1) > 0) job();
  }

  std::array<int, 2> line_{};
  std::thread thread_;
  pid_t id_ = 0;
  bool ended_ = false;
};

// Keeps this thread, and those that it starts, on one processor while it lasts.
class OnOneCpu {
 public:
  OnOneCpu() {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    move_to(sched_getcpu());
  }
  OnOneCpu(const OnOneCpu &) = delete;
  OnOneCpu &operator=(const OnOneCpu &) = delete;
  ~OnOneCpu() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

  int cpu() const { return cpu_; }

  // False if the thread may use no other processor.
  bool migrate() {
    for (int other = 0; other < CPU_SETSIZE; other++)
      if (other != cpu_ && CPU_ISSET(other, &allowed_)) return move_to(other);
    return false;
  }

  // False if the thread may use none of them.
  bool move_among(const std::vector<int> &cpus) {
    for (const int cpu : cpus)
      if (CPU_ISSET(cpu, &allowed_)) return move_to(cpu);
    return false;
  }

 private:
  bool move_to(int cpu) {
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    cpu_ = cpu;
    return sched_setaffinity(0, sizeof one, &one) == 0;
  }

  cpu_set_t allowed_{};
  int cpu_ = 0;
};

}  // namespace support

#endif
