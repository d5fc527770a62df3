// Request marks of processes that cannot open the recorder's area.
#include <sys/mount.h>
#include <sys/un.h>

#include "collecting.h"
#include "software_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

constexpr uid_t kNobody = 65'534, kStranger = 65'533;

class ForeignMarks : public SoftwareTest {
 protected:
  void SetUp() override {
    SoftwareTest::SetUp();
    if (status_of_child([] { _exit(setuid(kNobody) < 0 || setuid(0) == 0); }) != 0 || geteuid())
      GTEST_SKIP() << "this user may not become another";
  }

  void become(uid_t user) const {
    setenv(TARE_RECORDER_VARIABLE, recorder_.c_str(), 1);
    if (setuid(user) < 0) abort();
  }

  // Runs the job as process 1 of a new namespace, with its own /proc. Gives its id out here.
  pid_t in_pid_namespace(const Job &job, int more_namespaces = 0) const {
    std::array<int, 2> line{};
    pid_t inner = 0;
    if (pipe(line.data()) < 0) abort();
    const int status = status_of_child([&] {
      become(0);
      if (unshare(CLONE_NEWPID | CLONE_NEWNS | more_namespaces) < 0) _exit(1);
      if ((inner = fork()) == 0) {
        if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) < 0 ||
            mount("proc", "/proc", "proc", 0, nullptr) < 0)
          _exit(1);
        job();
        _exit(0);
      }
      int ended = 1;
      if (write(line[1], &inner, sizeof inner) > 0) waitpid(inner, &ended, 0);
      _exit(ended != 0);
    });
    if (status != 0 || read(line[0], &inner, sizeof inner) < 0) inner = 0;
    close(line[0]), close(line[1]);
    return inner;
  }

  const std::string recorder_ = std::to_string(getpid());
};

class NamespacedMarks : public ForeignMarks {
  void SetUp() override {
    ForeignMarks::SetUp();
    if (!IsSkipped() && !in_pid_namespace([] {})) GTEST_SKIP() << "there are no pid namespaces";
  }
};

TEST_F(NamespacedMarks, OfProcessesThatHaveEndedCarryTheRecordersIds) {
  Collector collector(Collector::kLaunch);
  const pid_t outer = in_pid_namespace([] {
    serve_requests(1, 1);
    in_thread([] { serve_requests(2, 1); });
    status_of_child([] { serve_requests(3, 1); });
  });
  collector.finish();
  ASSERT_EQ(spelled(collector.records), "b1 e1 b2 e2 b3 e3");
  const Records ends = collector.all(TARE_RECORD_END);
  EXPECT_EQ(ends[0].pid, outer);
  EXPECT_EQ(ends[0].tid, outer);
  EXPECT_EQ(ends[1].pid, outer);
  EXPECT_GT(ends[1].tid, 1 << 22) << "no real thread has such an id";
  EXPECT_THAT(ends[2].pid, testing::AllOf(testing::Gt(3), testing::Ne(outer), ends[2].tid));
  EXPECT_THAT(collector.notes, testing::HasSubstr("made-up thread ids"));
}

// The server keeps the recorder's /proc, where it can read its ids out here.
TEST_F(NamespacedMarks, OfLivingThreadsCarryTheRecordersIds) {
  in_child([] {
    Collector collector(Collector::kLaunch);
    setenv(TARE_RECORDER_VARIABLE, std::to_string(getpid()).c_str(), 1);
    ASSERT_EQ(unshare(CLONE_NEWPID), 0);
    pid_t outer = 0;
    {
      Worker server(Worker::kProcess, [] {
        static Worker thread(Worker::kThread, [] {
          uint64_t id = 0;
          std::ifstream("/proc/thread-self/stat") >> id;
          serve_requests(id, 1);
        });
        thread.do_job();
      });
      std::ifstream("/proc/thread-self/children") >> outer;
      server.do_job();
      collector.finish();
    }
    const Kept end = collector.all(TARE_RECORD_END).at(0);
    EXPECT_EQ(static_cast<uint64_t>(end.tid), end.id);
    EXPECT_NE(end.pid, end.tid);
    EXPECT_TRUE(outer == 0 || end.pid == outer);
  });
}

TEST_F(NamespacedMarks, WaitUntilTheirProcessIsKnownIfTheSocketIsOutOfReach) {
  in_child([] {
    Collector collector(Collector::kLaunch);
    setenv(TARE_RECORDER_VARIABLE, std::to_string(getpid()).c_str(), 1);
    if (unshare(CLONE_NEWPID | CLONE_NEWNET) < 0) GTEST_SKIP() << "there are no network namespaces";
    Worker server(Worker::kProcess, [] { serve_requests(1, 1); });
    pid_t outer = 0;
    std::ifstream("/proc/thread-self/children") >> outer;
    if (outer == 0) GTEST_SKIP() << "this kernel does not list a process's children";
    server.do_job();
    collector.drain();
    lone_collector_add_member(collector.get(), outer);
    collector.finish();
    ASSERT_EQ(spelled(collector.records), "b1 e1");
    EXPECT_EQ(collector.records[0].tid, outer);
  });
}

