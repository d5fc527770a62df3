// Listing and describing names, on this machine and for CPUs that are not here.
#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "software_test.h"
#include "support/catalog.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

using Names = SoftwareTest;
using testing::HasSubstr;

std::vector<const char *> cpu_models() {
  std::vector<const char *> names;
  const tare_cpu_model *model = nullptr;
  for (int i = 0; tare_cpu_model_at(i, &model) > 0; i++) names.push_back(model->name);
  return names;
}

// libpfm4 has Intel's tables only where it was built for x86.
bool has_intel_tables() {
  return Catalog(Catalog::query("skx", TARE_KIND_LIBPFM)).count() > 0;
}

TEST_F(Names, PapisSpellingsOfGenericEventsCount) {
  for (const char *name :
       {"perf::PAGE-FAULTS", "perf::PERF_COUNT_SW_PAGE_FAULTS", "PERF_COUNT_SW_PAGE_FAULTS",
        "page_faults", "perf::faults:u=1:k=0", "software/config=2/"}) {
    SCOPED_TRACE(name);
    const Set set(name);
    ASSERT_OK(tare_start(set));
    touch_pages(kPages);
    EXPECT_THAT(set.stop()[0], FaultsOf(kPages));
  }
  EXPECT_EQ(encoding_of("PERF_COUNT_HW_CPU_CYCLES", "skx"), "0:0:u");
  EXPECT_EQ(encoding_of("perf::CONTEXT-SWITCHES"), "1:3:uk");
}

TEST_F(Names, ModifiersHavePerfsAndLibpfmsForms) {
  const std::pair<const char *, const char *> cases[] = {
      {":u=0", "k"},          {":k=0", "u"},   {":u=1:k=1", "uk"}, {":ukh", "ukh"},
      {":p", "up"},           {":upp", "upp"}, {":PPP", "uppp"},   {":P", "uP"},
      {":precise=2", "upp"},  {":G", "uG"},    {":H", "uH"},       {" : k", "k"},
      {":k=y:u=F", "k"},      {":hv", "h"},    {":mg", "uG"},      {":mg=0:mh=1", "uH"},
      {":g=0:mg=1:mh=1", "u"}};
  for (const auto &[written, meant] : cases)
    EXPECT_EQ(encoding_of(std::string("PAPI_TOT_INS") + written, "skx"),
              std::string("0:1:") + meant);
  EXPECT_THAT(encoding_of("cycles:u=0:k=0"), HasSubstr("no mode"));
  EXPECT_THAT(encoding_of("cycles:mg=0:mh=0"), HasSubstr("no mode"));
  EXPECT_THAT(encoding_of("cycles:pppp"), HasSubstr("unknown modifier"));
  EXPECT_THAT(encoding_of("PAPI_TOT_INS:z"), HasSubstr("unknown modifier"));
  EXPECT_OK(Set("faults:pp").opened());
}

TEST_F(Names, PerfsOtherSpellingsEncodeAsInPerf) {
  const std::pair<const char *, const char *> cases[] = {
      {"l1d", "3:0:u"},
      {"l1d-miss-load", "3:10000:u"},
      {"L1-data-write-misses", "3:10100:u"},
      {"LLC-misses", "3:10002:u"},
      {"L2-loads", "3:2:u"},
      {"d-tlb-speculative-read", "3:203:u"},
      {"bpu-miss", "3:10005:u"},
      {"branch-misses", "0:5:u"},
      {"dummy", "1:9:u"},
      {"1:0x2:k", "1:2:k"},
      {"0:1", "0:1:u"},
      {"cycles//k", "0:0:k"},
      {"'cycles':k", "0:0:k"},
      {"faults/name='a:b,c=d',period=10/", "1:2:u"},
      {"faults/config=5/", "1:5:u"},
      {"cycles:IeSWb", "0:0:uI:excl"},
      {"mine{cycles:u,cs}:k", "0:0:uk"},
      {"mem:0x1000", "5:0:1000:u"},
      {"mem:4096/8:w/name=w/k", "5:0:1000:k"}};
  for (const auto &[written, meant] : cases)
    EXPECT_EQ(encoding_of(written, "skx"), meant) << written;
}

