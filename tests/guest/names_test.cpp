// Presets, formulas and sysfs names on a PMU.
#include <malloc.h>

#include <map>

#include "hardware_test.h"
#include "support/catalog.h"

namespace support {
namespace {

using HardwareNames = HardwareTest;
using EmulatedNames = EmulatorTest;

TEST_F(HardwareNames, AnUnknownCpuStillHasCyclesInstructionsAndIpc) {
  const ScopedVariable cpu("TARE_CPU", "GenuineIntel-99-01");
  const Set set("PAPI_TOT_INS,PAPI_TOT_CYC,ipc,PAPI_L2_DCM");
  const Measurement measured = measure_loop(set, 10 * kMillion);
  EXPECT_THAT(measured.values[0], LoopOf(10 * kMillion, kAssertions));
  EXPECT_DOUBLE_EQ(set.detail(2).real, set.detail(0).real / set.detail(1).real);
  EXPECT_EQ(measured.values[3], TARE_MISSING);
  EXPECT_TRUE(mentions(set.detail(3).cause, {"no presets for this CPU", "GenuineIntel-99-01"}));
}

TEST_F(HardwareNames, ADifferenceOfEqualCountsIsZeroOnACrowdedPmu) {
  const OnOneCpu place;
  const Set set(copies("instructions", 2 * free_counters()) +
                    ",x = instructions - instructions:uk," + "y = instructions - instructions",
                TARE_ALLOW_MISSING);
  const size_t last = tare_event_count(set) - 1;
  const Measurement measured = measure_loop(set, 100 * kMillion);
  EXPECT_EQ(measured.values[last], 0);
  EXPECT_EQ(set.detail(last).status, TARE_ESTIMATED);
  EXPECT_THAT(measured.values[last - 1], testing::AnyOf(0, TARE_MISSING));
}

TEST_F(HardwareNames, PresetsThatAreOneEventTakeTheFastPath) {
  if (Set("instructions", TARE_REQUIRE_FAST).opened() < 0) GTEST_SKIP() << tare_last_error();
  const Set set("PAPI_TOT_CYC,PAPI_TOT_INS", TARE_REQUIRE_FAST);
  EXPECT_THAT(exact_counts_of_loop(set, kMillion)[1], LoopOf(kMillion));
}

std::vector<const char *> spellings_of_instructions() {
  if (emulates({"arm64"}))
    return {"INST_RETIRED", "cpu/inst_retired/", "armv8_pmuv3/event=8/u", "r8",
            "arm_ac57::INST_RETIRED:u"};
  std::vector<const char *> names = {"cpu/instructions/", "cpu/event=0xc0/u", "rc0"};
  if (emulates_intel()) names.push_back("INSTRUCTION_RETIRED");
  if (emulates({"skylake"}))
    names.insert(names.end(), {"INST_RETIRED.ANY_P", "skx::INST_RETIRED:ANY_P:u"});
  if (emulates({"icelake"}))
    names.insert(names.end(), {"INST_RETIRED.ANY_P", "icx::INST_RETIRED:ANY_P:u"});
  if (emulates_amd()) names.push_back("RETIRED_INSTRUCTIONS");
  return names;
}

TEST_F(EmulatedNames, EverySpellingCountsTheLoop) {
  std::vector<const char *> names = spellings_of_instructions();
  names.insert(names.end(), {"perf::PERF_COUNT_HW_INSTRUCTIONS", "instructions:pp"});
  for (const char *name : names) {
    SCOPED_TRACE(name);
    const Set set(name);
    ASSERT_OK(set.opened());
    EXPECT_THAT(exact_counts_of_loop(set, kMillion)[0], LoopOf(kMillion));
  }
}

// What perf 7.3 passed to perf_event_open() on these machines: config, then config1 if it is set.
std::map<std::string, std::string> perfs_encodings() {
  if (emulates({"alderlake"}))
    return {{"br_inst_retired.near_call", "2c4 f9c4"},
            {"br_misp_retired.cond", "11c5 7ec5"},
            {"l2_rqsts.all_code_rd", "e424"},
            {"cycle_activity.stalls_l1d_miss", "c000ca3"},
            {"machine_clears.count", "10401c3"},
            {"frontend_retired.dsb_miss", "1c6:11"},
            {"inst_retired.any", "c0 c0"},
            {"uops_retired.stalls", "18002c2"},
            {"mem_uops_retired.all_loads", "81d0"},
            {"ocr.demand_data_rd.l3_miss", "12a:3fbfc00001 1b7:3f84400001"}};
  std::map<std::string, std::string> all;
  if (emulates_intel())
    all = {{"br_inst_retired.near_call", "2c4"},
           {"uops_issued.any", "10e"},
           {"l2_rqsts.all_code_rd", "e424"},
           {"cycle_activity.stalls_l1d_miss", "c000ca3"},
           {"machine_clears.count", "10401c3"},
           {"frontend_retired.dsb_miss", "1c6:11"},
           {"inst_retired.any", "c0"},
           {"cpu_clk_unhalted.ref_tsc", "300"},
           {"uops_retired.stall_cycles", "18002c2"}};
  if (emulates({"skylake"})) all["offcore_response.demand_data_rd.any_response"] = "1b7:10001";
  if (emulates({"icelake"})) all["ocr.demand_data_rd.l3_hit"] = "1b7:3f803c0001";
  if (emulates_amd())
    all = {{"ex_ret_instr", "c0"},
           {"ex_ret_brn", "c2"},
           {"ex_ret_near_ret", "c8"},
           {"ls_dispatch.ld_dispatch", "129"},
           {"l2_request_g1.rd_blk_l", "8060"}};
  if (emulates({"zen2"}))
    all.insert({{"ic_fw32", "80"},
                {"bp_l1_btb_correct", "8a"},
                {"ex_tagged_ibs_ops.ibs_count_rollover", "1000004cf"},
                {"ex_ret_fus_brnch_inst", "1000000d0"},
                {"ls_l1_d_tlb_miss.all", "ff45"}});
  if (emulates({"zen4"}))
    all.insert({{"de_no_dispatch_per_slot.backend_stalls", "100001ea0"},
                {"op_cache_hit_miss.op_cache_miss", "20000048f"},
                {"ic_tag_hit_miss.instruction_cache_miss", "10000188e"},
                {"ls_any_fills_from_sys.all", "ff44"},
                {"fp_ret_sse_avx_ops.all", "1f03"}});
  return all;
}

TEST_F(EmulatedNames, VendorsNamesOpenAsUnderPerf) {
  if (emulates({"arm64"}) || emulates_kvm())
    GTEST_SKIP() << "perf was run on the bare x86 machines";
  const auto encodings = perfs_encodings();
  ASSERT_EQ(encodings.size(), 10U);
  for (const auto &[name, expected] : encodings) {
    const Catalog described(name);
    EXPECT_EQ(described[0].availability, TARE_AVAILABLE) << name << ": " << described[0].cause;
    std::ostringstream found;
    for (int i = 0; i < described[0].operand_count; i++) {
      found << std::hex << (i != 0 ? " " : "") << described.operand(0, i).config;
      if (described.operand(0, i).config1 != 0) found << ':' << described.operand(0, i).config1;
    }
    EXPECT_EQ(found.str(), expected) << name;
  }
}

TEST_F(EmulatedNames, EveryListedNameParsesBack) {
  expect_every_name_parses_back(Catalog::query());
}

#ifdef __aarch64__
// The kernel opens any Arm code, and one that the core lacks stays at zero.
TEST_F(EmulatedNames, EventsThatTheCoreLacksAreNotOfferedOrCounted) {
  for (const char *name : {"PAPI_L1_DCM", "L1D_CACHE_REFILL", "arm_ac57::L1D_CACHE_REFILL"}) {
    EXPECT_TRUE(fails_with(Set(name).opened(), ENOENT, {"has no"})) << name;
    EXPECT_EQ(Catalog(name)[0].availability, TARE_UNSUPPORTED) << name;
  }
  const Catalog listed(Catalog::query(nullptr, TARE_KIND_GENERIC | TARE_KIND_PRESET));
  for (int i = 0; i < listed.count(); i++) {
    if (listed[i].availability != TARE_AVAILABLE) continue;
    EXPECT_GT(exact_counts_of_loop(Set(listed[i].name), kMillion)[0], 0) << listed[i].name;
  }
}
#endif

// The first name is a preset, and the second is made from one.
TEST_F(EmulatedNames, APresetThatOpensAndStaysAtZeroIsNotCounted) {
  if (!emulates_a_guest()) GTEST_SKIP() << "this machine shows no hypervisor";
  const std::string preset = emulates({"arm64"}) ? "PAPI_LD_INS" : "PAPI_BR_MSP";
  for (const std::string &name : {preset, "x = 1 + " + preset + " / instructions"}) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(fails_with(Set(name).opened(), EOPNOTSUPP, {"stays at zero"}));
    EXPECT_EQ(Catalog(name.c_str())[0].availability, TARE_UNSUPPORTED);
    for (const tare_scope scope : {TARE_SCOPE_THREAD, TARE_SCOPE_PROCESS}) {
      const Set set("instructions," + name, in_scope(scope));
      const Measurement measured = measure_loop(set, kMillion);
      EXPECT_EQ(measured.result, TARE_SOME_NOT_COUNTED);
      EXPECT_GE(measured.values[0], kMillion);
      EXPECT_EQ(measured.values[1], TARE_MISSING);
    }
  }
}

TEST_F(EmulatedNames, AGenericEventIsTriedEvenOnAFullPmuAndATrueZeroStaysExact) {
  if (!emulates_kvm()) GTEST_SKIP() << "this needs a machine that is like a KVM guest";
  in_child([] {
    const OnOneCpu place;
    const Set crowd(copies("branches", 20));
    ASSERT_OK(tare_start(crowd));
    EXPECT_TRUE(fails_with(Set("branch-misses").opened(), EOPNOTSUPP, {"stays at zero"}));
  });
  const Set operations("PAPI_DP_OPS");
  if (operations.opened() == 0) {
    EXPECT_EQ(measure_loop(operations, 20 * kMillion).values[0], 0);
  } else {
    EXPECT_FALSE(mentions(tare_last_error(), {"stays at zero"}));
  }
}

TEST_F(EmulatedNames, PresetsReachTheirFirstReadWithinTheBudget) {
  const auto retired = OutsideCounter::instructions(OutsideCounter::kUserAndKernel);
  Values values(2);
  malloc_trim(0);  // or a large allocation would first tidy up after earlier tests
  // The second list has to be looked up in the preset files.
  for (const char *list : {"PAPI_TOT_CYC,PAPI_TOT_INS", "ipc"}) {
    const int64_t before = retired.count();
    const Set set(list);
    const int result = tare_start(set) | tare_read(set, values.data());
    EXPECT_LT(retired.count() - before, 400'000) << list;
    EXPECT_GE(result, 0) << list;
  }
}

TEST_F(EmulatedNames, TheMachineIsDescribed) {
  struct Described {
    const char *vendor, *model;
    int family;
    std::vector<int> general_counters;  // of each type of core
  };
  const std::map<std::string, Described> machines = {
      {"arm64", {"arm", "cortex-a57", 0x41, {6}}},
      {"skylake", {"GenuineIntel", "skylake-sp", 6, {4}}},
      {"icelake", {"GenuineIntel", "icelake-sp", 6, {8}}},
      {"alderlake", {"GenuineIntel", "alderlake", 6, {8, 6}}},
      {"zen2", {"AuthenticAMD", "zen2", 23, {6}}},
      {"zen4", {"AuthenticAMD", "zen4", 25, {6}}}};
  const Described &expected = machines.at(getenv("TARE_TEST_MACHINE"));
  const tare_machine *machine = nullptr;
  ASSERT_OK(tare_machine_open(&machine));
  EXPECT_STREQ(machine->cpu_vendor, expected.vendor);
  EXPECT_EQ(machine->family, expected.family);
  EXPECT_STREQ(machine->cpu_model, expected.model);
  EXPECT_STREQ(machine->hypervisor, emulates({"arm64"}) ? "QEMU" : emulates_kvm() ? "KVM" : "");
  EXPECT_EQ(machine->user_access, 1);
  std::vector<int> counters(machine->core_pmu_count);
  for (int i = 0; i < machine->core_pmu_count; i++)
    counters[i] = tare_machine_pmu(machine, i)->counters;
  EXPECT_THAT(counters, testing::UnorderedElementsAreArray(expected.general_counters));
  tare_machine_close(machine);
}

}  // namespace
}  // namespace support
