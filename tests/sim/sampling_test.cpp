// Negotiating PEBS and IBS, and decoding their samples.
#include "model/sampling.h"

#include "fixture.h"
#include "support/samplers.h"

extern "C" {
#include "sampling/stream.h"
}

namespace sim {
namespace {

using support::every;
using support::Kept;
using support::Sampler;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kR15 = 23;
const std::string kDevices = "/sys/bus/event_source/devices/";

SamplingHardware intel(int max_precise = 3) {
  SamplingHardware hardware;
  hardware.max_precise = max_precise;
  return hardware;
}

SamplingHardware skylake() {
  SamplingHardware hardware;
  hardware.records_every_event = false;
  return hardware;
}

SamplingHardware golden_cove() {
  SamplingHardware hardware;
  hardware.is_golden_cove = true;
  return hardware;
}

SamplingHardware amd(bool has_software_filter) {
  SamplingHardware hardware;
  hardware.is_amd = true;
  hardware.has_software_filter = has_software_filter;
  return hardware;
}

struct SamplingMachine {
  explicit SamplingMachine(const SamplingHardware &hardware, int paranoid = 1)
      : kernel(described(hardware, paranoid)), unit(hardware) {}

  static Machine described(const SamplingHardware &hardware, int paranoid) {
    Machine machine;
    machine.paranoid = paranoid;
    if (hardware.is_amd) {
      machine.extra_files[kDevices + "ibs_op/type"] = "11\n";
    } else {
      machine.extra_files[kDevices + "cpu/format/ldlat"] = "config1:0-15\n";
      machine.extra_files[kDevices + "cpu/events/mem-loads"] = "event=0xcd,umask=0x1,ldlat=3\n";
    }
    return machine;
  }