TEST_F(Names, SpellingsThatWouldCountSomethingElseAreRefused) {
  const std::pair<const char *, const char *> cases[] = {
      {"faults/freq=10/", "perf record"},
      {"faults/no-inherit/", "scope of its own"},
      {"faults/call-graph=fp/", "perf record"},
      {"software/config=2,config3=1/", "config3"},
      {"cycles:R", "latency"},
      {"l1d-load-store", "unknown event"},
      {"probe.o", "BPF"},
      {"./filters/probe.c", "BPF"},
      {"mem:0x1000:ww", "mem:ADDRESS"},
      {"5:0", "an address"},
      {"9999:1", "type 9999"},
      {"user_time", "tare stat"},
      {"seconds/config=1/", "cannot change"}};
  for (const auto &[written, cause] : cases) EXPECT_THAT(encoding_of(written), HasSubstr(cause));
}

TEST_F(Names, BreakpointsCountAccessesToTheirAddresses) {
  static volatile int64_t cell;
  const std::string at = "mem:" + std::to_string(reinterpret_cast<uintptr_t>(&cell)) + "/8";
  const Catalog both(at + ":w," + at + ":rw:u");
  ASSERT_EQ(both.count(), 2);
  if (both[0].error != 0) GTEST_SKIP() << both[0].cause;
  const Set set(std::string(both.operand(0).canonical) + "," + both[1].name);
  ASSERT_OK(tare_start(set));
  for (int i = 0; i < 10; i++) cell = cell + 1;
  EXPECT_THAT(set.stop(), testing::ElementsAre(10, 20));
}

TEST_F(Names, EverySpellingOfAVendorsEventGivesOneEncoding) {
  for (const char *name :
       {"BR_INST_RETIRED.NOT_TAKEN", "br_inst_retired:not_taken", "Br_Inst_Retired_Not_Taken",
        "r10c4", "cpu/event=0xc4,umask=0x10/", " CPU/ Event = 196 , umask=16, /u", "cpu/r10c4/"})
    EXPECT_EQ(encoding_of(name, "skx"), "4:10c4:u") << name;
}

TEST_F(Names, LibpfmsNamesEncodeAsPerfsDo) {
  if (!has_intel_tables()) GTEST_SKIP() << "no libpfm4 with Intel's tables is installed";
  for (const char *name : {"skx::BR_INST_RETIRED:FAR_BRANCH", "br_inst_retired.far_branch",
                           "BR_INST_RETIRED_FAR_BRANCH"})
    EXPECT_EQ(encoding_of(name, "skx"), "4:40c4:u") << name;
  EXPECT_EQ(encoding_of("skx::UOPS_ISSUED:ANY:c=1:i:k=1:u=0", "skx"),
            encoding_of("cpu/event=0xe,umask=1,cmask=1,inv/k", "skx"));
  EXPECT_EQ(encoding_of("skx::UOPS_ISSUED:ANY:c=1:I:e", "skx"),
            encoding_of("cpu/event=0xe,umask=1,cmask=1,inv,edge/", "skx"));
  EXPECT_EQ(encoding_of("FRONTEND_RETIRED:DSB_MISS", "skx"), "4:1c6:11:u");
  EXPECT_THAT(encoding_of("BR_INST_RETIRED:FAR_BRANCJ", "skx"),
              HasSubstr("BR_INST_RETIRED.FAR_BRANCH"));
  const Catalog other("hsw::INST_RETIRED:ANY_P", Catalog::query("skx"));
  EXPECT_EQ(other[0].availability, TARE_UNSUPPORTED);
  EXPECT_THAT(other[0].cause, HasSubstr("another CPU"));
}

TEST_F(Names, NoModeThatLibpfmAcceptsIsDropped) {
  if (!has_intel_tables()) GTEST_SKIP() << "no libpfm4 with Intel's tables is installed";
  const std::pair<const char *, const char *> cases[] = {
      {":k=y", "k"}, {".k", "k"}, {":mg=1", "uG"}, {":G", "uG"}, {":g=1", "uG"}, {":H", "uH"}};
  for (const auto &[written, meant] : cases)
    EXPECT_EQ(encoding_of(std::string("RETIRED_INSTRUCTIONS") + written, "zen2"),
              std::string("4:c0:") + meant);
  EXPECT_THAT(encoding_of("RETIRED_INSTRUCTIONS_K", "zen2"), HasSubstr("unknown event"));
}

