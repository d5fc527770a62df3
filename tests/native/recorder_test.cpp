// Recording another process: on whole CPUs, in bursts, and at prices that the run refutes.
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <filesystem>
#include <set>

#include "software_test.h"
#include "support/samplers.h"
#include "support/sanitizers.h"
#include "support/syscall_filter.h"

extern "C" {
#include "sampling/cost_store.h"
#include "sampling/processes/family.h"
#include "sampling/rings.h"
}

namespace support {
namespace {

using testing::HasSubstr;

constexpr uint64_t kEverything = TARE_SAMPLE_KERNEL | TARE_SAMPLE_SWITCHES | TARE_SAMPLE_FAULTS |
                                 TARE_SAMPLE_MARKS | TARE_SAMPLE_MAPPINGS;

constexpr const char *kSlowForks = "a sanitizer makes each fork many times dearer";

// Drains as a recorder would, until the job is done.
void follow(Sampler &sampler, Worker &program) {
  pollfd woken{-1, POLLIN, 0};
  tare_sampler_descriptors(sampler.get(), &woken.fd, 1);
  program.begin_job();
  while (!program.job_is_done()) {
    poll(&woken, 1, std::min(tare_sampler_wait_ms(sampler.get()), 5));
    sampler.drain();
  }
}

int64_t cpu_ns_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(process, &clock);
  clock_gettime(clock, &time);
  return time.tv_sec * INT64_C(1'000'000'000) + time.tv_nsec;
}

int64_t cpu_ns_of_ended_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * INT64_C(1'000'000'000) +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

void run_short_processes(int count) {
  for (int i = 0; i < count; i++) status_of_child([] { burn_cpu(kMillisecond / 2); });
}

// ---- Whole CPUs ----

class WholeCpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!rings_may_be_on_cpus()) GTEST_SKIP() << "this user may not open events on whole CPUs";
  }
};

