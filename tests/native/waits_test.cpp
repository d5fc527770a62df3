// The waits of requests, and the marks that probes stand for.
#include <semaphore.h>

#include <atomic>
#include <fstream>
#include <optional>
#include <set>

#include "software_test.h"
#include "support/samplers.h"

extern "C" {
#include "kernel/wake_trace.h"
#include "sampling/cpu_history.h"
#include "sampling/probe_hits.h"
#include "sampling/waits.h"
}

namespace support {
namespace {

using testing::ElementsAre;

// ---- On the real kernel ----

bool is_asleep(pid_t thread) {
  std::string line;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), line);
  return line.find(") S") != std::string::npos;
}

// A thread named "holder" ends each wait, a while after it has begun.
class Waits : public SoftwareTest {
 protected:
  void SetUp() override {
    SoftwareTest::SetUp();
    if (IsSkipped()) return;
    tare_sampler_options options =
        every(10 * kMillisecond, "cpu-clock",
              TARE_SAMPLE_KERNEL | TARE_SAMPLE_SWITCHES | TARE_SAMPLE_MARKS | TARE_SAMPLE_WAITS,
              getpid());
    options.stack_bytes = 1024;
    sampler.emplace(options);
    if (!((*sampler)->flags & TARE_SAMPLE_KERNEL)) GTEST_SKIP() << "the kernel cannot be sampled";
    // The streams for waits open at the first request.
    tare_request_begin(0);
    tare_request_end();
    sampler->drain();
  }

  void wait_for_holder(
      const Job &wait_within, const Job &meanwhile = [] {}) {
    sem_t released, over;
    sem_init(&released, 0, 0), sem_init(&over, 0, 0);
    std::atomic<bool> is_waiting = false;
    waiter = thread_id();
    std::thread holding([&] {
      holder = thread_id();
      pthread_setname_np(pthread_self(), "holder");
      while (!is_waiting || !is_asleep(waiter)) nap();
      burn_cpu(2 * kMillisecond);
      meanwhile();
      released_at = record_clock_ns();
      sem_post(&released);
      sem_wait(&over);
    });
    wait_within();
    is_waiting = true;
    sem_wait(&released);
    tare_request_end();
    sampler->drain();
    sem_post(&over);
    holding.join();
    sampler->finish();
  }

  // Those of the wait that the holder ended.
  Records of_that_wait(uint32_t type) const {
    Records found;
    for (const Kept &wait : sampler->all(TARE_RECORD_WAIT)) {
      if (wait.tid != waiter || wait.since > released_at || wait.time < released_at) continue;
      for (const Kept &record : sampler->all(type))
        if (record.time == wait.time) found.push_back(record);
    }
    return found;
  }

  void expect_whole_wait() const {
    const Records waits = of_that_wait(TARE_RECORD_WAIT);
    const Records stacks = of_that_wait(TARE_RECORD_WAIT_STACK);
    ASSERT_EQ(waits.size(), 1U);
    ASSERT_EQ(stacks.size(), 1U);
    EXPECT_FALSE(waits[0].flags & TARE_PREEMPTED);
    EXPECT_EQ(stacks[0].tid, waiter);
    EXPECT_EQ(stacks[0].period, 0U);
    EXPECT_GT(stacks[0].chain.size(), stacks[0].kernel_depth);
    EXPECT_EQ(stacks[0].stack_size, 1024U);
  }

  std::optional<Sampler> sampler;
  std::atomic<pid_t> waiter = 0, holder = 0;
  std::atomic<uint64_t> released_at = 0;
};

TEST_F(Waits, InARequestHaveTheirStack) {
  wait_for_holder([] { tare_request_begin(1); });
  expect_whole_wait();
}

TEST_F(Waits, ThatOutlastADrainHaveTheirStack) {
  wait_for_holder([] { tare_request_begin(1); }, [this] { sampler->drain(); });
  expect_whole_wait();
}

TEST_F(Waits, BetweenRequestsAreLeftOut) {
  wait_for_holder([] {
    tare_request_begin(1);
    burn_cpu(kMillisecond);
    tare_request_end();
    tare_request_begin(2);
    tare_request_pause();
  });
  ASSERT_FALSE(sampler->all(TARE_RECORD_SWITCH_OUT).empty());
  EXPECT_TRUE(of_that_wait(TARE_RECORD_WAIT).empty());
}

TEST_F(Waits, NameTheirWakerAndWhereItWas) {
  wake_trace trace{};
  if (geteuid() || !wake_trace_find(&trace)) GTEST_SKIP() << "wake-ups cannot be traced here";
  wait_for_holder([] { tare_request_begin(1); });
  const Records waits = of_that_wait(TARE_RECORD_WAIT);
  const Records wakers = of_that_wait(TARE_RECORD_WAKER_STACK);
  ASSERT_EQ(waits.size(), 1U);
  ASSERT_EQ(wakers.size(), 1U);
  EXPECT_EQ(waits[0].other_pid, getpid());
  EXPECT_EQ(waits[0].other_tid, holder);
  EXPECT_EQ(waits[0].text, "holder");
  EXPECT_EQ(wakers[0].tid, holder);
  EXPECT_EQ(wakers[0].tag, static_cast<uint64_t>(waiter));
  EXPECT_GT(wakers[0].chain.size(), wakers[0].kernel_depth);
  EXPECT_EQ(wakers[0].stack_size, 1024U);
}