TEST_F(Names, IntelsCodeWinsWhereLibpfmHasAnother) {
  if (Catalog(Catalog::query("spr", TARE_KIND_LIBPFM)).count() <= 0)
    GTEST_SKIP() << "no libpfm4 with tables for Sapphire Rapids is installed";
  EXPECT_EQ(encoding_of("TOPDOWN.BR_MISPREDICT_SLOTS", "icx"), "4:8a4:u");
  EXPECT_EQ(encoding_of("TOPDOWN.SLOTS", "spr"), "4:400:u");
  EXPECT_EQ(encoding_of("spr::TOPDOWN:BACKEND_BOUND_SLOTS:c=2", "spr"), "4:20002a4:u");
  EXPECT_EQ(encoding_of("cpu_clk_unhalted.thread", "spr"), "4:3c:u");
  EXPECT_EQ(encoding_of("INST_RETIRED.ANY", "icx"), "4:c0:u");
  EXPECT_EQ(encoding_of("INST_RETIRED.PREC_DIST", "icx"), "4:100:u");
}

TEST_F(Names, ManyUnitMasksDoNotOverrunLibpfmsStack) {
  if (!has_intel_tables()) GTEST_SKIP() << "no libpfm4 with Intel's tables is installed";
  std::string repeated = "OFFCORE_RESPONSE_0", different = "UOPS_ISSUED:ANY";
  for (int i = 0; i < 80; i++) {
    repeated += ":ANY_REQUEST";
    different += ":c=" + std::to_string(i);
  }
  const std::string once = encoding_of("OFFCORE_RESPONSE_0:ANY_REQUEST", "skx");
  EXPECT_THAT(once, testing::StartsWith("4:1b7:"));
  EXPECT_EQ(encoding_of(repeated, "skx"), once);
  EXPECT_THAT(encoding_of(different, "skx"), HasSubstr("too many"));
}

TEST_F(Names, AProgramMayEndItsOwnUseOfLibpfm) {
  if (!has_intel_tables()) GTEST_SKIP() << "no libpfm4 with Intel's tables is installed";
  void *library = dlopen("libpfm.so.4", RTLD_NOW);
  reinterpret_cast<void (*)()>(dlsym(library, "pfm_terminate"))();
  dlclose(library);
  EXPECT_EQ(encoding_of("skx::BR_INST_RETIRED:FAR_BRANCH", "skx"), "4:40c4:u");
}

#ifdef __x86_64__
TEST_F(Names, AnotherVendorsNameIsUnsupportedAndASlipInItIsUnknown) {
  const Catalog names("INST_RETIRED.ANY_P,inst_retired:any_p:u,INST_RETIRED.ANY_Z",
                      Catalog::query("zen3"));
  for (int i = 0; i < 2; i++) {
    EXPECT_EQ(names[i].availability, TARE_UNSUPPORTED);
    EXPECT_THAT(names[i].cause, HasSubstr("another CPU"));
  }
  EXPECT_EQ(names[2].availability, TARE_UNKNOWN_NAME);
}
#endif

TEST_F(Names, LibpfmIsLoadedOnlyForANameThatNeedsIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a fresh process
  const auto count_and_look = [] {
    const Set set("faults,cycles,PAPI_TOT_INS,ipc,x = faults / seconds", TARE_ALLOW_MISSING);
    _exit(set.opened() < 0 || dlopen("libpfm.so.4", RTLD_NOW | RTLD_NOLOAD) != nullptr);
  };
  EXPECT_EXIT(count_and_look(), testing::ExitedWithCode(0), "");
}

TEST_F(Names, ATypoGetsTheNearestName) {
  EXPECT_TRUE(fails_with(Set("page-fautls").opened(), EINVAL,
                         {"\"page-fautls\"", "Did you mean page-faults?"}));
  const std::pair<const char *, const char *> cases[] = {
      {"cylces:u", "cycles"},
      {"PAPI_TOT_INSS", "PAPI_TOT_INS"},
      {"instrctions", "instructions"},
      {"BR_INST_RETIRED.NOT_TAKN", "BR_INST_RETIRED.NOT_TAKEN"},
      {"xxxPAPI_TOT_INS", "PAPI_TOT_INS"},
      {"I_TOT_INS", "PAPI_TOT_INS"},
      {"PAPI_TOT_INSxxx", "PAPI_TOT_INS"},
      {"PAPI_TOT_INSxxxx", ""},
      {"APPI_OTT_ISN", "PAPI_TOT_INS"},
      {"context-switc", "context-switches"},
      {"context-swit", ""},
      {"ipx", "ipc"},
      {"qqqqqqq", ""}};
  for (const auto &[typed, nearest] : cases) {
    char list[256];
    EXPECT_EQ(tare_nearest_names(typed, "skx", list, sizeof list),
              static_cast<int>(strlen(nearest)));
    EXPECT_STREQ(list, nearest);
  }
}