TEST_F(WholeCpus, SampleThreadsThatEndBeforeAPeriodDoes) {
  Worker program(Worker::kProcess, [] {
    for (int i = 0; i < 500; i++) in_thread([] { burn_cpu(400'000); });
  });
  Sampler sampler(every(kMillisecond, "cpu-clock", TARE_SAMPLE_KERNEL, program.id()));
  follow(sampler, program);
  sampler.finish();
  ASSERT_TRUE(sampler->streams[0]->on_cpus);
  size_t in_threads = 0;
  for (const Kept &sample : sampler.all()) in_threads += sample.tid != program.id();
  EXPECT_GT(in_threads, 120U) << "of about 200";
}

TEST_F(WholeCpus, GiveTheProgramsChildrenAndNothingOfAnyOtherProcess) {
  const auto job = [] {
    run_short_processes(60);
    in_thread([] { touch_pages(kPages); });
    nap(10);
  };
  Worker program(Worker::kProcess, job), bystander(Worker::kProcess, job);
  Sampler sampler(every(200'000, "cpu-clock", kEverything, program.id()));
  bystander.begin_job();
  follow(sampler, program);
  while (!bystander.job_is_done(0)) {
  }
  sampler.finish();
  std::set<int> family{program.id()}, sampled;
  for (const Kept &fork : sampler.all(TARE_RECORD_FORK)) family.insert(fork.pid);
  for (const Kept &sample : sampler.all()) sampled.insert(sample.pid);
  EXPECT_EQ(family.size(), 61U);
  EXPECT_GT(sampled.size(), 50U);
  for (const Kept &record : sampler.records)
    ASSERT_TRUE(record.pid == 0 || family.count(record.pid)) << "type " << record.type;
}

TEST_F(WholeCpus, GiveNothingFromBeforeTheExec) {
  Worker program(Worker::kProcess, [] {
    burn_cpu(20 * kMillisecond);
    execlp("true", "true", nullptr);
  });
  Sampler sampler(every(200'000, "cpu-clock", kEverything | TARE_SAMPLE_ON_EXEC, program.id()));
  follow(sampler, program);
  program.end();
  sampler.finish();
  const Records execs = sampler.all(TARE_RECORD_EXEC);
  ASSERT_EQ(execs.size(), 1U);
  for (const Kept &record : sampler.records)
    ASSERT_TRUE(record.pid == 0 || record.time >= execs[0].time) << "type " << record.type;
}

TEST_F(WholeCpus, AreNotTakenWhereOtherProgramsWouldPayMuchOrTheCallerDeclines) {
  const auto is_on_cpus = [](const tare_sampler_options &options) {
    return Sampler(options)->streams[0]->on_cpus;
  };
  EXPECT_TRUE(is_on_cpus(every(kMillisecond, "cpu-clock", 0, getpid())));
  EXPECT_FALSE(is_on_cpus(every(kMillisecond, "cpu-clock", TARE_SAMPLE_PER_THREAD, getpid())));
  EXPECT_FALSE(is_on_cpus(every(kMillisecond, "cpu-clock")));
  EXPECT_FALSE(is_on_cpus(every(20'000, "cpu-clock", 0, getpid())));
  EXPECT_FALSE(is_on_cpus(every(kMillisecond, "page-faults", 0, getpid())));
}

TEST_F(WholeCpus, NeverOpenTheStreamsThatARunningProgramSwitchesTooOftenFor) {
  Worker program(Worker::kProcess, [] {
    for (const int64_t end = thread_cpu_ns() + 80 * kMillisecond; thread_cpu_ns() < end; nap())
      burn_cpu(100'000);
  });
  program.do_job();
  if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "there is no schedstat";
  tare_costs costs = *costs_with_alpha(1000);
  costs.cpu_switch_ns = 50'000;
  tare_sampler_options options = every(0, "cpu-clock", kEverything, program.id());
  options.costs = &costs;
  const int64_t before = cpu_ns_of(program.id());
  Sampler sampler(options);
  follow(sampler, program);
  sampler.finish();
  EXPECT_EQ(sampler.totals.switch_cost, 0U);
  EXPECT_GT(sampler.totals.samples, 0U);
  EXPECT_NEAR(sampler.totals.cpu_ns, cpu_ns_of(program.id()) - before, 2 * kMillisecond);
  EXPECT_THAT(sampler.notes(), HasSubstr("Context switches were too many"));
}

// ---- Bursts ----

class Bursts : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (!may_count()) GTEST_SKIP() << "this user may not call perf_event_open";
    if (GetParam() && !rings_may_be_on_cpus())
      GTEST_SKIP() << "this user may not open events on whole CPUs";
  }

  // At these prices a program that starts threads or processes cannot be sampled all the time.
  tare_sampler_options dear_tasks(pid_t pid, double after_task_ns = 0) {
    costs_ = *costs_with_alpha(1000);
    costs_.after_task_ns = after_task_ns;
    costs_.task_ns = costs_.cpu_task_ns = 150'000;
    tare_sampler_options options =
        every(0, "cpu-clock", kEverything | (GetParam() ? 0 : TARE_SAMPLE_PER_THREAD), pid);
    options.budget = 0.05;
    options.costs = &costs_;
    return options;
  }

  static bool is_in_gap(const Sampler &sampler) {
    return sampler.totals.gaps && descriptors("[perf_event]").empty();
  }

  // Has the program do its job until the sampler is in a gap, or out of one.
  static void follow_until(Sampler &sampler, Worker &program, bool in_gap) {
    for (int job = 0; is_in_gap(sampler) != in_gap; job++) {
      ASSERT_LT(job, 20'000);
      program.do_job();
      sampler.drain();
    }
  }

 private:
  tare_costs costs_{};
};

void serve_in_a_thread() {
  static uint64_t id;
  in_thread([] {
    tare_request_begin(id++);
    burn_cpu(kMillisecond / 2);
    tare_request_end();
  });
}

TEST_P(Bursts, CloseEverythingInBetweenWhileMarksGoOn) {
  Worker program(Worker::kProcess, serve_in_a_thread);
  program.do_job();
  Sampler sampler(dear_tasks(program.id()));
  int descriptor = -1, later = -1;
  tare_sampler_descriptors(sampler.get(), &descriptor, 1);
  follow_until(sampler, program, true);
  EXPECT_EQ(perf_mappings(), 0);
  const uint64_t requests = sampler.totals.requests;
  program.do_job();
  sampler.drain();
  EXPECT_EQ(sampler.all(TARE_RECORD_END).size(), requests + 1);
  follow_until(sampler, program, false);
  EXPECT_EQ(tare_sampler_descriptors(sampler.get(), &later, 1), 1);
  EXPECT_EQ(later, descriptor);
}

TEST_P(Bursts, LeaveASlowRequestItsOwnEvidenceUnlessAFilterCouldKillForIt) {
  for (const bool is_filtered : {false, true}) {
    Worker program(Worker::kProcess, [is_filtered, jobs = 0]() mutable {
      serve_in_a_thread();
      tare_request_begin(0);
      if (jobs++ % 50 == 0) usleep(20'000);
      tare_request_end();
      if (is_filtered && jobs == 1 &&
          !filter_syscall(SYS_prctl, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW))
        abort();
    });
    program.do_job();
    Sampler sampler(dear_tasks(program.id()));
    follow_until(sampler, program, true);
    for (int job = 0; job < 100; job++) program.do_job();
    sampler.finish();
    EXPECT_EQ(sampler.all(TARE_RECORD_USAGE).empty(), is_filtered);
    EXPECT_EQ(waitpid(program.id(), nullptr, WNOHANG), 0) << "the program was killed";
  }
}

TEST_P(Bursts, AreToldBySpansThatCoverAllOfTheProgramsTime) {
  Worker program(Worker::kProcess, [] {
    for (int i = 0; i < 100; i++) serve_in_a_thread();
  });
  const int64_t before = cpu_ns_of(program.id());
  Sampler sampler(dear_tasks(program.id()));
  for (int job = 0; sampler.totals.gaps < 3; job++) {
    ASSERT_LT(job, 200);
    follow(sampler, program);
  }
  sampler.finish();
  uint64_t end = 0, cpu_ns = 0, gap_ns = 0;
  for (const Kept &span : sampler.all(TARE_RECORD_SPAN)) {
    EXPECT_TRUE(span.since == end || end == 0);
    end = span.time, cpu_ns += span.cpu_ns;
    if (span.streams) continue;
    gap_ns += span.cpu_ns;
    for (const Kept &sample : sampler.all())
      ASSERT_FALSE(sample.time > span.since && sample.time <= span.time);
  }
  EXPECT_EQ(cpu_ns, sampler.totals.cpu_ns);
  EXPECT_EQ(gap_ns, sampler.totals.gap_cpu_ns);
  EXPECT_GT(gap_ns, cpu_ns / 2);
  const auto used = static_cast<double>(cpu_ns_of(program.id()) - before);
  EXPECT_NEAR(static_cast<double>(cpu_ns), used, 0.1 * used);
}

TEST_P(Bursts, CountTheTimeOfProcessesThatCameAndWentUnseen) {
  if (kIsSanitized) GTEST_SKIP() << kSlowForks;
  const int64_t before = cpu_ns_of_ended_children();
  Worker program(Worker::kProcess, [] { run_short_processes(700); });
  Sampler sampler(dear_tasks(program.id()));
  follow(sampler, program);
  program.end();
  sampler.finish();
  const auto used = static_cast<double>(cpu_ns_of_ended_children() - before);
  ASSERT_GT(sampler.totals.gap_cpu_ns, sampler.totals.cpu_ns / 3);
  EXPECT_NEAR(static_cast<double>(sampler.totals.cpu_ns), used, 0.15 * used);
  EXPECT_GT(sampler.totals.task_cost, 0U);
}

TEST_P(Bursts, ChargeTheThreadsThatStartInAGapForWhatClosedEventsLeaveBehind) {
  for (const double price : {0, 10'000}) {
    Worker program(Worker::kProcess, serve_in_a_thread);
    Sampler sampler(dear_tasks(program.id(), price));
    follow_until(sampler, program, true);
    const tare_sample_totals before = sampler.totals;
    for (int job = 0; job < 50; job++) program.do_job();
    sampler.finish();
    ASSERT_EQ(sampler.totals.gaps, before.gaps);
    EXPECT_NEAR(sampler.totals.task_cost - before.task_cost, 50 * price, 45 * price);
  }
}

TEST_P(Bursts, DescribeTheCodeAndFindTheChildrenThatCameInAGap) {
  struct Shared {
    bool is_time;
    void *code;
    pid_t child;
  };
  auto *shared = static_cast<Shared *>(
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  Worker program(Worker::kProcess, [shared] {
    if (!shared->is_time || shared->code) return serve_in_a_thread();
    const int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    shared->code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    const pid_t child = fork();
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      pause();
    }
    shared->child = child;
  });
  Sampler sampler(dear_tasks(program.id()));
  follow_until(sampler, program, true);
  shared->is_time = true;
  follow_until(sampler, program, false);
  sampler.finish();
  std::set<int> described;
  for (const Kept &mapping : sampler.all(TARE_RECORD_MAPPING))
    if (mapping.start == reinterpret_cast<uint64_t>(shared->code)) described.insert(mapping.pid);
  EXPECT_EQ(described, (std::set<int>{program.id(), shared->child}));
  munmap(shared, sizeof(Shared));
}

TEST_P(Bursts, SaySoIfChildrenEndWithoutAnAccountOfTheirTime) {
  if (kIsSanitized) GTEST_SKIP() << kSlowForks;
  for (const bool ignores : {false, true}) {
    Worker program(Worker::kProcess, [ignores] {
      signal(SIGCHLD, ignores ? SIG_IGN : SIG_DFL);
      if (fork() == 0) {
        burn_cpu(kMillisecond / 2);
        _exit(0);
      }
      wait(nullptr);
    });
    Sampler sampler(dear_tasks(program.id()));
    follow_until(sampler, program, true);
    sampler.finish();
    EXPECT_EQ(sampler.notes().find("SIGCHLD") != std::string::npos, ignores);
  }
}

INSTANTIATE_TEST_SUITE_P(Recording, Bursts, testing::Bool(),
                         [](const auto &place) { return place.param ? "OnCpus" : "OnThreads"; });

// ---- Whose processes they are ----

using Family = SoftwareTest;

void start_idle_children(int count) {
  const pid_t parent = getpid();
  for (int i = 0; i < count; i++) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) pause();
    _exit(0);
  }
}

TEST_F(Family, HasEveryChildOfAProcessWithMany) {
  if (kIsSanitized) GTEST_SKIP() << kSlowForks;
  Worker program(Worker::kProcess, [] { start_idle_children(1700); });
  program.do_job();
  family found{};
  ASSERT_OK(family_add(&found, program.id()));
  ASSERT_OK(family_threads(&found, nullptr));
  EXPECT_EQ(found.count, 1701U);
  family_free(&found);
}

TEST_F(Family, TakesNeitherAProcessThatHasAMembersIdNorItsChildren) {
  Worker stranger(Worker::kProcess, [] { start_idle_children(1); });
  stranger.do_job();
  family found{};
  ASSERT_OK(family_add(&found, stranger.id()));
  found.members[0].birth = 1;
  ASSERT_OK(family_threads(&found, nullptr));
  EXPECT_EQ(found.count, 0U);
  family_free(&found);
}

TEST_F(Family, IsNotLookedUpInTheProcOfAnotherPidNamespace) {
  in_child([] {
    if (unshare(CLONE_NEWPID) < 0) GTEST_SKIP() << "this user may not make a pid namespace";
    in_child([] {
      Worker program(Worker::kProcess, [] {});
      const tare_sampler_options options = every(kMillisecond, "cpu-clock", 0, program.id());
      tare_sampler *sampler = nullptr;
      EXPECT_EQ(tare_sampler_open(&sampler, &options), -ENOENT);
      EXPECT_THAT(tare_last_error(), HasSubstr("another pid namespace"));
    });
  });
}

TEST_F(Family, HasItsCodeDescribedAfterTheMainThreadHasEnded) {
  Worker program(Worker::kProcess, [] {
    std::thread(pause).detach();
    syscall(SYS_exit, 0);
  });
  program.begin_job();
  const std::string exe = "/proc/" + std::to_string(program.id()) + "/exe";
  while (access(exe.c_str(), F_OK) == 0) nap();
  Sampler sampler(every(kMillisecond, "cpu-clock", TARE_SAMPLE_MAPPINGS, program.id()));
  sampler.finish();
  kill(program.id(), SIGKILL);
  EXPECT_FALSE(sampler.all(TARE_RECORD_MAPPING).empty());
}

// ---- Charges ----

using Charges = SoftwareTest;

TEST_F(Charges, IncludeSwitchesThatAreNotRecorded) {
  Worker program(Worker::kProcess, [] { nap(100); });
  tare_costs costs = *costs_with_alpha(1000);
  costs.switch_ns = costs.cpu_switch_ns = 1000;
  for (const uint64_t flags : {uint64_t{0}, uint64_t{TARE_SAMPLE_PER_THREAD}}) {
    tare_sampler_options options = every(kMillisecond, "cpu-clock", flags, program.id());
    options.costs = &costs;
    Sampler sampler(options);
    follow(sampler, program);
    sampler.finish();
    EXPECT_TRUE(sampler.all(TARE_RECORD_SWITCH_OUT).empty());
    EXPECT_THAT(sampler.totals.switch_cost, Within(100'000, 400'000));
  }
}

TEST_F(Charges, IncludeThoseOfAThreadThatSamplesItself) {
  tare_costs costs = *costs_with_alpha(1000);
  costs.switch_ns = 1000;
  tare_sampler_options options = every(kMillisecond, "cpu-clock");
  options.costs = &costs;
  Sampler sampler(options);
  nap(100);
  sampler.finish();
  EXPECT_THAT(sampler.totals.switch_cost, Within(100'000, 400'000));
}

TEST_F(Charges, ThatExceedTheProgramsTimeDiscardTheStoredCalibration) {
  in_child([] {
    std::string cache = testing::TempDir() + "tare-cache-XXXXXX";
    ASSERT_NE(mkdtemp(cache.data()), nullptr);
    setenv("XDG_CACHE_HOME", cache.c_str(), 1);
    Worker program(Worker::kProcess, [] { nap(300); });
    tare_sampler_options options =
        every(kMillisecond, "cpu-clock", TARE_SAMPLE_PER_THREAD, program.id());
    tare_costs costs = *options.costs;
    costs.switch_ns = 7'650'000;
    ASSERT_OK(calibration_store(Sampler(options).operator->(), &costs));
    options.costs = nullptr;
    Sampler sampler(options);
    follow(sampler, program);
    sampler.finish();
    EXPECT_THAT(sampler.notes(), HasSubstr("will be made again"));
    EXPECT_LT(sampler.totals.switch_cost, 300 * costs.switch_ns / 20);
    EXPECT_FALSE(calibration_load(sampler.operator->(), &costs));
    std::filesystem::remove_all(cache);
  });
}

}  // namespace
}  // namespace support