TEST_F(NamespacedMarks, OfAChildWithoutProcAreNotGivenToProcessOne) {
  in_child([] {
    Collector collector(Collector::kAttach);
    ASSERT_EQ(unshare(CLONE_NEWPID), 0);
    in_child([] {
      ASSERT_EQ(chroot("/dev"), 0);
      serve_requests(1, 1);
    });
    collector.finish();
    EXPECT_EQ(spelled(collector.records), "");
    EXPECT_THAT(collector.notes, testing::HasSubstr("another pid namespace are left out"));
  });
}

TEST_F(ForeignMarks, OfAnotherUserWakeTheRecorderAndLeaveNoSocketBehind) {
  Collector collector(Collector::kLaunch);
  Worker server(Worker::kProcess, [&] {
    become(kNobody);
    const size_t sockets = descriptors("socket:").size();
    errno = EDOM;
    serve_requests(errno == EDOM, 1);
    serve_requests(errno == EDOM && descriptors("socket:").size() == sockets ? 2 : 0, 1);
  });
  EXPECT_FALSE(lone_collector_is_woken(collector.get()));
  server.do_job();
  EXPECT_TRUE(lone_collector_is_woken(collector.get()));
  collector.drain();
  EXPECT_FALSE(lone_collector_is_woken(collector.get()));
  ASSERT_EQ(spelled(collector.records), "b1 e1 b2 e2");
  EXPECT_EQ(collector.records[0].pid, server.id());
}

TEST_F(ForeignMarks, OfShortProcessesAreBelievedOnceTheirUserIsKnown) {
  Collector collector(Collector::kLaunch);
  const auto run_short = [&](uint64_t id) {
    status_of_child([&] { become(kNobody), serve_requests(id, 1); });
  };
  run_short(1);
  collector.drain();
  EXPECT_EQ(collector.counts.requests, 0U);
  EXPECT_THAT(collector.notes, testing::HasSubstr("another user's process are left out"));
  Worker server(Worker::kProcess, [&] { become(kNobody), serve_requests(2, 1); });
  server.do_job();
  collector.drain();
  for (uint64_t id = 0; id < 100; id++) run_short(id);
  collector.finish();
  EXPECT_EQ(collector.counts.requests, 101U);
  EXPECT_LE(collector.counts.areas, 64U);
}

TEST_F(ForeignMarks, ThatFillTheirRingBeforeTheRecorderComesAreCounted) {
  Collector collector(Collector::kLaunch);
  Worker server(Worker::kProcess, [&] { become(kNobody), serve_requests(0, 40'000); });
  server.do_job();
  collector.finish();
  EXPECT_EQ(2 * collector.counts.requests + collector.counts.dropped_marks, 80'000U);
}

TEST_F(ForeignMarks, OfUnrelatedProcessesAreRefusedAndSoonWakeNobody) {
  Worker program(Worker::kProcess, [&] { become(kNobody), serve_requests(1, 1); });
  Worker stranger(Worker::kProcess, [&] { become(kNobody), serve_requests(2, 1); });
  Worker strangers_parent(Worker::kProcess,
                          [&] { status_of_child([&] { become(kNobody), serve_requests(3, 1); }); });
  Collector collector(Collector::kLaunch, 0, program.id());
  program.do_job();
  stranger.do_job();
  for (int call = 0; call < 40; call++) strangers_parent.do_job();
  collector.drain();
  strangers_parent.do_job();
  EXPECT_FALSE(lone_collector_is_woken(collector.get()));
  collector.finish();
  EXPECT_EQ(spelled(collector.records), "b1 e1");
  kill(program.id(), SIGKILL), kill(stranger.id(), SIGKILL);
}

TEST_F(ForeignMarks, AreNotSentToAnotherUserWhoTookTheName) {
  in_child([&] {
    const std::string name = "tare-recorder-" + recorder_;
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    name.copy(address.sun_path + 1, name.size());
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    ASSERT_EQ(seteuid(kStranger), 0);
    ASSERT_EQ(bind(listener, reinterpret_cast<sockaddr *>(&address),
                   offsetof(sockaddr_un, sun_path) + 1 + name.size()),
              0);
    ASSERT_EQ(listen(listener, 1), 0);
    ASSERT_EQ(seteuid(0), 0);
    in_child([&] { become(kNobody), serve_requests(1, 1); });
    char byte = 0;
    EXPECT_EQ(read(accept(listener, nullptr, nullptr), &byte, 1), 0);
  });
}

TEST_F(ForeignMarks, OpenNoSocketInASandbox) {
  Collector collector(Collector::kLaunch);
  in_child([&] {
    become(kNobody);
    if (!filter_syscall(SYS_socket, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW))
      GTEST_SKIP() << "seccomp is not available";
    serve_requests(1, 1);
  });
  EXPECT_FALSE(lone_collector_is_woken(collector.get()));
}

}  // namespace
}  // namespace support
