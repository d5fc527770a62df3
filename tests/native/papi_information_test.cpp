// What the drop-in says about events, the machine and the process.
#include <set>

#include "papi_test.h"

namespace support {
namespace {

using PapiInformation = PapiTest;

TEST_F(PapiInformation, APresetIsCalledAvailableOnlyIfItCanBeAdded) {
  int code = PAPI_PRESET_MASK, listed = 0, available = 0;
  ASSERT_OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
  do {
    PAPI_event_info_t info;
    ASSERT_OK(PAPI_get_event_info(code, &info));
    EXPECT_EQ(code_of(info.symbol), code);
    EXPECT_STRNE(info.long_descr, "") << info.symbol;
    EXPECT_THAT(PAPI_query_event(code), info.count ? testing::AnyOf(PAPI_OK, PAPI_ECNFLCT)
                                                   : testing::AnyOf(PAPI_ENOEVNT, PAPI_EPERM))
        << info.symbol;
    listed++;
    available += info.count > 0;
  } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
  EXPECT_EQ(listed, 110);
  EXPECT_EQ(available, PAPI_get_component_info(0)->num_preset_events);
  EXPECT_EQ(available > 0, has_pmu());
}

TEST_F(PapiInformation, PresetsCanBeListedByClass) {
  std::vector<int> found;
  for (int code = PAPI_PRESET_MASK; PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB) == PAPI_OK;)
    found.push_back(code);
  EXPECT_THAT(found, testing::ElementsAre(PAPI_TLB_DM, PAPI_TLB_IM, PAPI_TLB_TL, PAPI_TLB_SD));
}

TEST_F(PapiInformation, EachNativeEventIsListedOnceUnderANameThatGivesItsCode) {
  std::set<std::string> names;
  int code = PAPI_NATIVE_MASK;
  ASSERT_OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
  do {
    PAPI_event_info_t info;
    ASSERT_OK(PAPI_get_event_info(code, &info));
    EXPECT_EQ(code_of(info.symbol), code);
    ASSERT_TRUE(names.insert(info.symbol).second) << info.symbol;
  } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
  EXPECT_EQ(names.size(), PAPI_get_component_info(0)->num_native_events);
  EXPECT_EQ(names.count("page-faults"), 1);
}

TEST_F(PapiInformation, NamesAreTakenAsPeopleTypeThem) {
  EXPECT_EQ(code_of(" papi_tot_cyc\r\n"), PAPI_TOT_CYC);
  EXPECT_EQ(code_of("perf_event:::perf::PAGE-FAULTS "), code_of("perf::PAGE-FAULTS"));
  const int set = papi_set({"perf::PERF_COUNT_SW_PAGE_FAULTS:u=1", "Page-Faults"});
  EXPECT_THAT(count_pages(set, kPages), testing::Each(FaultsOf(kPages)));
}

TEST_F(PapiInformation, LibpfmsModifiersLeaveTheCountsAsTheyAre) {
  const int set = papi_set({"perf::PAGE-FAULTS:pinned=1", "perf::PAGE-FAULTS:excl=1:u=1",
                            "perf::PAGE-FAULTS:period=7", "perf::PAGE-FAULTS:freq=100:pinned=0"});
  EXPECT_THAT(count_pages(set, kPages), testing::Each(FaultsOf(kPages)));
  for (const char *name : {"cs:period=0", "cs:freq=0", "cs:period=5:freq=5", "cs:excl=2"})
    EXPECT_EQ(PAPI_add_named_event(set, name), PAPI_ENOEVNT) << name;
}

int in_data = 1, in_bss;

TEST_F(PapiInformation, TheProgramsSegmentsHoldItsCodeAndVariables) {
  const auto holds = [](const void *start, const void *end, const void *address) {
    return start <= address && address < end;
  };
  const PAPI_address_map_t &map = PAPI_get_executable_info()->address_info;
  EXPECT_STREQ(map.name, program_invocation_short_name);
  EXPECT_TRUE(holds(map.text_start, map.text_end, reinterpret_cast<void *>(touch_pages)));
  EXPECT_TRUE(holds(map.data_start, map.data_end, &in_data));
  EXPECT_TRUE(holds(map.bss_start, map.bss_end, &in_bss));
  const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();
  std::string owner;
  for (const PAPI_address_map_t *it = libraries->map; it < libraries->map + libraries->count; it++)
    if (holds(it->text_start, it->text_end, reinterpret_cast<void *>(PAPI_start))) owner = it->name;
  EXPECT_THAT(owner, testing::EndsWith("libpapi.so.7.3"));
}

TEST_F(PapiInformation, MemoryUseFollowsWhatIsTouched) {
  PAPI_dmem_info_t before{}, after{};
  ASSERT_OK(PAPI_get_dmem_info(&before));
  const std::vector<char> block(64 << 20, 1);
  ASSERT_OK(PAPI_get_dmem_info(&after));
  EXPECT_GE(after.resident - before.resident, 60 << 10);
  EXPECT_EQ(after.pagesize, getpagesize());
}

TEST_F(PapiInformation, TheMachineHasItsProcessorsAndNoGpus) {
  EXPECT_EQ(PAPI_get_hardware_info()->totalcpus, sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_EQ(PAPI_num_hwctrs() > 0, has_pmu());
  EXPECT_EQ(PAPI_get_component_index("cuda"), PAPI_ENOCMP);
  std::vector<int> devices;
  for (void *type = nullptr; PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &type) == PAPI_OK;)
    EXPECT_OK(PAPI_get_dev_type_attr(type, PAPI_DEV_TYPE_ATTR__INT_COUNT, &devices.emplace_back()));
  EXPECT_THAT(devices, testing::ElementsAre(1, 0, 0));
}

TEST_F(PapiInformation, SleepPassesRealTimeButNotVirtualTime) {
  const long long real = PAPI_get_real_usec(), cycles = PAPI_get_real_cyc();
  const long long used = PAPI_get_virt_nsec();
  usleep(50'000);
  EXPECT_GE(PAPI_get_real_usec() - real, 50'000);
  EXPECT_GT(PAPI_get_real_cyc(), cycles);
  EXPECT_LT(PAPI_get_virt_nsec() - used, 25 * kMillisecond);
  burn_cpu(5 * kMillisecond);
  EXPECT_GE(PAPI_get_virt_nsec() - used, 5 * kMillisecond);
}

}  // namespace
}  // namespace support