TEST_F(Names, AKnownEventThatIsLackingLeavesTheOthersCounting) {
  const ScopedVariable cpu("TARE_CPU", "no-such-cpu");
  const Set set("PAPI_L1_DCM,uncore_absent/event=1/,faults");
  ASSERT_EQ(set.opened(), TARE_SOME_NOT_COUNTED) << tare_last_error();
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_TRUE(
      mentions(set.detail(0).cause, {"no presets for this CPU", "no-such-cpu", "TARE_PRESETS"}));
  EXPECT_TRUE(mentions(set.detail(1).cause, {"no uncore_absent PMU"}));
  EXPECT_THAT(set.detail(2).value, FaultsOf(kPages));
}

TEST_F(Names, EveryNameListedHereParsesBack) {
  expect_every_name_parses_back(Catalog::query());
}

TEST_F(Names, EveryNameListedForAnyCpuParsesBack) {
  ASSERT_GE(cpu_models().size(), 15U);
  for (const char *cpu : cpu_models()) {
    SCOPED_TRACE(cpu);
    expect_every_name_parses_back(Catalog::query(cpu));
  }
}

TEST_F(Names, EveryPresetEncodesOrSaysWhyItIsAbsent) {
  for (const char *cpu : cpu_models()) {
    const Catalog listed(Catalog::query(
        cpu, TARE_KIND_VENDOR | TARE_KIND_PRESET | TARE_KIND_METRIC | TARE_KIND_GROUP));
    std::set<std::string> seen;
    for (int i = 0; i < listed.count(); i++) {
      if (listed[i].kind == TARE_KIND_VENDOR && strstr(listed[i].cause, " miscounts ")) continue;
      EXPECT_THAT(listed[i].availability, testing::AnyOf(TARE_ELSEWHERE, TARE_ABSENT))
          << cpu << " " << listed[i].name << ": " << listed[i].cause;
      EXPECT_TRUE(seen.insert(tare_kind_name(listed[i].kind) + std::string(listed[i].name)).second)
          << listed[i].name;
    }
    // tare_open() takes these two for the generic events without reading the files.
    EXPECT_EQ(encoding_of("PAPI_TOT_CYC", cpu), encoding_of("cycles", cpu)) << cpu;
    EXPECT_EQ(encoding_of("PAPI_TOT_INS", cpu), encoding_of("instructions", cpu)) << cpu;
  }
}

TEST_F(Names, OurOwnPresetFilesPassTheChecksOnAUsersFile) {
  const std::string here = __FILE__;
  const std::string folder = here.substr(0, here.rfind("tests/")) + "src/events/presets/";
  if (access(folder.c_str(), R_OK) != 0) GTEST_SKIP() << "the sources are not at " << folder;
  for (const auto &file : std::filesystem::directory_iterator(folder)) {
    const ScopedVariable presets("TARE_PRESETS", file.path());
    EXPECT_EQ(encoding_of("ipc", "skx"), "0:1:u 0:0:u");
  }
}

TEST_F(Names, WhatIsListedAsAvailableOpens) {
  const Catalog listed(Catalog::query(nullptr, ~uint64_t{TARE_KIND_GROUP | TARE_KIND_TRACEPOINT}));
  EXPECT_EQ(listed.named("page-faults").availability, TARE_AVAILABLE);
  for (int i = 0; i < listed.count(); i++) {
    if (listed[i].availability == TARE_AVAILABLE)
      EXPECT_EQ(Set(listed[i].name).opened(), 0) << tare_last_error();
    else
      EXPECT_STRNE(listed[i].cause, "") << listed[i].name;
  }
}

TEST_F(Names, APatternIsAPartOrAGlobInAnyCase) {
  const auto names = [](const char *pattern) {
    tare_query query = Catalog::query("skx", TARE_KIND_SOFTWARE);
    query.pattern = pattern;
    const Catalog listed(query);
    std::string all;
    for (int i = 0; i < listed.count(); i++) all += listed[i].name + std::string(" ");
    return all;
  };
  EXPECT_EQ(names(" CLOCK "), "cpu-clock task-clock ");
  EXPECT_EQ(names("m*-faults"), "minor-faults major-faults ");
  EXPECT_EQ(names("c?"), "context-switches ");  // by its alias
  EXPECT_EQ(names("nothing"), "");
}