  CheckedKernel kernel;
  SamplingUnit unit;
};

std::string refusal(const tare_sampler_options &options) {
  EXPECT_EQ(support::try_sampler(options), -EOPNOTSUPP) << tare_last_error();
  return tare_last_error();
}

Instruction tagged_load(uint64_t id) {
  Instruction load;
  load.address = 0x7f0012345678, load.latency = 212, load.data_source = 0x68100142;
  for (size_t number = 0; number < load.registers.size(); number++)
    load.registers[number] = 100 + number;
  load.registers[kR15] = TARE_TAG_SIGNATURE | id;
  load.callers = {0x402000, 0x403000};
  return load;
}

TEST(Precision, IsTheBestThatThePmuHasAndIsReported) {
  for (const int most : {0, 1, 2, 3}) {
    SamplingMachine machine(intel(most));
    Sampler sampler(every(1000, "cycles"));
    EXPECT_EQ(sampler->precision, most);
    EXPECT_EQ(sampler->mechanism, most ? TARE_BY_BATCHED_PEBS : TARE_BY_OVERFLOW);
    machine.unit.occur(1000);
    sampler.finish();
    const Kept sample = sampler.all().at(0);
    EXPECT_EQ((sample.flags & TARE_EXACT_IP) != 0, most >= 2);
    EXPECT_EQ(sample.ip == Instruction{}.ip, most >= 2);
  }
}

TEST(Precision, ThatIsRequiredFailsWithTheReason) {
  {
    const SamplingMachine machine(intel(0));
    EXPECT_THAT(refusal(every(1000, "cycles", TARE_SAMPLE_PRECISE)),
                AllOf(HasSubstr("\"cycles\" precisely"), HasSubstr("no precise form")));
    EXPECT_THAT(refusal(every(1000, nullptr, TARE_SAMPLE_PRECISE)), HasSubstr("precisely"));
    EXPECT_THAT(refusal(every(1000, "cycles", TARE_SAMPLE_MEMORY)), HasSubstr("data addresses"));
    EXPECT_THAT(refusal(every(1000, "cycles:p")), HasSubstr("as was asked"));
  }
  const SamplingMachine machine(intel(2));
  EXPECT_THAT(refusal(every(1000, "cycles:ppp")),
              AllOf(HasSubstr("precision 3"), HasSubstr("up to 2")));
  EXPECT_EQ(Sampler(every(1000, "cycles:p"))->precision, 1);
  EXPECT_EQ(Sampler(every(1000, "cycles:P"))->precision, 2);
}

TEST(Precision, IsSetByAnEventThatWorksNoOtherWay) {
  {
    SamplingMachine machine(intel(2));
    Sampler sampler(every(100, "cpu/mem-loads/"));
    EXPECT_EQ(machine.unit.attr().precise_ip, 2U);
    machine.unit.occur(1234);
    sampler.finish();
    EXPECT_EQ(sampler.totals.events, 1234) << "the total of such an event is its own count";
  }
  const SamplingMachine machine(intel(0));
  EXPECT_THAT(refusal(every(100, "cpu/mem-loads/")), HasSubstr("the only way that it works"));
}

TEST(Precision, FallsToOverflowForAnEventThatPebsCannotTake) {
  SamplingHardware hardware = intel();
  hardware.imprecise = {kInstructions};
  const SamplingMachine machine(hardware);
  EXPECT_EQ(Sampler(every(1000, "instructions"))->mechanism, TARE_BY_OVERFLOW);
}

TEST(Precision, IsNotChosenForAnEventThatWouldOpenAndGiveNoSamples) {
  for (const SamplingHardware &hardware : {skylake(), intel()}) {
    SamplingMachine machine(hardware);
    for (const std::string name : {"cache-misses", "r4f2e", "cycles", "r20d1"}) {
      Sampler sampler(every(1000, name.c_str()));
      machine.unit.occur(3000);
      sampler.finish();
      const bool has_records = hardware.records_every_event || name == "cycles" || name == "r20d1";
      EXPECT_EQ(sampler->mechanism, has_records ? TARE_BY_BATCHED_PEBS : TARE_BY_OVERFLOW) << name;
      EXPECT_EQ(sampler.totals.samples, 3U) << name;
    }
  }
}

TEST(Precision, ThatWasAskedForAndGaveNothingIsExplained) {
  for (const SamplingHardware &hardware : {skylake(), intel()}) {
    SamplingMachine machine(hardware);
    Sampler sampler(every(10, "cache-misses:pp"));
    machine.kernel.work(2000);
    machine.unit.occur(2000);
    sampler.finish();
    EXPECT_EQ(sampler.notes().find("PEBS recorded nothing") == std::string::npos,
              hardware.records_every_event);
  }
}

TEST(Period, IsRaisedToTheLeastThatTheCpuKeepsTo) {
  for (const auto &[hardware, least] : {std::pair{intel(0), 2U}, {golden_cove(), 128U}}) {
    SamplingMachine machine(hardware);
    Sampler sampler(every(1, "cycles"));
    EXPECT_EQ(sampler->period, least);
    machine.unit.occur(1280);
    sampler.finish();
    EXPECT_EQ(sampler.totals.sampled_events, 1280U);
  }
}

TEST(MemorySampling, TakesLoadsUnlessAnEventIsNamed) {
  for (const SamplingHardware &hardware : {skylake(), golden_cove(), amd(true)}) {
    SamplingMachine machine(hardware);
    Sampler sampler(every(160, nullptr, TARE_SAMPLE_MEMORY));
    EXPECT_STREQ(sampler->event, hardware.is_amd ? "cycles" : "mem-loads");
    machine.unit.occur(160, tagged_load(0));
    machine.unit.throttle();
    sampler.finish();
    EXPECT_EQ(sampler.all().at(0).address, tagged_load(0).address);
    EXPECT_EQ(sampler.totals.throttles, 1U);
    EXPECT_THAT(sampler.notes(), testing::Not(HasSubstr("mean nothing")));
  }
  const SamplingMachine machine(intel());
  Sampler sampler(every(160, "cycles", TARE_SAMPLE_MEMORY));
  sampler.finish();
  EXPECT_THAT(sampler.notes(), HasSubstr("those of \"cycles\" mean nothing"));
}

// Whatever is asked for, the mechanism that is reported must be the one that the kernel uses.
TEST(Batching, IsReportedExactlyWhenItHappens) {
  constexpr uint64_t kLayoutFlags = TARE_SAMPLE_KERNEL * 2;
  int batched_layouts = 0;
  for (unsigned traits = 0; traits < 16; traits++) {
    SamplingHardware hardware = intel();
    hardware.records_have_time = traits & 1, hardware.batches_latency = traits & 2;
    hardware.user_time = traits & 4, hardware.user_rdpmc = traits & 8;
    SamplingMachine machine(hardware);
    for (uint64_t flags = 0; flags < kLayoutFlags; flags++) {
      SCOPED_TRACE(testing::Message() << "traits " << traits << ", flags " << flags);
      Sampler sampler(every(10, "cycles", flags));
      machine.unit.interrupts = 0;
      machine.unit.occur(30);
      sampler.finish();
      const bool should_batch =
          hardware.user_rdpmc && !(flags & TARE_SAMPLE_CALL_CHAIN) &&
          (hardware.batches_latency || !(flags & TARE_SAMPLE_MEMORY)) &&
          ((hardware.records_have_time && hardware.user_time) || flags & TARE_SAMPLE_TAG);
      ASSERT_EQ(sampler->mechanism, should_batch ? TARE_BY_BATCHED_PEBS : TARE_BY_PEBS);
      ASSERT_EQ(machine.unit.interrupts, should_batch ? 0U : 3U);
      ASSERT_EQ(sampler.totals.samples, 3U);
      ASSERT_EQ(sampler.notes().find("an interrupt for each") == std::string::npos, should_batch);
      batched_layouts += should_batch;
    }
  }
  EXPECT_GT(batched_layouts, 0);
}

TEST(Batching, EndsWhenAskedToOrWithARate) {
  SamplingMachine machine(intel());
  tare_sampler_options by_rate = every(0, "cycles");
  by_rate.rate = 10;
  for (const tare_sampler_options &options :
       {every(10, "cycles", TARE_SAMPLE_UNBATCHED), by_rate}) {
    const Sampler sampler(options);
    machine.unit.interrupts = 0;
    machine.unit.occur(50);
    EXPECT_EQ(sampler->mechanism, TARE_BY_PEBS);
    EXPECT_EQ(machine.unit.interrupts, 5U);
  }
}

TEST(Batching, PutsTheSchedulersClockOnTheClockOfMarks) {
  constexpr uint64_t kSlackNs = 20'000;
  SamplingMachine machine(intel());
  Sampler sampler(every(10, "cycles"));
  ASSERT_FALSE(machine.unit.attr().use_clockid);
  usleep(3000);
  const uint64_t before = support::record_clock_ns();
  machine.unit.occur(10 * (2 * SamplingUnit::kBatch + 5));
  const uint64_t after = support::record_clock_ns();
  usleep(3000);
  sampler.finish();
  EXPECT_EQ(machine.unit.interrupts, 2U);
  ASSERT_EQ(sampler.totals.samples, 2 * SamplingUnit::kBatch + 5)
      << "the last batch comes at the stop";
  EXPECT_GE(sampler.all().front().time, before - kSlackNs);
  EXPECT_LE(sampler.all().back().time, after + kSlackNs);
}

TEST(Batching, IsGivenUpWhereTheKernelWouldPutSamplesAtTheWrongTime) {
  for (const int64_t error : {-60'000'000'000, 60'000'000'000}) {
    SamplingHardware hardware = skylake();
    hardware.record_time_error = error;
    SamplingMachine machine(hardware);
    Sampler sampler(every(10, "cycles"));
    const uint64_t before = support::record_clock_ns();
    machine.unit.occur(10);
    const uint64_t after = support::record_clock_ns();
    sampler.finish();
    EXPECT_THAT(sampler.all().at(0).time, support::Within(before, after));
    EXPECT_THAT(sampler.notes(), HasSubstr("a usable time"));
  }
}

TEST(Batching, WithoutTimeStillTiesSamplesToRequestsByTheTag) {
  SamplingHardware haswell = intel(2);
  haswell.records_have_time = false;
  SamplingMachine machine(haswell);
  Sampler sampler(every(10, "cycles", TARE_SAMPLE_TAG));
  EXPECT_FALSE(sampler->has_time);
  machine.unit.occur(10, tagged_load(81'442));
  machine.unit.collide();
  machine.unit.occur(10);
  sampler.finish();
  ASSERT_EQ(sampler.all().size(), 2U);
  EXPECT_EQ(sampler.all()[0].flags, TARE_HAS_TAG | TARE_ROUGH_TIME | TARE_EXACT_IP);
  EXPECT_EQ(sampler.all()[0].tag, 81'442U);
  EXPECT_EQ(sampler.all()[1].flags, TARE_ROUGH_TIME | TARE_EXACT_IP);
  EXPECT_EQ(sampler.totals.lost, 2U);
  EXPECT_THAT(sampler.notes(), HasSubstr("no usable time"));
}

TEST(PebsSample, HasTheRecordedInstructionRegistersAndData) {
  SamplingMachine machine(intel());
  Sampler sampler(every(500, "mem-loads",
                        TARE_SAMPLE_CALL_CHAIN | TARE_SAMPLE_REGISTERS | TARE_SAMPLE_MEMORY |
                            TARE_SAMPLE_TAG | TARE_SAMPLE_KERNEL));
  const Instruction load = tagged_load(7);
  machine.unit.occur(500, load);
  sampler.finish();
  const Kept sample = sampler.all().at(0);
  EXPECT_EQ(sample.period, 500U);
  EXPECT_EQ(sample.tid, gettid());
  EXPECT_EQ(sample.address, load.address);
  EXPECT_EQ(sample.latency, load.latency);
  EXPECT_EQ(sample.data_source, load.data_source);
  EXPECT_EQ(sample.tag, 7U);
  EXPECT_THAT(sample.chain, ElementsAre(load.ip, 0x402000, 0x403000));
  EXPECT_THAT(sample.registers,
              ElementsAre(100, 101, 102, 103, 104, 105, 106, 107, load.ip, 109, 116, 117, 118, 119,
                          120, 121, 122, load.registers[kR15]));
}

TEST(PebsSample, InTheKernelTakesNoTagFromTheKernelsRegisters) {
  SamplingMachine machine(intel());
  Sampler sampler(every(10, "cycles", TARE_SAMPLE_TAG | TARE_SAMPLE_KERNEL));
  Instruction inside = tagged_load(7);
  inside.in_kernel = true;
  machine.unit.occur(10, inside);
  sampler.finish();
  EXPECT_EQ(sampler.all().at(0).flags, TARE_IN_KERNEL | TARE_EXACT_IP);
}

TEST(Ibs, TakesCyclesAndLeavesOtherEventsToOverflow) {
  SamplingMachine machine(amd(false));
  Sampler sampler(every(1000, "cycles", TARE_SAMPLE_KERNEL | TARE_SAMPLE_MEMORY));
  EXPECT_EQ(sampler->mechanism, TARE_BY_IBS);
  EXPECT_EQ(sampler->precision, 2);
  machine.unit.occur(992 * 3, tagged_load(0));
  sampler.finish();
  EXPECT_EQ(sampler.totals.sampled_events, 992U * 3)
      << "each weighs the period that IBS really uses";
  EXPECT_EQ(sampler.all().at(0).latency, 212U);
  EXPECT_THAT(sampler.notes(), AllOf(HasSubstr("1000"), HasSubstr("992")));
  EXPECT_EQ(Sampler(every(5, "cycles", TARE_SAMPLE_KERNEL))->period, 144U);
  EXPECT_EQ(Sampler(every(1000, "instructions", TARE_SAMPLE_KERNEL))->mechanism, TARE_BY_OVERFLOW);
  EXPECT_THAT(refusal(every(1000, "instructions", TARE_SAMPLE_PRECISE)),
              HasSubstr("IBS takes only"));
}

TEST(Ibs, NeedsTheSoftwareFilterForAUserWhoMayNotSampleTheKernel) {
  for (const bool has_filter : {false, true}) {
    SamplingMachine machine(amd(has_filter), 2);
    Sampler sampler(every(1600, "cycles", TARE_SAMPLE_KERNEL));
    EXPECT_EQ(sampler->mechanism, has_filter ? TARE_BY_IBS : TARE_BY_OVERFLOW);
    EXPECT_EQ(sampler->flags & TARE_SAMPLE_KERNEL, 0U);
    sampler.finish();
    EXPECT_THAT(sampler.notes(), HasSubstr("perf_event_paranoid is 2"));
  }
}

TEST(Ibs, SaysSoIfItsNameBringsKernelModeThatTheOptionsLeftOut) {
  const SamplingMachine machine(amd(true));
  for (const bool has_kernel : {false, true}) {
    Sampler sampler(every(1600, has_kernel ? "cycles:uk" : "cycles", 0));
    sampler.finish();
    EXPECT_EQ(sampler.notes().find("Kernel mode is sampled too") != std::string::npos, has_kernel);
  }
}

TEST(Ibs, GoesOnAtANewPeriodAfterAThreadHasEnded) {
  const SamplingMachine machine(amd(true));
  sources cycles{};
  cycles.count = 1;
  perf_event_attr &attr = cycles.items[0].attr;
  attr.sample_period = 1600, attr.precise_ip = 2, attr.pinned = 1;
  target threads[] = {{101, -1}, {102, -1}};
  const targets both = {threads, 2, 2}, second = {threads + 1, 1, 1};
  stream before{}, after{};
  ASSERT_EQ(stream_open(&before, &cycles, {&both, nullptr, true, false}, "cycles"), 0);
  ASSERT_EQ(stream_hand_over(nullptr, &before), 0);
  ASSERT_EQ(stream_open(&after, &cycles, {&second, nullptr, true, false}, "cycles"), 0);
  EXPECT_EQ(stream_hand_over(&before, &after), 0);
  EXPECT_FALSE(stream_read(&after).was_evicted);
  stream_close(&before);
  stream_close(&after);
}

TEST(Guests, AreLeftOutByOverflowAsIbsCannot) {
  SamplingMachine machine(amd(true));
  const Sampler sampler(every(1600, "cycles:H", TARE_SAMPLE_KERNEL));
  EXPECT_EQ(sampler->mechanism, TARE_BY_OVERFLOW);
  EXPECT_TRUE(machine.unit.attr().exclude_guest);
}

TEST(Guests, GiveNoAddressThatTheHostsSymbolsCouldName) {
  SamplingMachine machine(amd(true));
  Sampler sampler(every(1600, "cycles", TARE_SAMPLE_KERNEL));
  Instruction instruction;
  instruction.ip = 0xffffffff81234560, instruction.in_kernel = true;
  machine.unit.occur(1600, instruction);
  instruction.in_guest = true;
  machine.unit.occur(1600, instruction);
  sampler.finish();
  EXPECT_EQ(sampler.all().at(0).ip, instruction.ip);
  EXPECT_EQ(sampler.all().at(1).ip, 0U);
  EXPECT_EQ(sampler.all().at(1).flags & (TARE_IN_KERNEL | TARE_EXACT_IP), TARE_IN_KERNEL);
}

TEST(Guests, AreLeftOutWhereThePmuInsistsUnlessOnlyTheyAreWanted) {
  SamplingMachine machine(intel(0));
  machine.kernel.refuse_open = [](const perf_event_attr &attr) {
    return attr.type != PERF_TYPE_SOFTWARE && !attr.exclude_guest ? EOPNOTSUPP : 0;
  };
  Sampler sampler(every(1000, "cycles"));
  machine.kernel.work(7);
  sampler.finish();
  EXPECT_EQ(sampler.totals.events, 7 * rate(kCycles));
  Set set("cycles,cycles:G");
  set.start();
  EXPECT_EQ(set.stop(), (Values{0, TARE_MISSING}));
}

TEST(HybridTotal, IsNotScaledForTimeOnAnotherTypeOfCore) {
  Machine hybrid;
  hybrid.pmus = {{"cpu_core", PERF_TYPE_RAW, "0"}, {"cpu_atom", 10, "1"}};
  for (const auto &[name, events] : {std::pair{"cpu_core/cycles/", 100}, {"cycles", 400}}) {
    CheckedKernel kernel(hybrid);
    const SamplingUnit unit(intel());
    Sampler sampler(every(1000, name));
    kernel.work(100);
    kernel.elapse(kAge);
    kernel.migrate("cpu_atom");
    kernel.work(300);
    kernel.elapse(kAge);
    sampler.finish();
    EXPECT_EQ(sampler.totals.events, events) << name;
    EXPECT_EQ(sampler.totals.coverage, 1) << name;
  }
}

TEST(HybridTotal, IsCountedOnArmUnderAKernelThatTakesNoGenericEventForOneType) {
  Machine hybrid;
  hybrid.pmus = {{"armv8_cortex_a55", 8, "0"}, {"armv8_cortex_a76", 9, "1"}};
  for (const Pmu &pmu : hybrid.pmus)
    hybrid.extra_files[kDevices + pmu.name + "/events/cpu_cycles"] = "event=0x0011\n";
  CheckedKernel kernel(hybrid);
  kernel.refuse_open = [](const perf_event_attr &attr) {
    return attr.type == PERF_TYPE_HARDWARE ? ENOENT : 0;
  };
  const SamplingUnit unit(intel(0));
  Sampler sampler(every(1000, "cycles"));
  EXPECT_EQ(sampler->type, PERF_TYPE_HARDWARE) << "a report must still know it for cycles";
  kernel.work(100);
  sampler.finish();
  EXPECT_EQ(sampler.totals.events, 100 * rate(raw(0x11)));
}

TEST(Rate, AboveALoweredCeilingStartsAtTheCeilingAndReportsBoth) {
  Machine slowed;
  slowed.extra_files["/proc/sys/kernel/perf_event_max_sample_rate"] = "3000\n";
  const CheckedKernel kernel(slowed);
  SamplingUnit unit(intel(0));
  tare_sampler_options options = every(0, "cycles");
  options.rate = 6000;
  Sampler sampler(options);
  EXPECT_EQ(unit.attr().sample_freq, 3000U);
  sampler.finish();
  EXPECT_THAT(sampler.notes(), AllOf(HasSubstr("6000"), HasSubstr("3000")));
}

}  // namespace
}  // namespace sim