TEST_F(Waits, NameAnInterruptAsTheirWaker) {
  wake_trace trace{};
  if (geteuid() || !wake_trace_find(&trace)) GTEST_SKIP() << "wake-ups cannot be traced here";
  tare_request_begin(1);
  for (int i = 0; i < 20; i++) usleep(1000);
  tare_request_end();
  sampler->finish();
  std::set<std::string> wakers;
  for (const Kept &wait : sampler->all(TARE_RECORD_WAIT))
    if (!wait.flags) wakers.insert(wait.text);
  EXPECT_THAT(wakers, testing::Contains("[interrupt]"));
  for (const Kept &waker : sampler->all(TARE_RECORD_WAKER_STACK))
    EXPECT_TRUE(waker.pid == getpid() || waker.chain.size() == waker.kernel_depth);
}

// ---- Who took the CPU ----

class CpuRuns : public testing::Test {
 protected:
  void TearDown() override { cpu_history_clear(&history); }

  void run(pid_t thread, uint64_t start, uint64_t end = 0, int cpu = 3) {
    cpu_history_take_switch(&history, cpu, {1, thread, start, 0}, false);
    if (end) cpu_history_take_switch(&history, cpu, {1, thread, end, 0}, true);
  }

  pid_t taker(uint64_t since, uint64_t until) const {
    return cpu_history_longest(&history, 3, since, until).tid;
  }

  cpu_history history{};
};

TEST_F(CpuRuns, GoToTheThreadThatRanLongestInAll) {
  run(10, 0, 100), run(11, 100, 110), run(12, 110, 400), run(13, 400, 800), run(12, 800, 1000);
  run(14, 100, 1000, 2);
  EXPECT_EQ(taker(100, 1000), 12);
  EXPECT_EQ(taker(350, 900), 13);
}

TEST_F(CpuRuns, CountOneThatStillRuns) {
  run(11, 100, 110), run(12, 110);
  EXPECT_EQ(taker(100, 1000), 12);
}

TEST_F(CpuRuns, GoToNobodyWhoWasSeenOnlyBrieflyOrNeverSeenToLeave) {
  run(11, 100, 110), run(12, 200), run(13, 990, 1000);
  EXPECT_EQ(taker(100, 1000), 0);
}

TEST_F(CpuRuns, GoToNobodyIfAnUnseenThreadMayHaveRunLonger) {
  run(11, 100, 400);
  EXPECT_EQ(taker(100, 1000), 0);
  EXPECT_EQ(taker(100, 600), 11);
}

// ---- A waker that calls exec, as the child of a vfork does ----

TEST(WakersStack, LosesItsOwnFramesAtItsExec) {
  Records records;
  sink out{};
  out.context = &records;
  out.visit = [](const tare_record *record, void *kept) {
    static_cast<Records *>(kept)->emplace_back(*record);
    return 0;
  };
  waits joiner{};
  joiner.sink = &out;
  const auto record = [](uint32_t type, pid_t pid, uint64_t time) {
    return tare_record{sizeof(tare_record), type, 0, 0, pid, pid, time};
  };
  const uint64_t chain[] = {UINT64_MAX - 0xffff, 0x401000};
  for (const pid_t execs : {8, 9}) {
    const tare_record leaves = record(TARE_RECORD_SWITCH_OUT, 7, 1);
    const tare_record exec = record(TARE_RECORD_EXEC, execs, 3);
    const tare_record returns = record(TARE_RECORD_SWITCH_IN, 7, kMillisecond);
    tare_sample waker{};
    waker.record = record(TARE_RECORD_WAKER_STACK, 8, 2);
    waker.record.size = sizeof waker;
    waker.chain = chain, waker.chain_length = 2, waker.kernel_depth = 1;
    waits_take_switch(&joiner, &leaves);
    waits_take_waker(&joiner, &waker, {7, false, true});
    waits_take_departure(&joiner, &exec);
    waits_take_switch(&joiner, &returns);
    waits_clear(&joiner);
  }
  const Records wakers = of_type(records, TARE_RECORD_WAKER_STACK);
  ASSERT_EQ(wakers.size(), 2U);
  EXPECT_THAT(wakers[0].chain, ElementsAre(chain[0]));
  EXPECT_THAT(wakers[1].chain, ElementsAre(chain[0], chain[1]));
  EXPECT_EQ(of_type(records, TARE_RECORD_WAIT).at(0).other_pid, 8);
}

// ---- Probes ----

