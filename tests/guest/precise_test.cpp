// Negotiating PEBS and IBS with Linux's drivers, and decoding their samples.
#include <optional>

#include "bare_event.h"
#include "hardware_test.h"
#include "settings.h"
#include "support/samplers.h"
#include "x86_loops.h"

namespace support {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr uint64_t kSamplePeriod = 100'000, kSamples = 30;

class X86Sampling : public OnCoreType<EmulatorTest> {
 protected:
  void SetUp() override {
    OnCoreType::SetUp();
    if (!IsSkipped()) limit_.emplace();
  }

  std::optional<SteadySampleLimit> limit_;
};

class Pebs : public X86Sampling {
 protected:
  void SetUp() override {
    if (!emulates_pebs()) GTEST_SKIP() << "this needs the emulator's PEBS";
    X86Sampling::SetUp();
  }
};

// Linux 6.1 has IBS only for whole CPUs.
bool threads_have_ibs() {
  perf_event_attr attr = user_mode_event(PERF_COUNT_HW_CPU_CYCLES);
  attr.exclude_kernel = 0, attr.disabled = 1, attr.precise_ip = 1, attr.sample_period = 1600;
  return emulates_amd() && BareEvent(attr).fd >= 0;
}

bool emulates_ibs() {
  return emulates_amd() && !emulates_kvm();
}

class Ibs : public X86Sampling {
 protected:
  void SetUp() override {
    if (!emulates_ibs()) GTEST_SKIP() << "this needs the emulator's IBS";
    X86Sampling::SetUp();
  }
};

EACH_CORE_TYPE(X86Sampling);
EACH_CORE_TYPE(Pebs);
EACH_CORE_TYPE(Ibs);

std::string refusal(const tare_sampler_options &options) {
  EXPECT_EQ(try_sampler(options), -EOPNOTSUPP) << tare_last_error();
  return tare_last_error();
}

bool is_in_loop(uint64_t ip) {
  return ip == reinterpret_cast<uintptr_t>(branch_loop_first) ||
         ip == reinterpret_cast<uintptr_t>(branch_loop_last);
}

struct SampledLoop {
  Records samples;
  uint64_t stack;
};

// Runs the loop for kSamples and a half periods, and finishes.
SampledLoop sample_loop(Sampler &sampler, uint64_t r15 = 0) {
  SampledLoop loop{{}, branch_loop((kSamples * kSamplePeriod + kSamplePeriod / 2) / 2, r15)};
  sampler.finish();
  for (const Kept &sample : sampler.all())
    if (is_in_loop(sample.ip)) loop.samples.push_back(sample);
  return loop;
}

int64_t pmu_interrupts() {
  std::ifstream table("/proc/interrupts");
  std::string word;
  while (table >> word && word != "PMI:") {
  }
  int64_t total = 0;
  for (int64_t on_one_cpu = 0; table >> on_one_cpu;) total += on_one_cpu;
  return total;
}

TEST_P(X86Sampling, TakesTheBestMechanismThatTheMachineHasAndReportsIt) {
  Sampler sampler(in_batches(every(kSamplePeriod, "cycles", TARE_SAMPLE_KERNEL)));
  const int precision = emulates_pebs() ? 3 : emulates_ibs() ? 2 : 0;
  EXPECT_EQ(sampler->precision, precision);
  EXPECT_EQ(sampler->mechanism, emulates_pebs()  ? TARE_BY_BATCHED_PEBS
                                : emulates_ibs() ? TARE_BY_IBS
                                                 : TARE_BY_OVERFLOW);
  const SampledLoop loop = sample_loop(sampler);
  EXPECT_NEAR(loop.samples.size(), kSamples, kSamples / 10.0);
  for (const Kept &sample : loop.samples) {
    EXPECT_EQ(sample.flags, precision >= 2 ? uint32_t{TARE_EXACT_IP} : 0U);
    EXPECT_EQ(sample.tid, thread_id());
    EXPECT_EQ(sample.cpu, place_.cpu());
  }
}

TEST_P(X86Sampling, PrecisionThatAKvmGuestLacksIsRefusedWithTheReason) {
  if (!emulates_kvm()) GTEST_SKIP() << "this needs a machine that is like a KVM guest";
  EXPECT_THAT(refusal(every(1000, "cycles", TARE_SAMPLE_PRECISE)),
              AllOf(HasSubstr("\"cycles\" precisely"), HasSubstr("no precise form")));
  EXPECT_THAT(refusal(every(1000, nullptr, TARE_SAMPLE_PRECISE)), HasSubstr("precisely"));
  EXPECT_THAT(refusal(every(1000, "cycles", TARE_SAMPLE_MEMORY)), HasSubstr("data addresses"));
  EXPECT_THAT(refusal(every(1000, "cycles:p")), HasSubstr("as was asked"));
  if (emulates_intel()) {
    EXPECT_THAT(refusal(every(100, "cpu/event=0xcd,umask=1,ldlat=3/")),
                HasSubstr("the only way that it works"));
  }
}

TEST_P(X86Sampling, APeriodIsRaisedToTheLeastThatTheCpuKeepsTo) {
  const Sampler sampler(every(1, "branch-misses"));  // which never occur
  EXPECT_EQ(sampler->period, emulates({"alderlake"}) && emulates_pebs() ? 128U : 2U);
}

TEST_P(X86Sampling, ARateAboveALoweredCeilingStartsAtTheCeilingAndReportsBoth) {
  limit_.reset();
  const Setting ceiling(kMaxSampleRate, 3000);
  tare_sampler_options options = every(0, "cycles");
  options.rate = 6000;
  Sampler sampler(options);
  EXPECT_EQ(sampler->rate, 3000U);
  sampler.finish();
  EXPECT_THAT(sampler.notes(), AllOf(HasSubstr("6000"), HasSubstr("3000")));
}

TEST_P(X86Sampling, ACeilingThatFallsMeanwhileIsToldOf) {
  limit_.reset();
  const Setting ceiling(kMaxSampleRate, 50'000);
  Sampler sampler(every(kSamplePeriod, "cycles"));
  ceiling.set(20'000);
  sampler.finish();
  EXPECT_THAT(sampler.notes(), HasSubstr("fell from 50000 to 20000"));
}

TEST_P(X86Sampling, ATimerTellsTheTagAndTheCallerOfSamplesInTheKernel) {
  Sampler sampler(every(kSamplePeriod, "cycles", TARE_SAMPLE_KERNEL | TARE_SAMPLE_TAG));
  read_zeros(100, TARE_TAG_SIGNATURE | 7);
  sampler.finish();
  size_t states = 0;
  for (const Kept &state : sampler.all(TARE_RECORD_USER_STATE)) {
    if (state.chain.size() != 2 || state.chain[1] != reinterpret_cast<uintptr_t>(read_zeros_return))
      continue;
    states++;
    EXPECT_EQ(state.flags, TARE_IN_KERNEL | TARE_HAS_TAG);
    EXPECT_EQ(state.tag, 7U);
    EXPECT_EQ(state.period, 0U);
  }
  EXPECT_GE(states, 2U);
  EXPECT_NEAR(states, sampler.all().size() * kSamplePeriod / 250e3, 2) << "one in 250 us";

  Sampler in_user_mode(every(kSamplePeriod, "cycles", TARE_SAMPLE_TAG));
  read_zeros(100, 0);
  in_user_mode.finish();
  EXPECT_THAT(in_user_mode.all(TARE_RECORD_USER_STATE), testing::IsEmpty());
}

TEST_P(Pebs, PrecisionIsWhatTheNameAsksFor) {
  Sampler next_instruction(every(kSamplePeriod, "cycles:p"));
  EXPECT_EQ(next_instruction->precision, 1);
  EXPECT_EQ(sample_loop(next_instruction).samples.size(), kSamples);
  EXPECT_EQ(Sampler(every(1000, "cycles:pp"))->precision, 2);
  EXPECT_EQ(Sampler(every(1000, "cycles:P"))->precision, 3);
}

// Before Ice Lake, the kernel opens other events with precision too, and they give no samples.
TEST_P(Pebs, IsChosenOnlyForAnEventThatItRecords) {
  for (const std::string name : {"cache-misses", "r4f2e", "cycles", "r20d1"}) {
    const bool has_records = !emulates({"skylake"}) || name == "cycles" || name == "r20d1";
    EXPECT_EQ(Sampler(in_batches(every(1000, name.c_str())))->mechanism,
              has_records ? TARE_BY_BATCHED_PEBS : TARE_BY_OVERFLOW)
        << name;
  }
}

// Whatever is asked for, the mechanism that is reported must be the one that the kernel uses.
TEST_P(Pebs, BatchingIsReportedExactlyWhenItHappens) {
  constexpr uint64_t kLayoutFlags = TARE_SAMPLE_KERNEL * 2;
  for (uint64_t flags = 0; flags < kLayoutFlags; flags++) {
    SCOPED_TRACE(testing::Message() << "flags " << flags);
    Sampler sampler(in_batches(every(kSamplePeriod, "cycles", flags)));
    const int64_t before = pmu_interrupts();
    ASSERT_NEAR(sample_loop(sampler).samples.size(), kSamples, kSamples / 10.0);
    const bool was_batched = pmu_interrupts() - before < int64_t{kSamples / 4};
    ASSERT_EQ(sampler->mechanism, was_batched ? TARE_BY_BATCHED_PEBS : TARE_BY_PEBS);
    ASSERT_EQ(sampler.notes().find("an interrupt for each") == std::string::npos, was_batched);
    // Only newer kernels batch latencies.
    if (flags & TARE_SAMPLE_CALL_CHAIN || !(flags & TARE_SAMPLE_MEMORY)) {
      ASSERT_EQ(was_batched, !(flags & TARE_SAMPLE_CALL_CHAIN));
    }
  }
}

TEST_P(Pebs, BatchingEndsWhenAskedToOrWithARateOrWithoutRdpmc) {
  const auto expect_an_interrupt_a_sample = [](const tare_sampler_options &options) {
    Sampler sampler(options);
    EXPECT_EQ(sampler->mechanism, TARE_BY_PEBS);
    const int64_t before = pmu_interrupts();
    const auto samples = static_cast<int64_t>(sample_loop(sampler).samples.size());
    EXPECT_GT(samples, 0);
    EXPECT_GE(pmu_interrupts() - before, samples);
  };
  expect_an_interrupt_a_sample(every(kSamplePeriod, "cycles", TARE_SAMPLE_UNBATCHED));
  tare_sampler_options by_rate = every(0, "cycles");
  by_rate.rate = 4000;
  expect_an_interrupt_a_sample(by_rate);
  const Setting user_reads(user_reads_file(), 0);
  expect_an_interrupt_a_sample(in_batches(every(kSamplePeriod, "cycles")));
}

TEST_P(Pebs, BatchesUnaskedOnlyWhereTheRecorderHasTimeToEmptyThem) {
  EXPECT_EQ(Sampler(every(1'000'000, "cycles"))->mechanism, TARE_BY_BATCHED_PEBS);
  Sampler hurried(every(10'000, "cycles"));
  EXPECT_EQ(hurried->mechanism, TARE_BY_PEBS);
  hurried.finish();
  EXPECT_THAT(hurried.notes(), HasSubstr("could fill"));
  tare_sampler_options options = every(0, "cycles");
  options.budget = 0.01;
  EXPECT_EQ(Sampler(options)->mechanism, TARE_BY_BATCHED_PEBS);
  options.budget = 0.5;
  EXPECT_EQ(Sampler(options)->mechanism, TARE_BY_PEBS);
  options.budget = 0.01, options.event = "r20d1";  // whose rate nothing bounds
  EXPECT_EQ(Sampler(options)->mechanism, TARE_BY_PEBS);
}

TEST_P(Pebs, ABudgetNeverFillsABatchSoon) {
  const uint64_t capacity = Sampler(in_batches(every(1000, "cycles"), 1'000'000))->batch;
  tare_sampler_options options = every(0, "cycles");
  options.budget = 0.01;
  options.costs = costs_with_alpha(10);
  // A cycle takes 1 ns.
  EXPECT_NEAR(Sampler(options)->period * capacity, 20e6, 1e5);
}

TEST_P(Pebs, TheLargestBatchJustFitsInTheCpusBuffer) {
  constexpr uint64_t kPeriod = 200;
  for (const tare_sampler_options &options : {every(kPeriod, "cycles"), every(kPeriod, "cycles:p"),
                                              every(kPeriod, "cycles", TARE_SAMPLE_TAG)}) {
    SCOPED_TRACE(testing::Message() << options.event << ", flags " << options.flags);
    Sampler sampler(in_batches(options, 1'000'000));
    const uint64_t batch = sampler->batch;
    // A context switch empties the batch, so one attempt may not show its interrupt.
    const auto interrupts_for = [&](uint64_t records) {
      int64_t most = 0;
      for (int attempt = 0; attempt < 3; attempt++) {
        const int64_t before = pmu_interrupts();
        usleep(20'000);
        Sampler run(in_batches(options, batch));
        branch_loop(records * kPeriod / 2, 0);
        tare_sampler_stop(run.get());
        most = std::max(most, pmu_interrupts() - before);
      }
      return most;
    };
    sampler.finish();
    EXPECT_EQ(interrupts_for(batch), 0);
    EXPECT_EQ(interrupts_for(batch + 25), 1);
  }
}

// On whole CPUs, its batch is emptied only when it has no id any more.
TEST_P(Pebs, TheLastBatchOfAThreadIsItsOwn) {
  Worker process(Worker::kProcess, [] {
    // One that waited for it would be woken earlier, and that switch would empty the batch.
    std::thread([] {
      branch_loop((kSamples * kSamplePeriod + kSamplePeriod / 2) / 2, 0);
    }).detach();
    usleep(20'000);
  });
  for (const uint64_t flags : {0, +TARE_SAMPLE_PER_THREAD}) {
    Sampler sampler(
        in_batches(every(kSamplePeriod, "cycles", flags | TARE_SAMPLE_KERNEL, process.id())));
    ASSERT_EQ(sampler->streams[0]->on_cpus, flags == 0);
    process.do_job();
    sampler.finish();
    const pid_t thread = sampler.all(TARE_RECORD_EXIT).at(0).tid;
    size_t own = 0;
    for (const Kept &sample : sampler.all())
      own += is_in_loop(sample.ip) && sample.pid == process.id() && sample.tid == thread;
    EXPECT_NEAR(own, kSamples, 1) << flags;
  }
}

TEST_P(Pebs, BatchedSamplesAreOnTheClockOfMarks) {
  constexpr uint64_t kSlackNs = 20'000, kPeriod = 2000, kMany = 5000;
  Sampler sampler(in_batches(every(kPeriod, "cycles")));
  ASSERT_EQ(sampler->mechanism, TARE_BY_BATCHED_PEBS);
  usleep(3000);
  const int64_t interrupts = pmu_interrupts();
  const uint64_t before = record_clock_ns();
  branch_loop(kMany * kPeriod / 2, 0);
  const uint64_t after = record_clock_ns();
  // No floor: a context switch also empties the batch, without an interrupt.
  EXPECT_LE(pmu_interrupts() - interrupts, int64_t{kMany / 100});
  usleep(3000);
  sampler.finish();
  std::vector<uint64_t> times;
  for (const Kept &sample : sampler.all())
    if (is_in_loop(sample.ip)) times.push_back(sample.time);
  ASSERT_NEAR(times.size(), kMany, 1);
  EXPECT_NEAR(times.front(), before, kSlackNs);
  EXPECT_NEAR(times.back(), after, kSlackNs);
}

TEST_P(Pebs, ASampleHasTheRecordedInstructionAndRegisters) {
  enum { kStackPointer = 7, kInstructionPointer = 8, kR8 = 10 };  // places in the sample
  const uint64_t tag = TARE_TAG_SIGNATURE | 7;
  for (const uint64_t flags : {0, +TARE_SAMPLE_CALL_CHAIN}) {
    Sampler sampler(in_batches(
        every(kSamplePeriod, "cycles", flags | TARE_SAMPLE_REGISTERS | TARE_SAMPLE_TAG)));
    const SampledLoop loop = sample_loop(sampler, tag);
    ASSERT_EQ(loop.samples.size(), kSamples);
    for (const Kept &sample : loop.samples) {
      EXPECT_EQ(sample.period, kSamplePeriod);
      EXPECT_EQ(sample.flags, TARE_HAS_TAG | TARE_EXACT_IP);
      EXPECT_EQ(sample.tag, 7U);
      EXPECT_EQ(sample.chain.empty() ? 0 : sample.chain[0], flags != 0 ? sample.ip : 0);
      EXPECT_EQ(sample.registers.at(kStackPointer), loop.stack);
      EXPECT_EQ(sample.registers.at(kInstructionPointer), sample.ip);
      EXPECT_THAT(std::vector(sample.registers.begin() + kR8, sample.registers.end()),
                  testing::ElementsAre(108, 109, 110, 111, 112, 113, 114, tag));
    }
  }
}

// To the emulator, each instruction loads from the stack pointer and hits the first cache.
void expect_loads_from_the_stack(const SampledLoop &loop) {
  ASSERT_NEAR(loop.samples.size(), kSamples, kSamples / 10.0);
  for (const Kept &sample : loop.samples) {
    const perf_mem_data_src source{sample.data_source};
    EXPECT_EQ(sample.address, loop.stack);
    EXPECT_EQ(source.mem_op, PERF_MEM_OP_LOAD);
    EXPECT_TRUE(source.mem_lvl & PERF_MEM_LVL_L1 || source.mem_lvl_num == PERF_MEM_LVLNUM_L1);
  }
}

TEST_P(Pebs, MemorySamplingTakesLoadsUnlessAnEventIsNamed) {
  Sampler loads(every(kSamplePeriod, nullptr, TARE_SAMPLE_MEMORY));
  EXPECT_STREQ(loads->event, "mem-loads");
  const SampledLoop loop = sample_loop(loads);
  expect_loads_from_the_stack(loop);
  EXPECT_EQ(loop.samples.at(0).latency, 7U);
  EXPECT_NEAR(loads.totals.events, kSamples * kSamplePeriod, kSamplePeriod)
      << "the total of such an event is its own count";
  EXPECT_THAT(loads.notes(), Not(HasSubstr("mean nothing")));

  Sampler cycles(every(kSamplePeriod, "cycles", TARE_SAMPLE_MEMORY));
  cycles.finish();
  EXPECT_THAT(cycles.notes(), HasSubstr("those of \"cycles\" mean nothing"));
}

TEST_P(Ibs, TakesCyclesAndLeavesOtherEventsToOverflow) {
  {
    Sampler sampler(every(kSamplePeriod + 8, nullptr, TARE_SAMPLE_KERNEL | TARE_SAMPLE_MEMORY));
    EXPECT_STREQ(sampler->event, "cycles");
    EXPECT_EQ(sampler->mechanism, TARE_BY_IBS);
    expect_loads_from_the_stack(sample_loop(sampler));
    EXPECT_EQ(sampler.totals.sampled_events, sampler.totals.samples * kSamplePeriod)
        << "each weighs the period that IBS really uses";
    EXPECT_THAT(sampler.notes(), AllOf(HasSubstr("100008"), HasSubstr("100000")));
  }
  EXPECT_EQ(Sampler(every(5, "cycles", TARE_SAMPLE_KERNEL))->period, 144U);
  EXPECT_EQ(Sampler(every(kSamplePeriod, "instructions", TARE_SAMPLE_KERNEL))->mechanism,
            TARE_BY_OVERFLOW);
  EXPECT_THAT(refusal(every(1000, "instructions", TARE_SAMPLE_PRECISE)),
              HasSubstr("IBS takes only"));
}

TEST_P(Ibs, SaysSoIfItsNameBringsKernelModeThatTheOptionsLeftOut) {
  for (const uint64_t flags : {0, +TARE_SAMPLE_KERNEL}) {
    Sampler sampler(every(kSamplePeriod, "cycles:uk", flags));
    sampler.finish();
    EXPECT_EQ(sampler.notes().find("Kernel mode is sampled too") != std::string::npos, flags == 0);
  }
}

// These kernels have no software filter for IBS.
TEST_P(Ibs, GivesWayToOverflowForAUserWhoMayNotSampleTheKernel) {
  const Setting paranoid(kParanoid, 2);
  in_child([] {
    ASSERT_TRUE(drop_privileges());
    Sampler sampler(every(kSamplePeriod, "cycles", TARE_SAMPLE_KERNEL));
    EXPECT_EQ(sampler->mechanism, TARE_BY_OVERFLOW);
    EXPECT_EQ(sampler->flags & TARE_SAMPLE_KERNEL, 0U);
    EXPECT_EQ(sample_loop(sampler).samples.size(), kSamples);
    EXPECT_THAT(sampler.notes(), HasSubstr("perf_event_paranoid is 2"));
  });
}

TEST_P(Ibs, GoesOnWholeCpusOnlyIfItMustAndMay) {
  const bool on_threads = threads_have_ibs();
  EXPECT_EQ(Sampler(every(kSamplePeriod, "cycles", TARE_SAMPLE_KERNEL))->streams[0]->on_cpus,
            !on_threads);
  const auto expect_threads_only = [on_threads](uint64_t flags) {
    EXPECT_EQ(Sampler(every(kSamplePeriod, "cycles", flags))->mechanism,
              on_threads ? TARE_BY_IBS : TARE_BY_OVERFLOW);
    if (on_threads) return;
    EXPECT_THAT(refusal(every(kSamplePeriod, "cycles:pp", flags)), HasSubstr("only whole CPUs"));
  };
  expect_threads_only(TARE_SAMPLE_KERNEL | TARE_SAMPLE_PER_THREAD);
  const Setting paranoid(kParanoid, 1);
  in_child([&] {
    ASSERT_TRUE(drop_privileges());
    expect_threads_only(TARE_SAMPLE_KERNEL);
  });
}

TEST_P(Ibs, TakesPerfsNames) {
  for (const std::string name : {"ibs_op//", "ibs_op/cnt_ctl=0/", "ibs_op/cnt_ctl=1/"}) {
    Sampler sampler(every(kSamplePeriod, name.c_str(), TARE_SAMPLE_KERNEL));
    EXPECT_EQ(sampler->mechanism, TARE_BY_IBS) << name;
    EXPECT_EQ(sampler->type == PERF_TYPE_HARDWARE, name != "ibs_op/cnt_ctl=1/") << name;
    EXPECT_NEAR(sample_loop(sampler).samples.size(), kSamples, kSamples / 10.0) << name;
    EXPECT_NEAR(sampler.totals.events, kSamples * kSamplePeriod, 5 * kSamplePeriod) << name;
  }
}

TEST_P(Ibs, GivesWayToOverflowWhenGuestsAreLeftOut) {
  EXPECT_EQ(Sampler(every(kSamplePeriod, "cycles:H", TARE_SAMPLE_KERNEL))->mechanism,
            TARE_BY_OVERFLOW);
}

}  // namespace
}  // namespace support
