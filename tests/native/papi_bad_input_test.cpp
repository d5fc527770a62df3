#include <random>

#include "papi_test.h"

namespace support {
namespace {

using PapiBadInput = PapiTest;

void on_any_overflow(int, void *, long long, void *) {}

// The result of every call that takes a handle, with its other arguments sound.
std::vector<int> results_for(int set) {
  std::array<long long, 4> values{};
  int code = PAPI_TOT_INS, number = 1;
  unsigned short bucket = 0;
  return {PAPI_start(set),
          PAPI_read(set, values.data()),
          PAPI_read_ts(set, values.data(), values.data()),
          PAPI_accum(set, values.data()),
          PAPI_reset(set),
          PAPI_write(set, values.data()),
          PAPI_stop(set, values.data()),
          PAPI_add_event(set, code),
          PAPI_add_events(set, &code, 1),
          PAPI_remove_event(set, code),
          PAPI_remove_events(set, &code, 1),
          PAPI_list_events(set, &code, &number),
          PAPI_num_events(set),
          PAPI_state(set, &number),
          PAPI_assign_eventset_component(set, 0),
          PAPI_get_eventset_component(set),
          PAPI_attach(set, getpid()),
          PAPI_detach(set),
          PAPI_set_multiplex(set),
          PAPI_get_multiplex(set),
          PAPI_overflow(set, code, 1000, 0, on_any_overflow),
          PAPI_get_overflow_event_index(set, 1, &code, &number),
          PAPI_profil(&bucket, sizeof bucket, nullptr, 2, set, code, 1000, 0),
          PAPI_cleanup_eventset(set),
          PAPI_destroy_eventset(&set)};
}

TEST_F(PapiBadInput, AnInventedOrStaleHandleIsNoSetFromAnyThreadOrChild) {
  int destroyed = papi_set({"cs"});
  const int stale = destroyed, running = papi_set({"cs"});
  count_pages(destroyed, 1);
  ASSERT_OK(PAPI_cleanup_eventset(destroyed));
  ASSERT_OK(PAPI_destroy_eventset(&destroyed));
  const Job check = [stale] {
    for (const int set : {stale, PAPI_NULL, -2, 77, 65536, INT_MAX, INT_MIN})
      EXPECT_THAT(results_for(set), testing::Each(PAPI_ENOEVST)) << set;
  };
  check();
  ASSERT_OK(PAPI_start(running));
  check();
  in_thread(check);
  in_child(check);
}

TEST_F(PapiBadInput, CallsAfterShutdownAreRefused) {
  const int running = papi_set({"cs"});
  ASSERT_OK(PAPI_start(running));
  PAPI_shutdown();
  PAPI_shutdown();
  EXPECT_THAT(results_for(running), testing::Each(PAPI_ENOEVST));
  int set = PAPI_NULL, code = PAPI_TOT_INS;
  PAPI_event_info_t info;
  const std::vector<int> results{PAPI_create_eventset(&set),
                                 PAPI_event_name_to_code("cs", &code),
                                 PAPI_query_event(code),
                                 PAPI_get_event_info(code, &info),
                                 PAPI_enum_event(&code, PAPI_ENUM_FIRST),
                                 PAPI_set_domain(PAPI_DOM_USER),
                                 PAPI_get_opt(PAPI_CLOCKRATE, nullptr),
                                 PAPI_thread_init(pthread_self),
                                 PAPI_register_thread()};
  EXPECT_THAT(results, testing::Each(PAPI_ENOINIT));
  EXPECT_EQ(PAPI_get_hardware_info(), nullptr);
  EXPECT_EQ(PAPI_get_executable_info(), nullptr);
}

TEST_F(PapiBadInput, AnotherVersionIsRefusedWithItsRemedy) {
  for (const int version : {0, -1, PAPI_VERSION_NUMBER(5, 7, 0, 0), PAPI_VERSION_NUMBER(7, 0, 0, 0),
                            PAPI_VERSION_NUMBER(8, 0, 0, 0)})
    EXPECT_EQ(PAPI_library_init(version), PAPI_EINVAL) << version;
  testing::internal::CaptureStderr();
  PAPI_perror("init");
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr().c_str(), {"init: ", "libpapi.so"}));
}

