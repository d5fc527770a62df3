// Names that a simulated sysfs and tracefs give a meaning.
#include "fixture.h"
#include "support/catalog.h"

extern "C" {
#include "events/event.h"
#include "events/lists/list.h"
}

namespace sim {
namespace {

using support::Catalog;
using support::encoding_of;
using testing::HasSubstr;

using Sysfs = Test;

// Two sockets, each with two memory controllers.
Machine server() {
  Machine machine;
  machine.paranoid = 0;
  machine.pmus.push_back(uncore("power", 20, "0,8"));
  add_device_file(machine, "power/events/energy-pkg", "event=0x02");
  add_device_file(machine, "power/events/energy-pkg.scale", "2.3283064365386962890625e-10");
  add_device_file(machine, "power/events/energy-pkg.unit", "Joules");
  for (const uint32_t unit : {0, 1}) {
    const std::string name = "uncore_imc_" + std::to_string(unit);
    machine.pmus.push_back(uncore(name, 30 + unit, "0,8"));
    add_device_file(machine, name + "/events/cas_count_read", "event=0x04,umask=0x03");
    add_device_file(machine, name + "/events/cas_count_read.scale", "6.103515625e-5");
    add_device_file(machine, name + "/events/cas_count_read.unit", "MiB");
  }
  machine.pmus.push_back(uncore("uncore_imc_free_running_0", 40, "0,8"));
  for (const auto &[term, bits] : Files{{"edge", "config:18"},
                                        {"inv", "config:23"},
                                        {"cmask", "config:24-31"},
                                        {"offcore_rsp", "config1:0-63"},
                                        {"ldlat", "config1:0-15"},
                                        {"frontend", "config1:0-23"}})
    add_device_file(machine, "cpu/format/" + term, bits);
  add_device_file(machine, "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
  add_device_file(machine, "cpu/events/per-core", "event=0x10,umask=?");
  add_device_file(machine, "tracepoint/type", "2");
  add_device_file(machine, "cpu/caps/max_precise", "3");
  machine.extra_files["/sys/kernel/tracing/events/enable"] = "0\n";
  machine.extra_files["/sys/kernel/tracing/events/sched/sched_switch/id"] = "317\n";
  machine.extra_files["/sys/kernel/tracing/available_events"] = "sched:sched_switch\n";
  return machine;
}

TEST_F(Sysfs, EveryBitOfAnExtraRegisterReachesTheKernel) {
  const CheckedKernel kernel(server());
  const Set set(
      "cpu/event=0xc6,umask=1,frontend=0x400106/,cpu/mem-loads,ldlat=0xffff/,"
      "cpu/event=0xb7,umask=1,offcore_rsp=0xffffffffffffffff/");
  std::vector<std::pair<uint64_t, uint64_t>> opened;
  for (const Event &event : kernel.events())
    opened.emplace_back(event.attr.config, event.attr.config1);
  EXPECT_EQ(opened, (decltype(opened){{0x1c6, 0x400106}, {0x1cd, 0xffff}, {0x1b7, UINT64_MAX}}));
}

TEST_F(Sysfs, WhatNeedsPebsIsListedAsItCounts) {
  for (const bool has_pebs : {true, false}) {
    Machine machine = server();
    machine.pmus[0].has_pebs = has_pebs;
    add_device_file(machine, "cpu/events/stores", "event=0xcd,umask=0x2");
    add_device_file(machine, "cpu/events/atom-loads", "event=0xd0,umask=0x5,ldlat=3");
    add_device_file(machine, "cpu/events/nehalem-loads", "event=0x0b,umask=0x10,ldlat=3");
    add_device_file(machine, "cpu/events/atom-stores", "event=0xd0,umask=0x6");
    const CheckedKernel kernel(machine);
    const Catalog listed(Catalog::query(nullptr, TARE_KIND_SYSFS));
    EXPECT_EQ(listed.named("cpu/atom-stores/").availability, TARE_AVAILABLE);
    for (const std::string name :
         {"cpu/mem-loads/", "cpu/stores/", "cpu/atom-loads/", "cpu/nehalem-loads/"}) {
      SCOPED_TRACE(name);
      Set set("cycles," + name);
      set.start();
      EXPECT_EQ(set.stop()[1], has_pebs ? 0 : TARE_MISSING);
      const auto &entry = listed.named(name.c_str());
      EXPECT_EQ(entry.availability, has_pebs ? TARE_AVAILABLE : TARE_UNSUPPORTED);
      EXPECT_THAT(entry.cause, HasSubstr(has_pebs ? "" : "only with PEBS"));
    }
  }
}

TEST_F(Sysfs, AnEncodingTellsASamplerItsPrecision) {
  const CheckedKernel kernel(server());
  event_list list{};
  ASSERT_EQ(event_list_parse(&list, "cycles:pp,cycles:P,mem-loads", false), 0);
  EXPECT_EQ(list.events[0].encodings->attr.precise_ip, 2U);
  EXPECT_FALSE(list.events[0].encodings->precise_only);
  EXPECT_TRUE(list.events[1].encodings->most_precise);
  EXPECT_TRUE(list.events[2].encodings->precise_only);
  event_list_free(&list);
}

TEST_F(Sysfs, ACorePmuAnswersWithoutItsNumber) {
  Machine machine;
  machine.pmus[0].name = "armv8_pmuv3_0";
  const CheckedKernel kernel(machine);
  for (const char *name :
       {"armv8_pmuv3_0/event=0x70/", "armv8_pmuv3/event=0x70/", "cpu/event=0x70/"})
    EXPECT_EQ(encoding_of(name), "4:70:u") << name;
}

TEST_F(Sysfs, GenericEventsCountOnBigAndLittleCoresUnderAKernelThatTakesNone) {
  Machine machine;
  machine.pmus = {{"armv8_cortex_a55", 8, "0"}, {"armv8_cortex_a72", 9, "1"}};
  for (const Pmu &pmu : machine.pmus) {
    add_device_file(machine, pmu.name + "/events/cpu_cycles", "event=0x0011");
    add_device_file(machine, pmu.name + "/events/inst_retired", "event=0x0008");
    add_device_file(machine, pmu.name + "/events/pc_write_retired", "event=0x000c");
    add_device_file(machine, pmu.name + "/events/l1d_tlb_refill", "event=0x0005");
  }
  add_device_file(machine, "armv8_cortex_a55/events/br_retired", "event=0x0021");
  CheckedKernel kernel(machine);
  kernel.refuse_open = [](const perf_event_attr &attr) {
    const bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
    return is_generic && attr.config >> 32 ? ENOENT : 0;
  };
  const Catalog listed(Catalog::query(nullptr, TARE_KIND_GENERIC | TARE_KIND_SYSFS));
  EXPECT_EQ(listed.named("instructions").availability, TARE_AVAILABLE);
  EXPECT_EQ(listed.named("armv8_cortex_a55/br_retired/").availability, TARE_AVAILABLE);
  EXPECT_EQ(listed.named("bus-cycles").availability, TARE_UNSUPPORTED);
  const tare_machine *described = nullptr;
  ASSERT_EQ(tare_machine_open(&described), 0);
  EXPECT_EQ(tare_machine_pmu(described, 0)->counters, 4);
  tare_machine_close(described);

  Set set("cycles,PAPI_TOT_INS,branches,dTLB-load-misses,bus-cycles");
  set.start();
  kernel.work(1);
  kernel.elapse(kAge);
  kernel.migrate("armv8_cortex_a72");
  kernel.work(100);
  kernel.elapse(kAge);
  EXPECT_EQ(set.stop(),
            (Values{101 * rate(raw(0x11)), 101 * rate(raw(0x08)),
                    rate(raw(0x21)) + 100 * rate(raw(0x0c)), 101 * rate(raw(0x05)), TARE_MISSING}));
}

TEST_F(Sysfs, AFieldMayBeSplit) {
  Machine machine;
  add_device_file(machine, "cpu/format/event", "config:0-7,32-35");
  const CheckedKernel kernel(machine);
  EXPECT_EQ(encoding_of("cpu/event=0x28f,umask=3/"), "4:20000038f:u");
}

TEST_F(Sysfs, BadTermsAreRefusedByName) {
  const CheckedKernel kernel(server());
  EXPECT_THAT(encoding_of("cpu/event=1,ldlat=0x10000/"),
              HasSubstr("ldlat=0x10000 is too wide: the field has 16 bits"));
  EXPECT_THAT(encoding_of("cpu/offcore_rsp=0x10000000000000000/"), HasSubstr("at most 64 bits"));
  EXPECT_THAT(encoding_of("cpu/event=-1/"), HasSubstr("the value of event is \"-1\""));
  EXPECT_THAT(encoding_of("cpu/evnt=1/"), HasSubstr("no term \"evnt\". It has cmask, edge, event"));
  EXPECT_THAT(encoding_of("cpu/per-core/"), HasSubstr("needs a value for umask"));
  EXPECT_EQ(encoding_of("cpu/per-core,umask=2/"), "4:210:u");
  EXPECT_THAT(encoding_of("energy-pgk"), HasSubstr("Did you mean power/energy-pkg/"));
  EXPECT_THAT(encoding_of("sched:sched_swich"), HasSubstr("Did you mean sched:sched_switch"));
  EXPECT_THAT(encoding_of("sched:../sched/sched_switch"), HasSubstr("unknown modifier"));
}

TEST_F(Sysfs, TermsAmendANamedEvent) {
  Machine machine = server();
  add_device_file(machine, "cpu/events/instructions", "event=0xc0");
  const CheckedKernel kernel(machine);
  const support::ScopedVariable cpu("TARE_CPU", "skx");
  for (const char *name : {"br_inst_retired.not_taken/cmask=2/", "r10c4/cmask=2,name='a,b'/",
                           "cpu/cmask=2,br_inst_retired.not_taken/", "4:0x10c4/cmask=2/"})
    EXPECT_EQ(encoding_of(name), "4:20010c4:u") << name;
  EXPECT_EQ(encoding_of("mem-loads/ldlat=30/k"), "4:1cd:1e:k");
  EXPECT_EQ(encoding_of("cpu/event=mem-loads/"), "4:1cd:3:u");
  EXPECT_EQ(encoding_of("cpu/instructions,cmask=1/"), "4:10000c0:u");
  EXPECT_EQ(encoding_of("cpu/cycles,name=c/"), "0:0:u");
  EXPECT_EQ(encoding_of("sched:sched_switch/name=s/"), "2:13d:");
  EXPECT_THAT(encoding_of("cycles/cmask=1/"), HasSubstr("the kernel chooses its encoding"));
  EXPECT_THAT(encoding_of("br_inst_retired.not_taken/cmsk=1/"), HasSubstr("no term \"cmsk\""));
}

TEST_F(Sysfs, AGlobAddsUpThePmusThatHaveTheTerms) {
  const CheckedKernel kernel(server());
  for (const char *name : {"uncore_imc*/cas_count_read/", "imc_?/cas_count_read/"})
    EXPECT_EQ(encoding_of(name), "1e:304: 1f:304:") << name;
  EXPECT_EQ(encoding_of("cp*/event=0x3c/"), "4:3c:u");
  EXPECT_EQ(encoding_of("31:0x304"), "1f:304:");
  EXPECT_THAT(encoding_of("imc_[01]/cas_count_reed/"), HasSubstr("no event \"cas_count_reed\""));
}

TEST_F(Sysfs, ATracepointGlobIsASumUnlessItIsExpanded) {
  Machine machine = server();
  machine.extra_files["/sys/kernel/tracing/events/sched/sched_waking/id"] = "318\n";
  machine.extra_files["/sys/kernel/tracing/available_events"] += "sched:sched_waking\nirq:entry\n";
  const CheckedKernel kernel(machine);
  EXPECT_EQ(encoding_of("sched:*"), "2:13d: 2:13e:");
  EXPECT_EQ(encoding_of("*:sched_w?king:k"), "2:13e:k");
  EXPECT_THAT(encoding_of("sched:x*"), HasSubstr("no tracepoint matches"));
  const Catalog each("cs,{sched:*:k}:D",
                     Catalog::query(nullptr, 0, TARE_QUERY_NO_PROBES | TARE_QUERY_EXPAND_GLOBS));
  ASSERT_EQ(each.count(), 3);
  EXPECT_STREQ(each[2].name, "sched:sched_waking:k");
  EXPECT_EQ(each.encoding(2), "2:13e:kD");
  EXPECT_EQ((Values{each[0].braces, each[1].braces, each[2].braces}), (Values{0, 1, 1}));
  EXPECT_STREQ(each[1].braces_modifiers, ":D");
}

TEST_F(Sysfs, WeakBracesGiveWayAndAnExclusiveEventStandsAlone) {
  const CheckedKernel kernel(server());
  const std::string many = "{r1,r2,r3,r4,r5,r6,r7,r8,r9,r10,r11,r12}";
  const auto opened = [](const std::string &events, uint64_t flags) {
    tare_set *set = nullptr;
    const int result = open_with_flags(&set, events, flags);
    tare_close(set);
    return result;
  };
  EXPECT_EQ(opened(many, 0), -ENOSPC);
  EXPECT_EQ(opened(many + ":W", 0), 0);
  EXPECT_EQ(opened("r1,r2", TARE_NO_MULTIPLEXING), 0);
  EXPECT_EQ(opened("r1,r2:e", TARE_NO_MULTIPLEXING), -ENOSPC);
}

TEST_F(Sysfs, AliasesAndTracepointsNeedNoPresets) {
  const CheckedKernel kernel(server());
  const support::ScopedVariable cpu("TARE_CPU", "unheard-of");
  for (const char *name : {"mem-loads", "MEM_LOADS", "cpu/mem-loads/", "CPU/Mem-Loads/u"})
    EXPECT_EQ(encoding_of(name), "4:1cd:3:u") << name;
  for (const char *name : {"uncore_imc/cas_count_read/", "imc/cas_count_read/", "cas_count_read"})
    EXPECT_EQ(encoding_of(name), "1e:304: 1f:304:") << name;
  EXPECT_EQ(encoding_of("uncore_imc_1/cas_count_read/"), "1f:304:");
  EXPECT_EQ(encoding_of("Sched:Sched_Switch"), "2:13d:");
}

TEST_F(Sysfs, EveryListedNameParsesBack) {
  const CheckedKernel kernel(server());
  const support::ScopedVariable cpu("TARE_CPU", "skx");
  support::expect_every_name_parses_back(Catalog::query());
  const Catalog listed(Catalog::query(nullptr, TARE_KIND_SYSFS));
  ASSERT_EQ(listed.count(), 3);
  EXPECT_STREQ(listed.named("power/energy-pkg/").unit, "Joules");
  EXPECT_TRUE(listed.named("uncore_imc/cas_count_read/").is_system_wide);
}

TEST_F(Sysfs, AnUncoreEventMayBeKeptToOneSocket) {
  Machine machine = server();
  machine.extra_files["/sys/devices/system/cpu/online"] = "0-15\n";
  CheckedKernel kernel(machine);
  const auto events_opened = [&kernel](const char *cpus, uint64_t flags) {
    const tare_options options{sizeof options, flags, TARE_SCOPE_CPU, 0, cpus};
    tare_set *set = nullptr;
    const int result = tare_open(&set, "power/energy-pkg/", &options);
    const auto count = static_cast<int>(kernel.descriptors.size());
    tare_close(set);
    return result < 0 ? result : count;
  };
  EXPECT_EQ(events_opened("0", 0), 2);
  EXPECT_EQ(events_opened("0", TARE_ONLY_THESE_SOCKETS), 1);
  EXPECT_EQ(events_opened("1", TARE_ONLY_THESE_SOCKETS), -ENODEV);
  EXPECT_EQ(events_opened("0", TARE_IN_CGROUP), -EOPNOTSUPP);
}

TEST_F(Sysfs, UncoreEventsAreSummedOverUnitsAndSocketsAndScaled) {
  CheckedKernel kernel(server());
  const support::ScopedVariable cpu("TARE_CPU", "skx");
  kernel.rate_of = [](Code code) { return code == raw(2) ? int64_t{1} << 30 : 1 << 14; };
  Set set("power/energy-pkg/,uncore_imc/cas_count_read/,memory_read_bytes,package_power,seconds");
  set.start();
  kernel.work(3);
  EXPECT_EQ(set.stop()[0], 2);
  EXPECT_EQ(set.result(), TARE_SOME_ROUNDED);
  const auto details = set.details();
  EXPECT_DOUBLE_EQ(details[0].real, 2 * 3 * 0.25);
  EXPECT_STREQ(details[0].unit, "Joules");
  EXPECT_DOUBLE_EQ(details[1].real, 2 * 2 * 3);
  EXPECT_DOUBLE_EQ(details[2].real, 2 * 2 * 3 << 20);
  EXPECT_DOUBLE_EQ(details[3].real, 1.5 / details[4].real);
  EXPECT_STREQ(details[3].unit, "W");
  for (const Event &event : kernel.events()) EXPECT_THAT(event.cpu, testing::AnyOf(0, 8));
}

// Regions keep a fractional value in millionths, which would overflow at 9 TB.
TEST_F(Sysfs, MemoryTrafficIsInWholeBytes) {
  CheckedKernel kernel(server());
  const support::ScopedVariable cpu("TARE_CPU", "skx");
  EXPECT_FALSE(Catalog("memory_read_bytes").named("memory_read_bytes").is_fractional);
  constexpr int64_t kLines = (int64_t{1} << 40) + 1;
  kernel.rate_of = [](Code) { return kLines; };
  Set set("memory_read_bytes");
  set.start();
  kernel.work(1);
  EXPECT_EQ(set.stop()[0], 2 * 2 * 64 * kLines);
  EXPECT_EQ(set.result(), 0);
}

TEST_F(Sysfs, UnitsThatAreNumberedInHexadecimalAreAllSummed) {
  Machine machine;
  uint32_t type = 0x20;
  for (const char *name : {"arm_dmc620_100080000", "arm_dmc620_10008c000", "amd_df"})
    machine.pmus.push_back(uncore(name, type++, "0"));
  machine.pmus[0].name = "armv8_cortex_a53";
  const CheckedKernel kernel(machine);
  EXPECT_EQ(encoding_of("arm_dmc620/event=1/"), "20:1: 21:1:");
  EXPECT_THAT(encoding_of("amd/event=1/"), HasSubstr("unknown PMU"));
  EXPECT_THAT(encoding_of("armv8_cortex/event=1/"), HasSubstr("no armv8_cortex PMU"));
}

TEST_F(Sysfs, ALevelIsNotGivenAsACount) {
  Machine machine = server();
  add_device_file(machine, "power/events/margin", "event=0x07");
  add_device_file(machine, "power/events/margin.snapshot", "1");
  add_device_file(machine, "power/events/power-pkg", "event=0x01");
  const CheckedKernel kernel(machine);
  Set set("cycles,power/margin/,power/power-pkg/");
  set.start();
  EXPECT_EQ(set.stop(), (Values{0, TARE_MISSING, TARE_MISSING}));
  EXPECT_THAT(set.details()[1].cause, HasSubstr("a level, not a count"));
  EXPECT_THAT(set.details()[2].cause, HasSubstr("a level, not a count"));
}

TEST_F(Sysfs, AModeFilterIsNamedAsWhatAnUncorePmuRefuses) {
  const CheckedKernel kernel(server());
  Set set("{cycles,power/energy-pkg/}:u");
  set.start();
  EXPECT_EQ(set.stop(), (Values{0, TARE_MISSING}));
  EXPECT_THAT(set.details()[1].cause, HasSubstr("Leave out modifiers"));
}

TEST_F(Sysfs, EnergyBeyond63BitsIsMissingAndNotZero) {
  CheckedKernel kernel(server());
  kernel.rate_of = [](Code) { return int64_t{1} << 46; };
  Set set("power/energy-pkg/");
  const auto use_a_gigajoule = [&] {
    for (int i = 0; i < 1 << 15; i++) kernel.work(1);
  };
  set.start();
  use_a_gigajoule();
  EXPECT_EQ(set.read(), Values{1 << 30});
  use_a_gigajoule();
  EXPECT_EQ(set.stop(), Values{TARE_MISSING});
  EXPECT_THAT(set.details()[0].cause, HasSubstr("63 bits"));
}

TEST_F(Sysfs, AnUnprivilegedUserIsDeniedOnlyWhatCountsWholeCpus) {
  Machine machine = server();
  machine.paranoid = 2;
  const CheckedKernel kernel(machine);
  const Catalog listed(Catalog::query());
  for (const char *name : {"cycles", "cpu/mem-loads/", "ipc", "task-clock", "context-switches"})
    EXPECT_EQ(listed.named(name).availability, TARE_AVAILABLE) << name;
  for (const char *name :
       {"power/energy-pkg/", "package_power", "energy", "sched:sched_switch", "cpu-migrations"}) {
    EXPECT_EQ(listed.named(name).availability, TARE_DENIED) << name;
    EXPECT_THAT(listed.named(name).cause, HasSubstr("kernel.perf_event_paranoid is 2"));
  }
}

TEST_F(Sysfs, AtParanoidLevelFourNothingLooksAvailable) {
  Machine machine = server();
  machine.paranoid = 4;
  const CheckedKernel kernel(machine);
  const Catalog listed(Catalog::query());
  for (int i = 0; i < listed.count(); i++)
    EXPECT_EQ(listed[i].availability == TARE_AVAILABLE,
              std::string(listed[i].name) == "duration_time")
        << listed[i].name;
  EXPECT_EQ(listed.named("PAPI_TOT_INS").availability, TARE_DENIED);
  EXPECT_THAT(listed.named("PAPI_TOT_INS").cause, HasSubstr("kernel.perf_event_paranoid is 4"));
}

TEST_F(Sysfs, AListingOpensNoMoreForMoreEvents) {
  const auto opens_to_list = [](int aliases) {
    Machine machine = server();
    for (int i = 0; i < aliases; i++)
      for (const char *pmu : {"cpu", "power"})
        add_device_file(machine, pmu + ("/events/e" + std::to_string(i)),
                        "event=" + std::to_string(i + 1));
    const CheckedKernel kernel(machine);
    const Catalog listed(Catalog::query(nullptr, TARE_KIND_SYSFS | TARE_KIND_TRACEPOINT));
    EXPECT_EQ(listed.count(), 4 + 2 * aliases);
    return kernel.calls.open;
  };
  EXPECT_EQ(opens_to_list(200), opens_to_list(0));
  EXPECT_LE(opens_to_list(0), 6U);
}

TEST_F(Sysfs, OpeningTouchesOnlyWhatWasAskedFor) {
  const CheckedKernel kernel(server());
  Set set("PAPI_TOT_CYC,instructions");
  set.start();
  set.read();
  EXPECT_EQ(kernel.calls.open, 2U);
  EXPECT_LE(kernel.calls.file, 2U) << "the list of PMUs, and the watchdog's setting";
}

TEST_F(Sysfs, TheMachinesPmusAreDescribed) {
  const CheckedKernel kernel(server());
  const tare_machine *machine = nullptr;
  ASSERT_EQ(tare_machine_open(&machine), 0);
  EXPECT_EQ(machine->pmu_count, 7);
  EXPECT_EQ(machine->core_pmu_count, 1);
  EXPECT_EQ(machine->max_precise, 3);
  EXPECT_EQ(tare_machine_pmu(machine, 0)->counters, 4);
  EXPECT_STREQ(tare_machine_pmu(machine, 1)->cpus, "0,8");
  EXPECT_EQ(tare_machine_pmu(machine, 1)->kind, TARE_PMU_SYSTEM_WIDE);
  for (int i = 0; i < machine->pmu_count; i++)
    EXPECT_EQ(tare_machine_pmu(machine, i)->availability, TARE_AVAILABLE)
        << tare_machine_pmu(machine, i)->name;
  tare_machine_close(machine);
}

}  // namespace
}  // namespace sim
