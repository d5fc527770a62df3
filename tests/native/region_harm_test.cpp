// Regions do not hurt their host, whatever happens to their file or to the standard streams.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <csetjmp>
#include <csignal>

#include "support/regions.h"
#include "support/sanitizers.h"
#include "support/syscall_filter.h"

namespace {

using support::Calls;
using support::pair;
using testing::HasSubstr;

void add_paths(int count) {
  for (int i = 0; i < count; i++) {
    ASSERT_EQ(tare_region_begin(std::to_string(i).c_str()), 0);
    ASSERT_EQ(tare_region_end(std::to_string(i).c_str()), 0);
  }
}

void block_every_signal() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

class RegionTruncation : public support::RegionTest {
 protected:
  static int64_t times_said() {
    const std::string text = messages();
    const size_t first = text.find("was truncated");
    return first == std::string::npos ? 0 : first == text.rfind("was truncated") ? 1 : 2;
  }
};

TEST_F(RegionTruncation, ToAnyLengthLeavesEveryCallWorking) {
  for (const off_t length : {0, 100, 1000, 4096, 20'000}) {
    forget_warnings();
    run("task-clock", [length] {
      tare_region_begin("outer");
      add_paths(100);
      const int columns = tare_region_peek("outer", nullptr, 0, nullptr);
      ASSERT_EQ(truncate(tare_region_output_file(), length), 0);
      add_paths(300);
      support::in_thread([] { add_paths(10); });
      std::array<int64_t, 2> values{};
      EXPECT_EQ(tare_region_peek("outer", values.data(), 2, nullptr), columns);
      EXPECT_GT(values[0], 0);
      EXPECT_EQ(tare_region_end("stray"), -EINVAL);
      EXPECT_THAT(tare_last_error(), HasSubstr("\"outer\" is"));
      EXPECT_EQ(tare_region_end("outer"), 0);
      EXPECT_EQ(tare_region_output_file(), nullptr);
      exit(HasFailure() ? 1 : 0);
    });
    EXPECT_EQ(times_said(), 1) << length << ": " << messages();
  }
}

TEST_F(RegionTruncation, SparesThreadsThatBlockEverySignal) {
  run("task-clock", [] {
    block_every_signal();
    support::in_thread([] {
      pair("a");
      ASSERT_EQ(truncate(tare_region_output_file(), 0), 0);
      add_paths(1);
    });
  });
  // Here the thread that exits is the first to touch the file, and has never marked.
  run("task-clock", [] {
    block_every_signal();
    support::in_thread([] { pair("a"); });
    ASSERT_EQ(truncate(tare_region_output_file(), 0), 0);
    exit(0);
  });
  EXPECT_EQ(times_said(), 1);
}

TEST_F(RegionTruncation, SparesThreadsThatFaultAtOnce) {
  if (support::kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer sees the remapping as a race";
  run("task-clock", [] {
    std::atomic<int> started = 0;
    std::array<std::thread, 4> threads;
    for (auto &thread : threads) {
      thread = std::thread([&started] {
        add_paths(50);
        for (started++; started <= 4;) add_paths(50);
        add_paths(50);
      });
    }
    while (started < 4) sched_yield();
    EXPECT_EQ(truncate(tare_region_output_file(), 0), 0);
    started++;
    for (auto &thread : threads) thread.join();
  });
}

// A page that a full copy-on-write disk refuses leaves the same: a whole file with old totals.
TEST_F(RegionTruncation, ThatLeavesEveryRecordMakesTheTotalsPartial) {
  if (getpagesize() != 4096) GTEST_SKIP() << "the cut must be at the end of a page";
  const auto file = measure("task-clock", [] {
    pair("a");
    ASSERT_EQ(truncate(tare_region_output_file(), 4096), 0);
    for (char c = 'a'; c < 'z'; c++) pair(std::string(TARE_MAX_REGION_NAME, c).c_str());
    pair("a");
    exit(0);
  });
  EXPECT_EQ(file.path("a").calls, 1U);
  EXPECT_GT(file.process().unsaved, 0U);
  EXPECT_EQ(file.process().ended_ns, 0);
}

TEST_F(RegionTruncation, DoesNotReachAForkedChildsFile) {
  run("task-clock", [] {
    tare_region_begin("outer");
    ASSERT_EQ(truncate(tare_region_output_file(), 0), 0);
    support::in_child([] {
      pair("inner");
      EXPECT_EQ(support::RegionFile(tare_region_output_file()).calls(),
                (Calls{{"outer", 0}, {"outer/inner", 1}}));
    });
  });
}

TEST_F(RegionTruncation, OtherBytesInTheFileDoNoHarm) {
  run("task-clock", [] {
    tare_region_begin("outer");
    add_paths(5);
    std::ofstream(tare_region_output_file()) << std::string(16384, '\x11');
    add_paths(200);
    std::array<int64_t, 8> values{};
    EXPECT_EQ(tare_region_peek("outer", values.data(), values.size(), nullptr), 2);
    EXPECT_EQ(tare_region_end("outer"), 0);
    exit(HasFailure() ? 1 : 0);
  });
}

sigjmp_buf after_own_fault;

void fault_in_own_mapping() {
  *static_cast<volatile char *>(
      mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0)) = 1;
}

TEST_F(RegionTruncation, TheProgramsOwnFaultsStayItsOwn) {
  run("task-clock", [] {
    signal(SIGBUS, [](int) { siglongjmp(after_own_fault, 1); });
    pair("a");
    if (sigsetjmp(after_own_fault, 1) == 0) {
      fault_in_own_mapping();
      ADD_FAILURE() << "the program's handler did not run";
    }
    ASSERT_NE(tare_region_output_file(), nullptr);
    if (sigsetjmp(after_own_fault, 1) != 0)
      FAIL() << "the program's handler got the library's fault";
    ASSERT_EQ(truncate(tare_region_output_file(), 0), 0);
    pair("a");
  });
  const int status = support::status_of_child([this] {
    prepare("task-clock");
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGBUS, SIG_DFL);
    pair("a");
    fault_in_own_mapping();
  });
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS) << status;
}