TEST_F(Names, AGroupExpandsToAList) {
  char list[8];
  EXPECT_EQ(tare_group_members(" IPC ", nullptr, list, sizeof list), 7);
  EXPECT_STREQ(list, "ipc,cpi");
  EXPECT_GT(tare_group_members("topdown", "zen4", list, sizeof list), 7);
  EXPECT_STREQ(list, "retirin");
  EXPECT_TRUE(fails_with(tare_group_members("cash", nullptr, list, sizeof list), ENOENT,
                         {"cash", "cache"}));
  EXPECT_TRUE(fails_with(Set("topdown").opened(), EINVAL, {"group", "retiring"}));
}

TEST_F(Names, AnUnknownCpuIsRefusedWithTheKnownOnes) {
  EXPECT_TRUE(fails_with(Catalog(Catalog::query("pentium")).count(), ENOENT, {"pentium", "zen4"}));
  EXPECT_EQ(encoding_of("PAPI_BR_NTK", "GenuineIntel-6-55"), encoding_of("PAPI_BR_NTK", "SKX"));
}

TEST_F(Names, ATracepointCounts) {
  const Catalog described("syscalls:sys_enter_getppid");
  if (described[0].availability != TARE_AVAILABLE) GTEST_SKIP() << described[0].cause;
  const Set set("SYSCALLS:sys_enter_getppid");
  ASSERT_OK(tare_start(set));
  for (int i = 0; i < 25; i++) getppid();
  EXPECT_EQ(set.stop()[0], 25);
}

TEST_F(Names, SeccompIsBlamedWhateverErrorItGives) {
  for (const int error : {EPERM, EACCES, ENOSYS, EINVAL, ENOENT}) {
    in_child([error] {
      if (kernel_setting("perf_event_paranoid") > 2)
        GTEST_SKIP() << "the paranoid level denies too";
      ASSERT_TRUE(make_syscall_fail(SYS_perf_event_open, error));
      const Catalog listed(Catalog::query(nullptr, TARE_KIND_GENERIC | TARE_KIND_SOFTWARE));
      for (const char *name : {"cycles", "task-clock"}) {
        EXPECT_NE(listed.named(name).availability, TARE_AVAILABLE);
        EXPECT_THAT(listed.named(name).cause, HasSubstr("seccomp"));
      }
      const tare_machine *machine = nullptr;
      ASSERT_OK(tare_machine_open(&machine));
      EXPECT_TRUE(machine->has_seccomp_filter);
      for (int i = 0; i < machine->pmu_count; i++)
        EXPECT_THAT(tare_machine_pmu(machine, i)->cause, HasSubstr("seccomp"));
      tare_machine_close(machine);
    });
  }
}

TEST_F(Names, TheMachinesFactsAgreeWithTheSystem) {
  const tare_machine *machine = nullptr;
  ASSERT_OK(tare_machine_open(&machine));
  EXPECT_EQ(machine->paranoid, kernel_setting("perf_event_paranoid"));
  EXPECT_EQ(machine->online_cpus, sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_EQ(machine->core_pmu_count > 0, has_pmu());
  EXPECT_EQ(tare_machine_pmu(machine, machine->pmu_count), nullptr);
#ifdef __x86_64__
  std::stringstream info;
  info << std::ifstream("/proc/cpuinfo").rdbuf();
  EXPECT_THAT(info.str(), HasSubstr(std::string(machine->cpu_vendor) +
                                    "\ncpu family\t: " + std::to_string(machine->family) +
                                    "\nmodel\t\t: " + std::to_string(machine->model) + "\n"));
  EXPECT_EQ(*machine->hypervisor != '\0', info.str().find(" hypervisor") != std::string::npos);
#endif
  tare_machine_close(machine);
}

TEST_F(Names, SixteenThreadsResolveAlike) {
  const std::string list = std::string("cycles,PAPI_BR_NTK,cpu/event=0x3c/,") +
                           (has_intel_tables() ? "skx::BR_INST_RETIRED:FAR_BRANCH" : "r40c4");
  const auto resolve = [&](int repeats) {
    const Catalog catalog(copies(list, repeats), Catalog::query("skx"));
    std::string all;
    for (int i = 0; i < catalog.count(); i++) all += catalog.encoding(i) + ",";
    return all;
  };
  const std::string expected = copies("0:0:u,4:10c4:u,4:3c:u,4:40c4:u", 25) + ",";
  std::vector<std::thread> threads(16);
  for (std::thread &thread : threads)
    thread = std::thread([&] {
      for (int round = 0; round < 40; round++) ASSERT_EQ(resolve(25), expected);
    });
  for (std::thread &thread : threads) thread.join();
}

}  // namespace
}  // namespace support
