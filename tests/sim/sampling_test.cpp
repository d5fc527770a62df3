// Sampling on the CPUs and kernels that the emulated machines are not: older, newer or faulty.
#include "model/sampling.h"

#include "fixture.h"
#include "support/samplers.h"

extern "C" {
#include "sampling/opening.h"
}

namespace sim {
namespace {

using support::every;
using support::in_batches;
using support::Kept;
using support::Sampler;
using testing::AllOf;
using testing::HasSubstr;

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
  hardware.loads_need_companion = true;
  return hardware;
}

SamplingHardware amd() {
  SamplingHardware hardware;
  hardware.is_amd = true;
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

Instruction tagged(uint64_t id) {
  Instruction instruction;
  instruction.r15 = TARE_TAG_SIGNATURE | id;
  return instruction;
}

TEST(Precision, IsTheBestThatAnOlderPmuHas) {
  for (const int most : {1, 2}) {
    SamplingMachine machine(intel(most));
    Sampler sampler(in_batches(every(1000, "cycles")));
    EXPECT_EQ(sampler->precision, most);
    EXPECT_EQ(sampler->mechanism, TARE_BY_BATCHED_PEBS);
    machine.unit.occur(1000);
    sampler.finish();
    const Kept sample = sampler.all().at(0);
    EXPECT_EQ((sample.flags & TARE_EXACT_IP) != 0, most >= 2);
    EXPECT_EQ(sample.ip == Instruction{}.ip, most >= 2);
  }
}

TEST(Precision, ThatIsRequiredFailsWithTheReason) {
  const SamplingMachine machine(intel(2));
  EXPECT_THAT(refusal(every(1000, "cycles:ppp")),
              AllOf(HasSubstr("precision 3"), HasSubstr("up to 2")));
  EXPECT_EQ(Sampler(every(1000, "cycles:p"))->precision, 1);
  EXPECT_EQ(Sampler(every(1000, "cycles:P"))->precision, 2);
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

TEST(Throttling, OfLoadsIsSeenThoughTheirCompanionTellsOfIt) {
  SamplingMachine machine(golden_cove());
  Sampler sampler(every(160, nullptr, TARE_SAMPLE_MEMORY));
  machine.unit.throttle();
  sampler.finish();
  EXPECT_EQ(sampler.totals.throttles, 1U);
}

TEST(Batching, IsGivenUpWhereTheKernelWouldPutSamplesAtTheWrongTime) {
  for (const int64_t error : {-60'000'000'000, 60'000'000'000}) {
    SamplingHardware hardware = skylake();
    hardware.record_time_error = error;
    SamplingMachine machine(hardware);
    Sampler sampler(in_batches(every(10, "cycles")));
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
  Sampler sampler(in_batches(every(10, "cycles", TARE_SAMPLE_TAG)));
  EXPECT_FALSE(sampler->has_time);
  machine.unit.occur(10, tagged(81'442));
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

TEST(PebsSample, InTheKernelTakesNoTagFromTheKernelsRegisters) {
  SamplingMachine machine(intel());
  Sampler sampler(every(10, "cycles", TARE_SAMPLE_TAG | TARE_SAMPLE_KERNEL));
  Instruction inside = tagged(7);
  inside.in_kernel = true;
  machine.unit.occur(10, inside);
  sampler.finish();
  EXPECT_EQ(sampler.all().at(0).flags, TARE_IN_KERNEL | TARE_EXACT_IP);
}

TEST(Ibs, WithTheSoftwareFilterServesAUserWhoMayNotSampleTheKernel) {
  const SamplingMachine machine(amd(), 2);
  Sampler sampler(every(1600, "cycles", TARE_SAMPLE_KERNEL));
  EXPECT_EQ(sampler->mechanism, TARE_BY_IBS);
  EXPECT_EQ(sampler->flags & TARE_SAMPLE_KERNEL, 0U);
  sampler.finish();
  EXPECT_THAT(sampler.notes(), HasSubstr("perf_event_paranoid is 2"));
  EXPECT_THAT(sampler.notes(), testing::Not(HasSubstr("Kernel mode is sampled too")));
}

TEST(Ibs, GoesOnAtANewPeriodAfterAThreadHasEnded) {
  const SamplingMachine machine(amd());
  sample_sources cycles{};
  cycles.count = 1;
  perf_event_attr &attr = cycles.items[0].attr;
  attr.sample_period = 1600, attr.precise_ip = 2, attr.pinned = 1;
  target threads[] = {{101, -1}, {102, -1}};
  const targets both = {threads, 2, 2}, second = {threads + 1, 1, 1};
  opening before{}, after{};
  ASSERT_EQ(opening_open(&before, &cycles, {&both, nullptr, true, false, false}, "cycles"), 0);
  ASSERT_EQ(opening_hand_over(nullptr, &before), 0);
  ASSERT_EQ(opening_open(&after, &cycles, {&second, nullptr, true, false, false}, "cycles"), 0);
  EXPECT_EQ(opening_hand_over(&before, &after), 0);
  EXPECT_FALSE(opening_read(&after).was_evicted);
  opening_close(&before);
  opening_close(&after);
}

TEST(Guests, GiveNoAddressThatTheHostsSymbolsCouldName) {
  SamplingMachine machine(amd());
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

}  // namespace
}  // namespace sim