class ProbeHits : public testing::Test {
 protected:
  void SetUp() override {
    out.context = &records;
    out.visit = [](const tare_record *record, void *kept) {
      static_cast<Records *>(kept)->emplace_back(*record);
      return 0;
    };
    probes.same_frame = 1;
  }
  void TearDown() override { thread_states_clear(&threads); }

  void hit(uint32_t type, uint64_t frame, const std::string &entry = "", pid_t thread = 7) {
    tare_sample sample{};
    sample.record = {sizeof sample, type, 0, 0, 1, thread, ++now};
    sample.ip = kAddress;
    sample.registers = &frame, sample.register_count = 1;
    sample.bytes = entry.data(), sample.byte_count = entry.size();
    probe_hit_take(&probes, thread_states_get(&threads, 1, thread), &sample, &out);
  }
  void begin(uint64_t frame) { hit(TARE_RECORD_BEGIN, frame); }
  void end(uint64_t frame) { hit(TARE_RECORD_END, frame); }

  template <typename Argument>
  static std::string entry_of(Argument argument, size_t heading = 8) {
    return std::string(heading, 'h').append(reinterpret_cast<const char *>(&kAddress), 8) +
           std::string(reinterpret_cast<const char *>(&argument), sizeof argument);
  }

  std::vector<std::string> kinds() const {
    std::vector<std::string> names;
    for (const Kept &kind : of_type(records, TARE_RECORD_KIND)) names.push_back(kind.text);
    return names;
  }

  // As "b1 e1", with "!" for an unbalanced mark and "-" for a gap.
  std::string marks() const {
    std::string text;
    for (const Kept &mark : records) {
      text += text.empty() ? "" : " ";
      if (mark.type == TARE_RECORD_DROPPED)
        text += "-";
      else if (mark.type == TARE_RECORD_END && mark.flags)
        text += "e!";
      else
        text += (mark.type == TARE_RECORD_BEGIN ? "b" : "e") + std::to_string(mark.id) +
                (mark.flags ? "!" : "");
    }
    return text;
  }

  static constexpr uint64_t kAddress = 0x401234;
  tare_probes probes{};
  thread_states threads{};
  sink out{};
  Records records;
  uint64_t now = 0;
};

TEST_F(ProbeHits, EndOnlyAtTheFrameOfTheBegin) {
  end(900), end(1000);
  begin(1000), end(900), end(1000);
  EXPECT_EQ(marks(), "b1 e1");
  EXPECT_EQ(records.back().time, now);
  EXPECT_EQ(out.totals.unbalanced_marks, 0U);
}

TEST_F(ProbeHits, OfARecursiveFunctionAreCountedAsUnbalanced) {
  begin(1000), begin(900), end(900), end(1000);
  EXPECT_EQ(marks(), "b1 b2! e2");
  EXPECT_EQ(out.totals.unbalanced_marks, 1U);
}

TEST_F(ProbeHits, NeverGiveACallThatWasLeftByAJumpItsCallersEnd) {
  begin(1000), begin(900), end(1000);
  EXPECT_EQ(marks(), "b1 b2! e!");
}

TEST_F(ProbeHits, DoNotPairAcrossAGap) {
  begin(1000);
  probe_hits_break(&threads, ++now, &out);
  end(1000), begin(1000), end(1000);
  EXPECT_EQ(marks(), "b1 - b2 e2");
}

TEST_F(ProbeHits, PairByThreadHoweverManyThereAre) {
  for (const uint32_t type : {TARE_RECORD_BEGIN, TARE_RECORD_END})
    for (pid_t thread = 1; thread <= 1000; thread++) hit(type, 1000, "", 64 * thread);
  const Records ends = of_type(records, TARE_RECORD_END);
  ASSERT_EQ(ends.size(), 1000U);
  for (const Kept &mark : ends) ASSERT_EQ(64 * mark.id, static_cast<uint64_t>(mark.tid));
}

TEST_F(ProbeHits, GiveANumberAsTheKind) {
  probes.kind = TARE_PROBE_NUMBER;
  for (const std::string &entry : {entry_of(INT64_MIN), entry_of(int64_t{42}, 16), entry_of(1)})
    hit(TARE_RECORD_BEGIN, 0, entry);
  EXPECT_THAT(kinds(), ElementsAre("-9223372036854775808", "42"));
}

TEST_F(ProbeHits, GiveTextAsTheKindCutBetweenCharacters) {
  probes.kind = TARE_PROBE_TEXT;
  const std::string most(TARE_MAX_KIND - 1, 'a');
  const auto with = [](const std::string &text, uint32_t length) {
    return entry_of(length << 16 | 20) + text + '\0';
  };
  for (const std::string &entry :
       {with("GET", 4), with(most + "é", 50), with(most + "bc", 50), with("", 0), with("x", 99)})
    hit(TARE_RECORD_BEGIN, 0, entry);
  EXPECT_THAT(kinds(), ElementsAre("GET", most, most + "b"));
}

}  // namespace
}  // namespace support
