// The drop-in's event sets, on software events.
#include <atomic>

#include "papi_test.h"

namespace support {
namespace {

using PapiCounting = PapiTest;

TEST_F(PapiCounting, ReadResetAccumulateAndStopFollowTheWork) {
  const int set = papi_set({"perf::PAGE-FAULTS"});
  long long count = -1, total = 5000, before = PAPI_get_real_cyc(), cycles = 0;
  ASSERT_OK(PAPI_start(set));
  touch_pages(kPages);
  ASSERT_OK(PAPI_read_ts(set, &count, &cycles));
  EXPECT_THAT(count, FaultsOf(kPages));
  EXPECT_THAT(cycles, Between(before + 1, PAPI_get_real_cyc()));
  ASSERT_OK(PAPI_reset(set));
  touch_pages(2 * kPages);
  ASSERT_OK(PAPI_accum(set, &total));
  EXPECT_THAT(total, FaultsOf(5000 + 2 * kPages));
  touch_pages(3 * kPages);
  ASSERT_OK(PAPI_stop(set, &count));
  EXPECT_THAT(count, FaultsOf(3 * kPages));
  touch_pages(kPages);
  ASSERT_OK(PAPI_read(set, &total));
  EXPECT_EQ(total, count);
  ASSERT_OK(PAPI_reset(set));
  ASSERT_OK(PAPI_read(set, &total));
  EXPECT_EQ(total, 0);
}

TEST_F(PapiCounting, ContextSwitchesAreNotZero) {
  EXPECT_GE(papi_count(papi_set({"perf::CONTEXT-SWITCHES"}), [] { nap(100); })[0], 100);
}

TEST_F(PapiCounting, ValuesKeepTheOrderOfWhatIsLeft) {
  const int set = papi_set({"major-faults", "task-clock", "minor-faults"});
  ASSERT_OK(PAPI_remove_named_event(set, "task-clock"));
  std::array<int, 3> codes{};
  int count = 3;
  ASSERT_OK(PAPI_list_events(set, codes.data(), &count));
  EXPECT_EQ(count, 2);
  EXPECT_THAT(codes, testing::ElementsAre(code_of("major-faults"), code_of("minor-faults"), 0));
  EXPECT_THAT(count_pages(set, kPages), testing::ElementsAre(Between(0, 20), FaultsOf(kPages)));
}

TEST_F(PapiCounting, SetsTakeTurnsOnAThread) {
  const int first = papi_set({"page-faults"}), second = papi_set({"task-clock", "minor-faults"});
  for (int round = 1; round <= 3; round++) {
    EXPECT_THAT(count_pages(first, round * kPages)[0], FaultsOf(round * kPages));
    EXPECT_THAT(count_pages(second, kPages)[1], FaultsOf(kPages));
  }
  ASSERT_OK(PAPI_start(first));
  EXPECT_EQ(PAPI_start(second), PAPI_EISRUN);
  EXPECT_EQ(papi_state(first), PAPI_RUNNING);
  EXPECT_EQ(papi_state(second), PAPI_STOPPED);
}

TEST_F(PapiCounting, AddingSeveralSaysHowFarItGot) {
  const int set = papi_set({});
  std::array<int, 3> codes{code_of("cs"), code_of("faults"), PAPI_END};
  EXPECT_EQ(PAPI_add_events(set, codes.data(), 3), 2);
  EXPECT_EQ(PAPI_add_events(set, codes.data(), 3), PAPI_ECNFLCT);
  EXPECT_EQ(PAPI_num_events(set), 2);
}

TEST_F(PapiCounting, ASetCountsTheThreadThatStartsIt) {
  const int set = papi_set({"page-faults"});
  count_pages(set, 10);
  in_thread([set] { EXPECT_THAT(count_pages(set, kPages)[0], FaultsOf(kPages)); });
  EXPECT_THAT(count_pages(set, 2 * kPages)[0], FaultsOf(2 * kPages));
}

TEST_F(PapiCounting, AnotherThreadCanReadAndStopASet) {
  const int set = papi_set({"page-faults"});
  ASSERT_OK(PAPI_start(set));
  Worker other(Worker::kThread, [set] {
    long long count = -1;
    touch_pages(5 * kPages);
    EXPECT_OK(PAPI_read(set, &count));
    EXPECT_THAT(count, FaultsOf(kPages));
    EXPECT_EQ(PAPI_reset(set), PAPI_EISRUN);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_THAT(count, FaultsOf(kPages));
  });
  touch_pages(kPages);
  other.do_job();
  EXPECT_EQ(PAPI_stop(set, nullptr), PAPI_ENOTRUN);
  EXPECT_THAT(count_pages(set, kPages)[0], FaultsOf(kPages));
}

TEST_F(PapiCounting, ASetKeepsItsCountsWhenItsThreadEnds) {
  const int set = papi_set({"page-faults"});
  in_thread([set] {
    EXPECT_OK(PAPI_start(set));
    touch_pages(kPages);
  });
  long long count = -1;
  EXPECT_OK(PAPI_stop(set, &count));
  EXPECT_THAT(count, FaultsOf(kPages));
}

TEST_F(PapiCounting, AForkedChildCountsItselfAndLeavesItsParentAlone) {
  const int set = papi_set({"page-faults"});
  ASSERT_OK(PAPI_start(set));
  in_child([set] {
    long long count = -1;
    EXPECT_EQ(PAPI_read(set, &count), PAPI_ECLOST);
    EXPECT_EQ(PAPI_stop(set, &count), PAPI_ECLOST);
    EXPECT_THAT(count_pages(set, 9 * kPages)[0], FaultsOf(9 * kPages));
    PAPI_shutdown();
  });
  long long count = -1;
  ASSERT_OK(PAPI_reset(set));
  touch_pages(kPages);
  ASSERT_OK(PAPI_stop(set, &count));
  EXPECT_THAT(count, FaultsOf(kPages));
}

TEST_F(PapiCounting, InheritAddsAChildsWork) {
  PAPI_option_t option{};
  option.inherit = {papi_set({"page-faults"}), PAPI_INHERIT_ALL};
  ASSERT_OK(PAPI_set_opt(PAPI_INHERIT, &option));
  const Counts counts =
      papi_count(option.inherit.eventset, [] { in_child([] { touch_pages(10 * kPages); }); });
  EXPECT_THAT(counts[0], FaultsOf(10 * kPages, 2 * kPages));
}

TEST_F(PapiCounting, AnAttachedSetCountsTheOtherProcessBesideTheCallersOwn) {
  Worker other(Worker::kProcess, [] { touch_pages(3 * kPages); });
  const int attached = papi_set({"page-faults"}), own = papi_set({"page-faults"});
  ASSERT_OK(PAPI_attach(attached, other.id()));
  EXPECT_EQ(papi_state(attached), PAPI_STOPPED | PAPI_ATTACHED);
  const Counts counts = papi_count(attached, [&] {
    other.do_job();
    EXPECT_THAT(count_pages(own, kPages)[0], FaultsOf(kPages));
  });
  EXPECT_THAT(counts[0], FaultsOf(3 * kPages));
  ASSERT_OK(PAPI_detach(attached));
  EXPECT_THAT(count_pages(attached, kPages)[0], FaultsOf(kPages));
}

TEST_F(PapiCounting, ProcessGranularityCountsEveryThread) {
  Worker other(Worker::kThread, [] { touch_pages(kPages); });
  ASSERT_OK(PAPI_set_granularity(PAPI_GRN_PROC));
  const Counts counts = papi_count(papi_set({"page-faults"}), [&] {
    other.do_job();
    touch_pages(kPages);
  });
  EXPECT_THAT(counts[0], FaultsOf(2 * kPages));
}

TEST_F(PapiCounting, ShutdownGivesEverythingBack) {
  const std::string before = held_resources();
  ASSERT_OK(PAPI_start(papi_set({"page-faults", "task-clock"})));
  in_thread([] { count_pages(papi_set({"task-clock"}), 1); });
  PAPI_shutdown();
  EXPECT_EQ(PAPI_is_initialized(), PAPI_NOT_INITED);
  EXPECT_EQ(held_resources(), before);
}

TEST_F(PapiCounting, ShutdownUnderThreadsThatAreCountingGivesThemErrors) {
  const std::string before = held_resources();
  std::atomic<int> counting{0};
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; i++)
    threads.emplace_back([&counting, set = papi_set({"task-clock"})] {
      long long count = 0;
      int result = PAPI_start(set);
      counting++;
      while (result == PAPI_OK) result = PAPI_read(set, &count);
      EXPECT_EQ(result, PAPI_ENOEVST);
    });
  while (counting < 3) nap();
  PAPI_shutdown();
  for (std::thread &thread : threads) thread.join();
  EXPECT_EQ(held_resources(), before);
}

TEST_F(PapiCounting, ThreadsAreListedWithTheirData) {
  ASSERT_OK(PAPI_thread_init(pthread_self));
  EXPECT_EQ(PAPI_thread_id(), pthread_self());
  int mine = 0, theirs = 0, count = 0;
  ASSERT_OK(PAPI_set_thr_specific(PAPI_USR1_TLS, &mine));
  Worker other(Worker::kThread, [&] { EXPECT_OK(PAPI_set_thr_specific(PAPI_USR1_TLS, &theirs)); });
  other.do_job();
  std::vector<void *> data(2);
  PAPI_all_thr_spec_t all{2, nullptr, data.data()};
  ASSERT_OK(
      PAPI_get_thr_specific(PAPI_USR1_TLS | PAPI_TLS_ALL_THREADS, reinterpret_cast<void **>(&all)));
  EXPECT_THAT(data, testing::UnorderedElementsAre(&mine, &theirs));
  other.end();
  ASSERT_OK(PAPI_list_threads(nullptr, &count));
  EXPECT_EQ(count, 1);
}

}  // namespace
}  // namespace support
