// The installed libpfm4's tables, on machines whose PMUs a test chooses.
#include <dlfcn.h>
#include <sys/auxv.h>

#include <set>
#include <utility>

#include "fixture.h"
#include "support/catalog.h"

extern "C" {
#include "events/tables/libpfm_loader.h"
}

// libpfm4 reads its PMUs' types by itself. Unit N of any uncore PMU has the type 30 + N.
extern "C" FILE *fopen(const char *filename, const char *modes) {
  static char type[] = "30";
  const std::string name = filename;
  if (name.find("/uncore_") == std::string::npos)
    return reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(filename, modes);
  type[1] = name[name.rfind('/') - 1];
  return fmemopen(type, 2, "r");
}

static bool is_privileged = false;

extern "C" unsigned long __real_getauxval(unsigned long type);

// A sanitizer calls this before it is ready itself.
extern "C" __attribute__((no_sanitize("address", "thread"))) unsigned long __wrap_getauxval(
    unsigned long type) {
  return type == AT_SECURE ? is_privileged : __real_getauxval(type);
}

namespace sim {
namespace {

using support::Catalog;
using support::encoding_of;
using testing::HasSubstr;

class Libpfm : public testing::Test {
 protected:
  // The architecture's table is made only if libpfm4 is forced to, or finds hardware counters.
  void SetUp() override {
    const support::ScopedVariable forced("LIBPFM_FORCE_PMU", "ix86arch");
    // With this the plain library has every table. A copy would not call the fopen() above.
    const support::ScopedVariable all("LIBPFM_ENCODE_INACTIVE", "1");
    pfm = libpfm_enter(false);
    if (pfm == nullptr) GTEST_SKIP() << "libpfm4 is not installed";
    libpfm_leave();
  }

  void detect(const std::set<std::string> &names) {
    for (size_t i = 0; i < pfm->pmu_count; i++)
      pfm->pmus[i].flags.is_present = names.count(pfm->pmus[i].name);
  }

  static Machine with_two_uncore_units() {
    Machine machine;
    for (const uint32_t unit : {0, 1}) {
      Pmu &pmu = machine.pmus.emplace_back();
      pmu.name = "uncore_box_" + std::to_string(unit);
      pmu.type = 30 + unit;
      pmu.cpus = "0";
      pmu.system_wide = true;
    }
    return machine;
  }

  const libpfm *pfm = nullptr;
};

TEST_F(Libpfm, TheModelsMeaningOfANameWinsOverTheArchitectures) {
  const CheckedKernel kernel;
  detect({"ix86arch", "skx"});
  EXPECT_EQ(encoding_of("UNHALTED_REFERENCE_CYCLES"), "4:300:u");
  EXPECT_EQ(encoding_of("ix86arch::UNHALTED_REFERENCE_CYCLES"), "4:13c:u");
}

TEST_F(Libpfm, AnArchitecturalEventCountsOnEveryTypeOfCore) {
  Machine machine;
  machine.pmus = {{"cpu_core", PERF_TYPE_RAW, "0"}, {"cpu_atom", 10, "1"}};
  const CheckedKernel kernel(machine);
  detect({"ix86arch"});
  EXPECT_EQ(encoding_of("LLC_MISSES"), "4:412e:u a:412e:u");
  EXPECT_EQ(encoding_of("cpu_atom/ix86arch::LLC_MISSES/"), "a:412e:u");
}

TEST_F(Libpfm, AnEventOfSmallCoresThatAreOffIsNotCountedOnTheLargeOnes) {
  const CheckedKernel kernel;
  libpfm_pmu &first = pfm->pmus[0];
  const char *own_name = std::exchange(first.name, "next_grt");  // older versions know no hybrid
  detect({"next_grt", "skx"});
  EXPECT_THAT(encoding_of("next_grt::TOPDOWN_BE_BOUND"), HasSubstr("another CPU"));
  first.name = own_name;
}

TEST_F(Libpfm, AnUncoreEventWithoutAPrefixIsSummedOverLikeUnits) {
  const CheckedKernel kernel(with_two_uncore_units());
  detect({"skx", "skx_unc_imc0", "skx_unc_imc1"});
  const std::string first = encoding_of("skx_unc_imc0::UNC_M_CAS_COUNT:RD");
  ASSERT_THAT(first, testing::MatchesRegex("1e:[0-9a-f]*304:"));
  EXPECT_EQ(encoding_of("UNC_M_CAS_COUNT.RD"), first + " 1f" + first.substr(2));
}

TEST_F(Libpfm, AUnitMaskMayLookLikeModifiers) {
  const CheckedKernel kernel(with_two_uncore_units());
  detect({"hswep_unc_cbo0"});
  EXPECT_THAT(encoding_of("unc_c_ring_ad_used:up"), testing::MatchesRegex("1e:[0-9a-f]*31b:"));
}

TEST_F(Libpfm, TheSecondFilterRegisterIsKept) {
  const CheckedKernel kernel(with_two_uncore_units());
  detect({"hswep_unc_cbo0"});
  const Catalog found("UNC_C_TOR_INSERTS:NID_ALL:nf=2",
                      Catalog::query(nullptr, 0, TARE_QUERY_NO_PROBES));
  EXPECT_EQ(found.operand().config2, 2U);
}

// Exits with 1 if libpfm4 takes this CPU for a Pentium 4.
void exit_with_forced_pmu(bool privileged) {
  is_privileged = privileged;
  setenv("LIBPFM_FORCE_PMU", "netburst", 1);
  const libpfm *pfm = libpfm_enter(false);
  _exit(pfm->pmus[0].name == std::string("netburst") && pfm->pmus[0].flags.is_present);
}

TEST(LibpfmsSettings, AreHiddenInASetuidProgram) {
  void *library = dlopen("libpfm.so.4", RTLD_NOW);
  if (library == nullptr) GTEST_SKIP() << "libpfm4 is not installed";
  dlclose(library);
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a fresh process
  EXPECT_EXIT(exit_with_forced_pmu(false), testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_forced_pmu(true), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace sim
