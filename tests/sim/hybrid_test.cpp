// A CPU with two types of core.
#include "fixture.h"
#include "support/catalog.h"

namespace sim {
namespace {

Machine alder_lake() {
  Machine machine;
  machine.pmus = {Pmu{}, Pmu{}};
  machine.pmus[0].name = "cpu_core";
  machine.pmus[0].cpus = "0";
  machine.pmus[1].name = "cpu_atom";
  machine.pmus[1].type = 10;
  machine.pmus[1].cpus = "1";
  machine.paranoid = 0;
  machine.extra_files["/sys/devices/system/cpu/online"] = "0-1\n";
  return machine;
}

class Hybrid : public Test {
 protected:
  void run_on(const char *type, int64_t units, uint64_t ns = kAge) {
    kernel.migrate(type);
    kernel.work(units);
    kernel.elapse(ns);
  }

  static std::vector<tare_detail> split(Set &set, int index) {
    std::vector<tare_detail> parts(2);
    parts.resize(tare_split(set.get(), index, parts.data(), sizeof(tare_detail), 2));
    return parts;
  }

  support::ScopedVariable cpu{"TARE_CPU", "alderlake"};
  CheckedKernel kernel{alder_lake()};
};

TEST_F(Hybrid, NamesEncodeForEachType) {
  EXPECT_EQ(support::encoding_of("PAPI_TOT_INS"), "0:400000001:u 0:a00000001:u");
  EXPECT_EQ(support::encoding_of("r3c"), "4:3c:u a:3c:u");
  EXPECT_EQ(support::encoding_of("cpu/event=0x3c/"), "4:3c:u a:3c:u");
  EXPECT_EQ(support::encoding_of("cpu_atom/cycles/k"), "0:a00000000:k");
  EXPECT_EQ(support::encoding_of("cpu_core/PAPI_BR_NTK/"), "4:10c4:u");
  support::expect_every_name_parses_back(support::Catalog::query());
}

TEST_F(Hybrid, WorkOnBothTypesIsAddedAndNotScaled) {
  for (const uint64_t flags : {uint64_t{0}, uint64_t{TARE_SYSCALL_READS}}) {
    Set set("PAPI_TOT_CYC,PAPI_TOT_INS", flags);
    set.start();
    run_on("cpu_core", 600);
    EXPECT_EQ(set.read(), counts({kCycles, kInstructions}, 600));
    EXPECT_EQ(set.result(), 0);
    run_on("cpu_atom", 400);
    EXPECT_EQ(set.stop(), counts({kCycles, kInstructions}, 1000));
    EXPECT_EQ(set.result(), 0);
    EXPECT_EQ(set.details()[0].coverage, 1);

    const auto parts = split(set, 1);
    ASSERT_EQ(parts.size(), 2U);
    EXPECT_STREQ(parts[0].name, "cpu_core");
    EXPECT_EQ(parts[0].value, 600 * rate(kInstructions));
    EXPECT_STREQ(parts[1].name, "cpu_atom");
    EXPECT_EQ(parts[1].value, 400 * rate(kInstructions));
    EXPECT_NEAR(parts[1].running_ns, kAge, 1e10);
  }
}

TEST_F(Hybrid, ShortStaysOnEachTypeAreExactToo) {
  Set set("instructions");
  set.start();
  for (int i = 1; i <= 100; i++) {
    run_on(i % 2 == 0 ? "cpu_core" : "cpu_atom", 1, 0);
    ASSERT_EQ(set.read(), counts({kInstructions}, i));
    ASSERT_EQ(set.result(), 0);
  }
}

TEST_F(Hybrid, ReadsStayInUserModeOnEitherType) {
  Set set("cycles,instructions");
  set.start();
  for (const char *type : {"cpu_core", "cpu_atom"}) {
    run_on(type, 1);
    set.read();
    const size_t calls = kernel.calls.total();
    set.read();
    EXPECT_EQ(kernel.calls.total(), calls) << type;
    EXPECT_EQ(set.details()[0].path, TARE_PATH_RDPMC) << type;
  }
}

TEST_F(Hybrid, OnlyTimeOnNoTypeIsScaledFor) {
  Set set("instructions");
  set.start();
  run_on("cpu_core", 100);
  run_on("cpu_atom", 100);
  kernel.occupy(kAllCounters);
  run_on("cpu_atom", 100);
  EXPECT_EQ(set.stop(), counts({kInstructions}, 300));
  EXPECT_EQ(set.result(), TARE_SOME_ESTIMATED);
  EXPECT_NEAR(set.details()[0].coverage, 2.0 / 3, 1e-6);
}

TEST_F(Hybrid, WithNoCounterOnEitherTypeNothingIsClaimed) {
  Set set("instructions");
  kernel.occupy(kAllCounters);
  set.start();
  run_on("cpu_core", 100);
  EXPECT_EQ(set.stop(), Values{TARE_MISSING});
}

TEST_F(Hybrid, AnEventOfOneTypeIsNeverScaled) {
  Set set("cpu_atom/instructions/");
  set.start();
  run_on("cpu_core", 600);
  EXPECT_EQ(set.read(), Values{0});
  run_on("cpu_atom", 400);
  EXPECT_EQ(set.stop(), counts({kInstructions}, 400));
  EXPECT_EQ(set.result(), 0);
}

TEST_F(Hybrid, AnEventOfOneTypeIsFlaggedWhenItIsSeenToWait) {
  Set set("cpu_atom/instructions/,cpu_core/instructions/");
  set.start();
  run_on("cpu_atom", 400);
  kernel.occupy(kAllCounters);
  run_on("cpu_atom", 400);
  EXPECT_EQ(set.stop()[0], 400 * rate(kInstructions));
  EXPECT_EQ(set.details()[0].status, TARE_ESTIMATED);
  EXPECT_THAT(set.details()[0].cause, testing::HasSubstr("may be higher"));
}

TEST_F(Hybrid, ARatioIsOfSums) {
  Set set("ipc");
  set.start();
  kernel.rate_of = [](Code code) { return code == kInstructions ? 4 : 1; };
  run_on("cpu_core", 100);
  kernel.rate_of = [](Code) { return 1; };
  run_on("cpu_atom", 300);
  set.stop();
  EXPECT_DOUBLE_EQ(set.details()[0].real, 700.0 / 400);
  EXPECT_DOUBLE_EQ(split(set, 0)[0].real, 4);
  EXPECT_DOUBLE_EQ(split(set, 0)[1].real, 1);
}

TEST_F(Hybrid, EachTypeMayHaveItsOwnFormula) {
  const support::UserPresets presets(
      "tare-presets 1\n[cpu alderlake]\ncore-type: cpu_core\nsum = r1\nratio = r3 / r1\nlopsided = "
      "r1\n"
      "[cpu alderlake]\ncore-type: cpu_atom\nsum = 10 * r1\nratio = r7 / r1\n");
  Set set("sum,ratio,lopsided");
  set.start();
  run_on("cpu_core", 100, 3 * kAge);
  EXPECT_DOUBLE_EQ(set.details()[1].real, 2) << "the type that never ran divides by nothing";
  run_on("cpu_atom", 100);
  EXPECT_EQ(set.stop()[0], 2200);
  EXPECT_NEAR(set.details()[1].real, 0.75 * 2 + 0.25 * 4, 1e-6);
  EXPECT_THAT(set.details()[2].cause, testing::HasSubstr("no definition for the cpu_atom cores"));
}

TEST_F(Hybrid, EachTypeOpensOnItsOwnCpus) {
  tare_options options = {sizeof options, 0, TARE_SCOPE_CPU, 0, "1"};
  tare_set *set = nullptr;
  ASSERT_EQ(tare_open(&set, "instructions,cpu_core/cycles/", &options), TARE_SOME_NOT_COUNTED);
  EXPECT_THAT(tare_last_error(), testing::HasSubstr("none of the CPUs"));
  ASSERT_EQ(kernel.events().size(), 1U);
  EXPECT_EQ(kernel.events().front().core->pmu.name, "cpu_atom");
  EXPECT_EQ(kernel.events().front().cpu, 1);
  kernel.migrate("cpu_atom");
  Values values(2);
  tare_start(set);
  run_on("cpu_atom", 10);
  tare_stop(set, values.data());
  EXPECT_EQ(values, (Values{10 * rate(kInstructions), TARE_MISSING}));
  tare_close(set);
}

using HybridWatchdog = Test;

TEST_F(HybridWatchdog, StarvesNoGroupOnTheTypeThatTheSetWasNotOpenedOn) {
  Machine machine = alder_lake();
  machine.nmi_watchdog = true;
  machine.pmus[0].general_counters = 8;
  for (Pmu &pmu : machine.pmus) pmu.watchdog_counter = fixed(1);
  CheckedKernel kernel(machine);
  Set set("cycles,r11,r12,r13,r14");
  set.start();
  kernel.migrate("cpu_atom");
  for (int turn = 0; turn < 4; turn++) {
    kernel.work(100);
    kernel.elapse(kAge / 100);
    kernel.rotate();
  }
  const Values values = set.stop();
  EXPECT_NEAR(values[0], 400 * rate(kCycles), 1);
  EXPECT_NEAR(values[4], 400 * rate(raw(0x14)), 1);
}

}  // namespace
}  // namespace sim