TEST_F(PapiBadInput, NullPointersAreInvalidInEveryState) {
  const int set = papi_set({"cs"}), code = code_of("cs");
  for (const bool running : {false, true}) {
    long long value = 0;
    int number = 1;
    const std::vector<int> results{PAPI_read(set, nullptr),
                                   PAPI_read_ts(set, nullptr, &value),
                                   PAPI_accum(set, nullptr),
                                   PAPI_write(set, nullptr),
                                   PAPI_create_eventset(nullptr),
                                   PAPI_destroy_eventset(nullptr),
                                   PAPI_add_events(set, nullptr, 1),
                                   PAPI_add_named_event(set, nullptr),
                                   PAPI_remove_events(set, nullptr, 1),
                                   PAPI_remove_named_event(set, nullptr),
                                   PAPI_list_events(set, nullptr, &number),
                                   PAPI_list_events(set, &number, nullptr),
                                   PAPI_state(set, nullptr),
                                   PAPI_event_name_to_code(nullptr, &number),
                                   PAPI_event_name_to_code("cs", nullptr),
                                   PAPI_event_code_to_name(code, nullptr),
                                   PAPI_query_named_event(nullptr),
                                   PAPI_get_event_info(code, nullptr),
                                   PAPI_enum_event(nullptr, PAPI_ENUM_FIRST),
                                   PAPI_set_opt(PAPI_DOMAIN, nullptr),
                                   PAPI_get_opt(PAPI_DOMAIN, nullptr),
                                   PAPI_get_opt(PAPI_COMPONENTINFO, nullptr),
                                   PAPI_get_overflow_event_index(set, 1, nullptr, &number),
                                   PAPI_sprofil(nullptr, 1, set, code, 10, 0),
                                   PAPI_profil(nullptr, 8, nullptr, 2, set, code, 10, 0),
                                   PAPI_thread_init(nullptr),
                                   PAPI_list_threads(nullptr, nullptr),
                                   PAPI_get_thr_specific(PAPI_USR1_TLS, nullptr),
                                   PAPI_get_component_index(nullptr),
                                   PAPI_get_dmem_info(nullptr),
                                   PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, nullptr),
                                   PAPI_get_dev_type_attr(nullptr, {}, &number),
                                   PAPI_get_dev_attr(&number, 0, {}, &number)};
    EXPECT_THAT(results, testing::Each(PAPI_EINVAL)) << running;
    if (!running) {
      ASSERT_OK(PAPI_start(set));
    }
    EXPECT_EQ(PAPI_read_ts(set, &value, nullptr), PAPI_EINVAL);
  }
  EXPECT_OK(PAPI_stop(set, nullptr));
}

