// Names from the vendors' lists. tools/check_event_tables.py compares all of them with perf's.
#include <array>

#include "support/catalog.h"

namespace support {
namespace {

using testing::AllOf;
using testing::HasSubstr;

tare_query untried(const char *cpu) {
  return Catalog::query(cpu, 0, TARE_QUERY_NO_PROBES);
}

TEST(VendorLists, EveryKindOfTermReachesItsBits) {
  const std::array<const char *, 3> cases[] = {
      {"hsw", "CPU_CLK_UNHALTED.THREAD_ANY", "4:20003c:u"},
      {"icx", "machine_clears.count", "4:10401c3:u"},
      {"emr", "UOPS_RETIRED.STALLS:k", "4:18002c2:k"},
      {"gnr", "FRONTEND_RETIRED.DSB_MISS", "4:3c6:11:u"},
      {"skx", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32", "4:1cd:20:u"},
      {"spr", "OCR.DEMAND_DATA_RD.L3_MISS", "4:12a:3fbfc00001:u"},
      {"spr", "cpu/uops_issued.any,cmask=3/", "4:30001ae:u"},
      {"spr", "uops_issued.any/cmask=3/", "4:30001ae:u"},
      {"gnr", "uops_issued:any", "4:1ae:u"},
      {"amdzen4", "DE_NO_DISPATCH_PER_SLOT.BACKEND_STALLS", "4:100001ea0:u"},
      {"neoverse-v3", "FP_SCALE_OPS_SPEC", "4:80c0:u"},
      {"GenuineIntel-6-C5", "BR_INST_RETIRED.COND", "4:100000011c4:u 7:7ec4:u 8:7ec4:u"},
      {"GenuineIntel-6-C6", "BR_INST_RETIRED.COND", "4:100000011c4:u 7:7ec4:u"},
      // perf's copy of this one has lost its unit mask, and counts every branch.
      {"lunarlake", "cpu_core/BR_INST_RETIRED.COND_TAKEN_FWD/", "4:100000000c4:u"},
      {"adl", "cpu_core/RS_EMPTY.COUNT/", "4:18407a5:u"}};
  for (const auto &[cpu, name, encoding] : cases)
    EXPECT_EQ(encoding_of(name, cpu), encoding) << cpu << " " << name;
}

TEST(VendorLists, AnUncoreEventHasItsPmuTermsScaleAndCounters) {
  const Catalog skylake("UNC_IIO_DATA_REQ_OF_CPU.MEM_READ.PART0,LLC_MISSES.MEM_READ",
                        untried("skx"));
  EXPECT_STREQ(skylake.operand(0).canonical,
               "uncore_iio/event=0x83,umask=0x4,ch_mask=1,fc_mask=7/");
  EXPECT_STREQ(skylake.operand(0).counters, "0-1");
  EXPECT_EQ(skylake.operand(1).scale, 64);
  EXPECT_STREQ(skylake[1].unit, "Bytes");
  EXPECT_STREQ(Catalog("hif_rd", untried("neoverse-n2")).operand().pmu, "ali_drw");
}

TEST(VendorLists, TheSteppingTellsCascadeLakeFromSkylake) {
  const char *name = "OCR.DEMAND_DATA_RD.ANY_RESPONSE";
  for (const char *cpu : {"GenuineIntel-6-55-7", "clx", "cascadelakex"})
    EXPECT_EQ(encoding_of(name, cpu), "4:1b7:10001:u") << cpu;
  for (const char *cpu : {"GenuineIntel-6-55-4", "GenuineIntel-6-55", "skx", "skylake-sp"})
    EXPECT_THAT(encoding_of(name, cpu), HasSubstr("another CPU")) << cpu;
}

TEST(VendorLists, AnEventOfAnotherCpuSaysWhoseItIs) {
  const std::array<const char *, 3> cases[] = {
      {"zen4", "uops_issued.any", "Intel"},
      {"skx", "ex_ret_brn", "AMD Zen"},
      {"skx", "cpu/ex_ret_brn/", "AMD Zen"},
      {"zen4", "UNC_Q_TxL_FLITS_G0.DATA", "Broadwell-EP"},
      {"neoverse-n1", "L2D_SWAP_DM", "A64FX"},
      {"adl", "cpu_atom/uops_retired.stalls/", "cpu_core"}};
  for (const auto &[cpu, name, owner] : cases) {
    const Catalog described(name, untried(cpu));
    EXPECT_EQ(described[0].availability, TARE_UNSUPPORTED) << name;
    EXPECT_THAT(described[0].cause, HasSubstr(owner));
  }
}

TEST(VendorLists, AnUnknownModelBorrowsNoCodesUnlessAUsersSectionInherits) {
  for (const char *id : {"GenuineIntel-6-FE", "AuthenticAMD-25-F0", "AuthenticAMD-26-F0"}) {
    const ScopedVariable cpu("TARE_CPU", id);
    EXPECT_THAT(encoding_of("uops_issued.any"), HasSubstr("another CPU"));
    EXPECT_THAT(encoding_of("ex_ret_brn"), AllOf(HasSubstr("no list"), HasSubstr(id)));
  }
  const UserPresets presets(
      "tare-presets 1\n[cpu mine]\nmatch: GenuineIntel-6-FE\ninherits: sapphirerapids\n");
  EXPECT_EQ(encoding_of("uops_issued.any", "GenuineIntel-6-FE"), "4:1ae:u");
  EXPECT_EQ(encoding_of("PAPI_BR_CN", "mine"), "4:11c4:u");
}

TEST(VendorLists, APresetNeedsItsOperandOnEveryTypeOfCore) {
  const UserPresets presets(UserPresets::for_any_cpu("mine = 2 * idq.mite_uops\n"));
  EXPECT_EQ(encoding_of("mine", "spr"), "4:479:u");
  EXPECT_THAT(encoding_of("mine", "adl"), HasSubstr("which the cpu_atom cores lack"));
}

TEST(VendorLists, AMiscountedEventIsRefusedInEverySpellingButItsCode) {
  const std::array<const char *, 3> cases[] = {
      {"ampereone", "LD_RETIRED", "cpu/event=0x6/"},
      {"ampereone", "cpu/ld_retired/", "AC03_CPU_52"},
      {"ampereone", "x = stall_frontend / cycles", "AC03_CPU_29"},
      {"ampereone", "stalled-cycles-frontend", "AC03_CPU_29"}};
  for (const auto &[cpu, name, cause] : cases)
    EXPECT_THAT(encoding_of(name, cpu), AllOf(HasSubstr("miscounts"), HasSubstr(cause))) << name;
  EXPECT_EQ(encoding_of("cpu/event=0x6/", "ampereone"), "4:6:u");
  EXPECT_EQ(encoding_of("stalled-cycles-frontend", "neoverse-n1"), "0:7:u");
  const Catalog minor("BR_INST_RETIRED.NEAR_CALL", untried("skx"));
  EXPECT_EQ(minor[0].error, 0);
  EXPECT_STREQ(minor.operand().errata, "SKL091");
}

TEST(VendorLists, LibpfmsSpellingKeepsLibpfmsMeaning) {
  if (Catalog(Catalog::query("hsw", TARE_KIND_LIBPFM)).count() <= 0)
    GTEST_SKIP() << "no libpfm4 with Intel's tables is installed";
  EXPECT_EQ(encoding_of("L2_RQSTS.L2_PF_HIT", "hsw"), "4:d024:u");
  EXPECT_EQ(encoding_of("L2_RQSTS:L2_PF_HIT", "hsw"),
            encoding_of("hsw::L2_RQSTS:L2_PF_HIT", "hsw"));
  EXPECT_EQ(encoding_of("UOPS_RETIRED:MS", "spr"), encoding_of("UOPS_RETIRED.MS", "spr"));
  // libpfm4 takes its table for Sapphire Rapids on no other model.
  EXPECT_EQ(Catalog(Catalog::query("emr", TARE_KIND_LIBPFM)).find("spr::INST_RETIRED:ANY"), -1);
}

TEST(VendorLists, ANearMissSuggestsNoOtherCache) {
  const std::pair<const char *, const char *> cases[] = {
      {"l1d-laods", "L1-dcache-loads"},
      {"l1-loads", "L1-dcache-loads"},
      {"l1i-lod-misses", "L1-icache-load-misses"},
      {"l3-loads", "LLC-loads"},
      {"l2-laods", ""},
      {"PAPI_L4_DCM", ""},
      {"uops_isued.any", "UOPS_ISSUED.ANY"},
      {"UNC_M_CAS_CONT.RD", "UNC_M_CAS_COUNT.RD"}};
  for (const auto &[typed, nearest] : cases) {
    std::array<char, 256> list{};
    ASSERT_GE(tare_nearest_names(typed, "skx", list.data(), list.size()), 0);
    EXPECT_STREQ(list.data(), nearest) << typed;
  }
}

}  // namespace
}  // namespace support