TEST_F(RegionTruncation, UnderAReaderGivesAnErrorOrTheRightTotals) {
  for (const bool finished : {false, true}) {
    std::filesystem::remove_all(folder_);
    run("task-clock", [finished] {
      add_paths(2000);
      if (finished) exit(0);
    });
    const std::string path = files().at(0), whole = support::contents(path);
    support::in_child([&] {
      block_every_signal();
      std::atomic<bool> done = false;
      std::thread cutter([&] {
        const int fd = open(path.c_str(), O_WRONLY);
        while (!done && ftruncate(fd, 4096) == 0 && pwrite(fd, whole.data(), whole.size(), 0) > 0)
          usleep(200);
      });
      int cut_midway = 0;
      for (int attempt = 0; attempt < 20'000 && cut_midway < 3; attempt++) {
        tare_region_file *file = nullptr;
        const int result = tare_region_file_open(&file, path.c_str());
        EXPECT_THAT(result, testing::AnyOf(0, -EBADMSG));
        if (result == 0) {
          EXPECT_EQ(tare_region_file_process(file)->path_count, 2000U);
        }
        cut_midway += result < 0 && strstr(tare_last_error(), "while it was read") != nullptr;
        tare_region_file_close(file);
        if (result == 0) attempt += 100;
      }
      done = true;
      cutter.join();
      sigset_t mask;
      pthread_sigmask(SIG_BLOCK, nullptr, &mask);
      EXPECT_TRUE(sigismember(&mask, SIGBUS));
    });
  }
}

using RegionStreams = support::RegionTest;

TEST_F(RegionStreams, AFileThatTookTheNumberOfStandardErrorGetsNoWarning) {
  const std::string data = root_ + "/data";
  for (const int flags : {O_WRONLY | O_TRUNC, O_RDWR | O_APPEND}) {
    run("no-such-event", [&] {
      close(STDERR_FILENO);
      ASSERT_EQ(open(data.c_str(), flags | O_CREAT, 0600), STDERR_FILENO);
      pair("a");
    });
  }
  EXPECT_EQ(support::contents(data), "");
  run("no-such-event", [] {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    dup2(ends[0], STDERR_FILENO);
    pair("a");
    char byte = 0;
    EXPECT_EQ(recv(ends[1], &byte, 1, MSG_DONTWAIT), -1);
  });
  run("no-such-event", [] { pair("a"); });
  EXPECT_THAT(messages(), HasSubstr("no-such-event"));
}

TEST_F(RegionStreams, StandardErrorAtTheLimitOnFileSizeRaisesNoSignal) {
  run("no-such-event", [] {
    const rlimit limit = {1 << 20, 1 << 20};
    ASSERT_EQ(ftruncate(STDERR_FILENO, limit.rlim_cur), 0);
    setrlimit(RLIMIT_FSIZE, &limit);
    pair("a");
  });
  EXPECT_EQ(messages().size(), 1U << 20);
}

// From here on, fallocate() or pread() on descriptor 0, 1 or 2 ends the process.
bool forbid_files_on_standard_streams() {
  std::array<sock_filter, 7> code{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fallocate, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pread64, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, STDERR_FILENO, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{code.size(), code.data()};
  return prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// There, another thread's output would land in it.
TEST_F(RegionStreams, TheFileNeverTakesTheNumberOfAClosedOne) {
  for (const std::vector<int> &closed : {std::vector{0, 1, 2}, {1}, {2}}) {
    std::filesystem::remove_all(folder_);
    const auto file = measure("task-clock", [&closed] {
      tare_set *set = nullptr;  // what the first open reads is not the subject here
      if (tare_open(&set, "task-clock", nullptr) >= 0) tare_close(set);
      for (const int fd : closed) close(fd);
      ASSERT_TRUE(forbid_files_on_standard_streams());
      add_paths(500);
      EXPECT_EQ(support::RegionFile(tare_region_output_file()).process().path_count, 500U);
      for (const int fd : closed) {
        std::error_code absent;
        EXPECT_NE(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), absent),
                  "/");
      }
    });
    EXPECT_EQ(file.process().path_count, 500U);
  }
}

}  // namespace