TEST_F(PapiBadInput, CallsInTheWrongStateGiveTheirCodesAndChangeNothing) {
  int set = PAPI_NULL;
  long long count = -1;
  ASSERT_OK(PAPI_create_eventset(&set));
  EXPECT_EQ(PAPI_create_eventset(&set), PAPI_EINVAL);
  EXPECT_EQ(PAPI_set_multiplex(set), PAPI_ENOCMP);
  EXPECT_EQ(PAPI_start(set), PAPI_EINVAL);
  const int code = code_of("page-faults");
  EXPECT_EQ(PAPI_overflow(set, code, 10, 0, on_any_overflow), PAPI_ENOEVNT);
  ASSERT_OK(PAPI_add_event(set, code));
  EXPECT_EQ(PAPI_stop(set, &count), PAPI_ENOTRUN);
  EXPECT_EQ(PAPI_read(set, &count), PAPI_ENOTRUN);
  EXPECT_EQ(count, -1);
  EXPECT_EQ(PAPI_destroy_eventset(&set), PAPI_EINVAL);
  EXPECT_EQ(PAPI_detach(set), PAPI_EINVAL);
  EXPECT_EQ(PAPI_attach(set, ULONG_MAX), PAPI_EINVAL);
  EXPECT_EQ(PAPI_overflow(set, code, -1, 0, on_any_overflow), PAPI_EINVAL);
  EXPECT_EQ(PAPI_overflow(set, code, 10, 0, nullptr), PAPI_EINVAL);
  EXPECT_EQ(set_domain(set, 0), PAPI_EINVAL);
  EXPECT_EQ(set_domain(set, PAPI_DOM_OTHER), PAPI_EINVAL_DOM);
  const Counts counts = papi_count(set, [&] {
    touch_pages(kPages);
    const std::vector<int> results{PAPI_start(set),
                                   PAPI_add_named_event(set, "page-faults"),
                                   PAPI_remove_event(set, code),
                                   PAPI_set_multiplex(set),
                                   PAPI_attach(set, getpid()),
                                   set_domain(set, PAPI_DOM_USER),
                                   PAPI_overflow(set, code, 10, 0, on_any_overflow),
                                   PAPI_cleanup_eventset(set),
                                   PAPI_destroy_eventset(&set),
                                   PAPI_unregister_thread()};
    EXPECT_THAT(results, testing::Each(PAPI_EISRUN));
  });
  EXPECT_THAT(counts[0], FaultsOf(kPages));
  EXPECT_EQ(PAPI_unlock(PAPI_USR1_LOCK), PAPI_EINVAL);
  EXPECT_EQ(PAPI_lock(PAPI_NUM_LOCK), PAPI_EINVAL);
  EXPECT_EQ(PAPI_get_component_info(99), nullptr);
}

TEST_F(PapiBadInput, BadNamesAndCodesAreNoEvents) {
  const int set = papi_set({});
  const std::string endless(1 << 20, 'A');
  for (const char *name : {"", " ", "nonsense", "cs,faults", "{cs}", "cs:zz", "cs:cpu=", "\xff\n",
                           "r = faults / cs", endless.c_str()})
    EXPECT_EQ(PAPI_add_named_event(set, name), PAPI_ENOEVNT) << std::string(name).substr(0, 20);
  std::array<char, PAPI_MAX_STR_LEN> name{};
  for (const int code : {0, -1, PAPI_END, INT_MAX, PAPI_UE_MASK}) {
    EXPECT_EQ(PAPI_add_event(set, code), PAPI_ENOEVNT) << code;
    EXPECT_LT(PAPI_event_code_to_name(code, name.data()), 0) << code;
  }
  EXPECT_EQ(PAPI_event_code_to_name(PAPI_END, name.data()), PAPI_ENOTPRESET);
  EXPECT_EQ(PAPI_num_events(set), 0);
}

TEST_F(PapiBadInput, ThreadsThatMisuseTheSameSetsAtRandomGetCodes) {
  const std::string before = held_resources();
  const int code = code_of("task-clock");
  std::vector<std::thread> threads;
  for (unsigned seed = 1; seed <= 3; seed++)
    threads.emplace_back([seed, code] {
      std::mt19937 random(seed);
      for (int call = 0; call < 3000; call++) {
        int set = static_cast<int>(random() % 2), fresh = PAPI_NULL;
        long long value = 0;
        const std::array<std::function<int()>, 9> calls{
            [&] { return PAPI_create_eventset(&fresh); },
            [&] { return PAPI_add_event(set, code); },
            [&] { return PAPI_start(set); },
            [&] { return PAPI_read(set, &value); },
            [&] { return PAPI_accum(set, &value); },
            [&] { return PAPI_reset(set); },
            [&] { return PAPI_stop(set, &value); },
            [&] { return PAPI_cleanup_eventset(set); },
            [&] { return PAPI_destroy_eventset(&set); }};
        EXPECT_THAT(calls[random() % calls.size()](), Between(PAPI_ENOEVST, PAPI_OK));
      }
    });
  for (std::thread &thread : threads) thread.join();
  PAPI_shutdown();
  EXPECT_EQ(held_resources(), before);
}

}  // namespace
}  // namespace support
