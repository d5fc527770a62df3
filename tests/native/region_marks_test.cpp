// Call paths, counts and mistakes.
#include <dlfcn.h>
#include <random>

#include "support/outside_counter.h"
#include "support/privileges.h"
#include "support/regions.h"
#include "support/resources.h"

namespace {

using support::Calls;
using support::pair;

class Regions : public support::RegionTest {};

class CountingRegions : public Regions {
  void SetUp() override {
    Regions::SetUp();
    if (!support::may_count()) GTEST_SKIP() << "this user may not count anything";
  }
};

// With a fast path, with read(), and with nothing to count.
class RegionsByPath : public Regions, public testing::WithParamInterface<const char *> {};
INSTANTIATE_TEST_SUITE_P(, RegionsByPath, testing::Values("task-clock", "page-faults", "nothing"));

void recurse(int depth) {
  tare_region_begin("r");
  if (depth > 1) recurse(depth - 1);
  tare_region_end("r");
}

TEST_P(RegionsByPath, NestAndRecurse) {
  const auto file = measure(GetParam(), [] {
    for (int i = 0; i < 5; i++) {
      EXPECT_EQ(tare_region_begin("outer"), 0);
      pair("inner");
      pair("inner");
      EXPECT_EQ(tare_region_end("outer"), 0);
    }
    pair("inner");
    recurse(3);
  });
  EXPECT_EQ(
      file.calls(),
      (Calls{{"outer", 5}, {"outer/inner", 10}, {"inner", 1}, {"r", 1}, {"r/r", 1}, {"r/r/r", 1}}));
  EXPECT_EQ(file.process().mistake_count, 0U);
}

TEST_P(RegionsByPath, LiteralsBuffersAndHandlesMeanTheSameRegion) {
  const auto file = measure(GetParam(), [] {
    char buffer[16];
    const tare_region *handle = tare_region_handle("n1");
    EXPECT_EQ(handle, tare_region_handle(std::string("n1").c_str()));
    for (int i = 0; i < 30; i++) {
      snprintf(buffer, sizeof buffer, "n%d", i % 3);
      pair(buffer);
    }
    tare_region_enter(handle);
    EXPECT_EQ(tare_region_end("n1"), 0);
    tare_region_begin("n1");
    EXPECT_EQ(tare_region_leave(handle), 0);
  });
  EXPECT_EQ(file.calls(), (Calls{{"n0", 10}, {"n1", 12}, {"n2", 10}}));
}

TEST_P(RegionsByPath, ANameIsNotKnownByItsAddressInAPluginThatMayBeUnloaded) {
  const auto file = measure(GetParam(), [] {
    const auto lib = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib";
    // The first is there before the first mark, and the second tends to take its addresses.
    for (const char *name : {"one", "two", "one", "two", "two"}) {
      void *plugin = dlopen((lib / "libtest_named_").concat(name).concat(".so").c_str(), RTLD_NOW);
      ASSERT_NE(plugin, nullptr) << dlerror();
      pair(reinterpret_cast<const char *(*)()>(dlsym(plugin, "plugin_name"))());
      ASSERT_EQ(dlclose(plugin), 0);
    }
  });
  EXPECT_EQ(file.calls(), (Calls{{"one", 2}, {"two", 3}}));
}

TEST_P(RegionsByPath, RandomNestingMatchesAPlainModel) {
  const auto walk = [](const std::function<void(const std::string &, bool)> &mark) {
    std::mt19937 random(7);
    std::vector<std::string> open;
    for (int step = 0; step < 20'000 || !open.empty(); step++) {
      const bool begins = step < 20'000 && (open.empty() || (open.size() < 4 && random() % 2 != 0));
      if (begins) open.push_back("n" + std::to_string(random() % 6));
      mark(open.back(), begins);
      if (!begins) open.pop_back();
    }
  };
  Calls expected;
  std::string path;
  walk([&](const std::string &name, bool begins) {
    if (begins) {
      path += "/" + name;
    } else {
      expected[path.substr(1)]++;
      path.resize(path.rfind('/'));
    }
  });
  const auto file = measure(GetParam(), [&] {
    walk([](const std::string &name, bool begins) {
      if (name == "n0" && begins)
        EXPECT_EQ(tare_region_enter(tare_region_handle("n0")), 0);
      else
        EXPECT_EQ(begins ? tare_region_begin(name.c_str()) : tare_region_end(name.c_str()), 0);
    });
  });
  EXPECT_EQ(file.calls(), expected);
}

TEST_P(RegionsByPath, ElapsedTimeIncludesSleep) {
  const auto file = measure(GetParam(), [] {
    tare_region_begin("sleep");
    usleep(30'000);
    tare_region_end("sleep");
  });
  EXPECT_STREQ(file.column(0).name, "elapsed");
  EXPECT_GE(file.value("sleep", 0).raw, 29'500'000);
}

TEST_P(RegionsByPath, AnEndWithNoBeginIsNamedAndChangesNothing) {
  const auto file = measure(GetParam(), [] {
    EXPECT_EQ(tare_region_end("first"), -EINVAL);
    for (int i = 0; i < 3; i++) {
      tare_region_begin("solve");
      EXPECT_EQ(tare_region_end("stray"), -EINVAL);
      pair("step");
      EXPECT_EQ(tare_region_end("solve"), 0);
    }
  });
  EXPECT_EQ(file.calls(), (Calls{{"solve", 3}, {"solve/step", 3}}));
  ASSERT_EQ(file.process().mistake_count, 2U);
  const tare_region_mistake &stray = *tare_region_file_mistake(file.get(), 1);
  EXPECT_STREQ(stray.name, "stray");
  EXPECT_EQ(stray.count, 3U);
  EXPECT_EQ(file.full_name(stray.inside), "solve");
}

TEST_P(RegionsByPath, AMistypedEndInALoopLeavesTheOthersInPlace) {
  const auto file = measure(GetParam(), [] {
    tare_region_begin("main");
    for (int i = 0; i < 5000; i++) {
      tare_region_begin("solve");
      tare_region_end("slove");
      pair("output");
    }
    EXPECT_EQ(tare_region_end("main"), 0);
  });
  EXPECT_EQ(file.calls(), (Calls{{"main", 1}, {"main/solve", 0}, {"main/output", 5000}}));
  EXPECT_EQ(file.path("main/solve").abandoned, 5000U);
  EXPECT_EQ(tare_region_file_mistake(file.get(), 0)->count, 5000U);
}

TEST_P(RegionsByPath, AWhollyWrongEndInALoopIsNotRecursion) {
  const auto file = measure(GetParam(), [] {
    for (int i = 0; i < 5000; i++) {
      tare_region_begin("solve");
      tare_region_end("something else");
    }
  });
  EXPECT_EQ(file.calls(), (Calls{{"solve", 0}}));
  EXPECT_EQ(file.path("solve").abandoned, 4999U);
}

TEST_P(RegionsByPath, RegionsLeftOpenAreNamed) {
  const auto file = measure(GetParam(), [] {
    tare_region_begin("outer");
    tare_region_begin("forgotten");
    EXPECT_EQ(tare_region_end("outer"), -EINVAL);
    EXPECT_NE(std::string(tare_last_error()).find("forgotten"), std::string::npos);
    tare_region_begin("last");
    pair("inside");
  });
  EXPECT_EQ(file.calls(),
            (Calls{{"outer", 1}, {"outer/forgotten", 0}, {"last", 0}, {"last/inside", 1}}));
  EXPECT_EQ(file.path("outer/forgotten").abandoned, 1U);
  EXPECT_TRUE(file.path("last").open);
  EXPECT_FALSE(file.path("outer").open);
}

TEST_P(RegionsByPath, PastTheLimitsCallsAreDroppedAndCounted) {
  const std::string longest(TARE_MAX_REGION_NAME, 'x');
  const auto file = measure(GetParam(), [&] {
    tare_region_begin("main");
    pair(longest.c_str());
    EXPECT_EQ(tare_region_begin((longest + "x").c_str()), -EINVAL);
    pair("inside");
    tare_region_end((longest + "x").c_str());
    pair(nullptr);
    EXPECT_EQ(tare_region_end("main"), 0);
    recurse(TARE_MAX_REGION_DEPTH + 10);
    pair("after");
  });
  EXPECT_EQ(file.thread().too_long, 3U);
  EXPECT_EQ(file.thread().too_deep, 10U);
  EXPECT_EQ(file.path("main/" + longest).calls, 1U);
  EXPECT_EQ(file.process().path_count, TARE_MAX_REGION_DEPTH + 3U);
  EXPECT_EQ(file.path(file.process().path_count - 1).parent, -1);
  EXPECT_EQ(file.process().mistake_count, 0U);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
constexpr int64_t kStrayFaults = 3;
#else
constexpr int64_t kStrayFaults = 40;  // a sanitizer's own memory
#endif

TEST_F(CountingRegions, KeepTotalsExtremesAndExclusiveCounts) {
  const auto file = measure("page-faults", [] {
    support::touch_pages(1);
    tare_region_begin("outer");
    support::touch_pages(500);
    for (const int pages : {300, 100, 200}) {
      tare_region_begin("inner");
      support::touch_pages(pages);
      tare_region_end("inner");
    }
    tare_region_end("outer");
  });
  EXPECT_NEAR(file.value("outer/inner").raw, 600, kStrayFaults);
  EXPECT_NEAR(file.value("outer/inner").minimum, 100, kStrayFaults);
  EXPECT_NEAR(file.value("outer/inner").maximum, 300, kStrayFaults);
  EXPECT_NEAR(file.value("outer").net, 1100, kStrayFaults);
  EXPECT_NEAR(file.value("outer").net_exclusive, 500, kStrayFaults);
  EXPECT_EQ(file.value("outer").status, TARE_EXACT);
}

TEST_F(CountingRegions, AddingPathsIsLeftOutOfTheRegionAround) {
  const auto file = measure("page-faults", [] {
    char name[16] = "";
    tare_region_begin("outer");
    for (int i = 0; i < 2000; i++) {
      for (int digit = 0; digit < 3; digit++) name[digit] = 'a' + (i >> 4 * digit & 15);
      pair(name);
    }
    tare_region_end("outer");
  });
  EXPECT_LE(file.value("outer").raw, kStrayFaults);  // the file alone grew by 280 pages
}

// Keys' destructors run in the order of the keys, so the thread's sets are closed before this one.
TEST_F(CountingRegions, MayEndInADestructorAfterTheThreadsSetsAreClosed) {
  const auto file = measure("task-clock", [] {
    tare_set *set = nullptr;
    ASSERT_EQ(tare_open(&set, "task-clock", nullptr), 0);
    tare_close(set);
    pthread_key_t key = 0;
    ASSERT_EQ(pthread_key_create(&key, [](void *) { tare_region_end("thread"); }), 0);
    support::in_thread([&] {
      pthread_setspecific(key, &key);
      tare_region_begin("thread");
    });
  });
  EXPECT_EQ(file.path("thread").calls, 1U);
  EXPECT_EQ(file.value("thread").status, TARE_NOT_COUNTED);
}

TEST_F(CountingRegions, SwitchesAreCountedWhereTheyHappen) {
  const auto file = measure("task-clock,context-switches", [] {
    tare_region_begin("outer");
    for (int i = 0; i < 20; i++) {
      tare_region_begin("nap");
      usleep(2000);
      tare_region_end("nap");
    }
    support::burn_cpu(20'000'000);
    tare_region_end("outer");
  });
  EXPECT_GE(file.value("outer/nap", 2).minimum, 1);
  EXPECT_GE(file.value("outer", 2).raw, file.value("outer/nap", 2).raw);
  EXPECT_GE(file.value("outer", 1).raw_exclusive, 19'500'000);
  EXPECT_LT(file.value("outer/nap", 1).raw, file.value("outer/nap", 0).raw);
}

TEST_F(CountingRegions, EachThreadHasItsOwnRecord) {
  constexpr int kThreads = 8;
  const auto file = measure("page-faults", [] {
    const std::string before = support::held_resources();
    std::vector<std::thread> threads;
    for (int t = 1; t <= kThreads; t++)
      threads.emplace_back([t] {
        tare_region_begin("work");
        support::touch_pages(200 * t);
        tare_region_end("work");
      });
    for (auto &thread : threads) thread.join();
    EXPECT_EQ(support::held_resources(), before);
  });
  ASSERT_EQ(file.process().path_count, size_t{kThreads});
  std::vector<int64_t> faults;
  for (size_t i = 0; i < kThreads; i++) {
    faults.push_back(tare_region_file_value(file.get(), i, 1)->raw);
    EXPECT_TRUE(file.thread(i).ended);
  }
  std::sort(faults.begin(), faults.end());
  for (int t = 0; t < kThreads; t++) EXPECT_NEAR(faults[t], 200 * (t + 1), kStrayFaults);
  EXPECT_EQ(messages(), "");
}

TEST_F(CountingRegions, AnUnknownEventIsNamedOnceAndTheOthersCount) {
  const auto file = measure(" Task-Clock , no-such-event,\r\n", [] {
    pair("a");
    support::in_thread([] { pair("a"); });
  });
  EXPECT_EQ(message_count(), 1);
  EXPECT_NE(messages().find("no-such-event"), std::string::npos);
  EXPECT_EQ(file.column(1).path, TARE_PATH_SOFTWARE);
  EXPECT_STRNE(file.column(2).cause, "");
  EXPECT_EQ(file.value("a", 1).status, TARE_EXACT);
  EXPECT_EQ(file.value("a", 2).status, TARE_NOT_COUNTED);
  EXPECT_EQ(file.value("a", 2).net, TARE_MISSING);
}

TEST_F(CountingRegions, SumsAndFractionsAddUpAndRatiosAreLeftToTheReport) {
  std::ofstream(root_ + "/mine.presets") << "tare-presets 1\n[cpu any]\n"
                                            "twice = faults + faults\n"
                                            "quarter = faults * 0.25\n"
                                            "share = faults / faults\n";
  const auto file = measure("twice,quarter,share", [this] {
    setenv("TARE_PRESETS", (root_ + "/mine.presets").c_str(), 1);
    support::touch_pages(1);
    for (int i = 0; i < 400; i++) {
      tare_region_begin("a");
      support::touch_pages(1);
      tare_region_end("a");
    }
  });
  EXPECT_NEAR(file.value("a", 1).raw, 800, 2 * kStrayFaults);
  EXPECT_NEAR(static_cast<double>(file.value("a", 2).raw) * file.column(2).scale, 100,
              kStrayFaults);
  EXPECT_EQ(file.value("a", 3).status, TARE_NOT_COUNTED);
  EXPECT_EQ(file.column(3).flags, TARE_COLUMN_METRIC);
  EXPECT_EQ(message_count(), 0);
}

TEST_F(Regions, ABrokenListStillGivesCallsAndTime) {
  const auto file = measure("{task-clock", [] { pair("a"); });
  EXPECT_EQ(message_count(), 1);
  EXPECT_EQ(file.path("a").calls, 1U);
  EXPECT_EQ(file.value("a").status, TARE_NOT_COUNTED);
}

TEST_F(CountingRegions, AThreadThatFindsNoDescriptorsHasTheSameColumns) {
  const auto file = measure(nullptr, [] {
    pair("a");
    support::in_thread([] {
      ASSERT_TRUE(support::lower_limit(RLIMIT_NOFILE, 0));
      pair("b");
      support::lower_limit(RLIMIT_NOFILE, 256);  // UBSan opens a pipe as the thread ends
    });
  });
  for (const size_t i : {1, 2}) {
    const tare_region_column *column = tare_region_file_column(file.get(), 1, i);
    ASSERT_NE(column, nullptr);
    EXPECT_STREQ(column->name, file.column(i).name);
    EXPECT_STREQ(column->unit, file.column(i).unit);
    EXPECT_NE(std::string(column->cause).find("ulimit -n"), std::string::npos) << column->cause;
    EXPECT_EQ(std::string(column->cause).find("cannot count"), std::string::npos);
    EXPECT_EQ(file.value("b", i).status, TARE_NOT_COUNTED);
  }
}

TEST_F(CountingRegions, TheDefaultEventsSuitTheMachine) {
  const auto file = measure(nullptr, [] { pair("a"); });
  EXPECT_STREQ(file.column(1).name, support::has_pmu() ? "cycles" : "task-clock");
  EXPECT_EQ(messages(), "");
}

TEST_F(Regions, CanBeMadeToReadBySystemCalls) {
  const auto file = measure("task-clock", [] {
    tare_region_options options = {sizeof options, nullptr, nullptr, TARE_REQUIRE_ALL};
    EXPECT_EQ(tare_region_configure(&options), -EINVAL);
    options.flags = TARE_SYSCALL_READS | TARE_FENCED;
    EXPECT_EQ(tare_region_configure(&options), 0);
    pair("a");
  });
  EXPECT_EQ(file.column(1).path, TARE_PATH_SYSCALL);
  EXPECT_EQ(file.path("a").calls, 1U);
}

TEST_F(Regions, CanBeConfiguredOnlyBeforeTheFirstMark) {
  const auto file = measure("task-clock", [] {
    const tare_region_options options = {sizeof options, "minor-faults", nullptr, 0};
    EXPECT_EQ(tare_region_output_file(), nullptr);
    EXPECT_EQ(tare_region_configure(&options), 0);
    errno = EDOM;
    pair("a");
    EXPECT_EQ(errno, EDOM);
    EXPECT_EQ(tare_region_configure(&options), -EALREADY);
    EXPECT_EQ(support::RegionFile(tare_region_output_file()).path("a").calls, 1U);
  });
  EXPECT_STREQ(file.column(1).name, "minor-faults");
}

TEST_F(CountingRegions, AnOpenCallCanBeLookedAt) {
  const auto file = measure("nothing,page-faults", [] {
    int64_t values[4] = {0, 0, 0, 7};
    tare_region_call call{sizeof call, 0, 0};
    pair("outer");
    support::touch_pages(1000);
    tare_region_begin("outer");
    support::touch_pages(500);
    tare_region_begin("inner");
    ASSERT_EQ(tare_region_peek("outer", values, 4, &call), 3);
    EXPECT_GT(values[0], 0);
    EXPECT_EQ(values[1], TARE_MISSING);
    EXPECT_NEAR(values[2], 550, 50);
    EXPECT_EQ(values[3], 7);
    EXPECT_EQ(call.index, 1U);
    EXPECT_EQ(call.path, support::RegionFile(tare_region_output_file()).path("outer").id);
    ASSERT_EQ(tare_region_peek(nullptr, values, 3, nullptr), 3);
    EXPECT_NEAR(values[2], 1750, 250);
    EXPECT_EQ(tare_region_peek("other", values, 3, nullptr), -EINVAL);
    EXPECT_EQ(tare_region_peek("outer", nullptr, 3, nullptr), -EINVAL);
    tare_region_end("inner");
    tare_region_end("outer");
  });
  EXPECT_EQ(file.calls(), (Calls{{"outer", 2}, {"outer/inner", 1}}));
}

TEST_F(CountingRegions, CountOnAfterARelease) {
  const auto file = measure("task-clock", [] {
    EXPECT_EQ(tare_region_release(), 0);
    for (int i = 0; i < 3; i++) {
      tare_region_begin("work");
      support::burn_cpu(2'000'000);
      EXPECT_EQ(tare_region_release(), -EBUSY);
      tare_region_end("work");
      EXPECT_EQ(tare_region_release(), 0);
    }
  });
  EXPECT_EQ(file.value("work").status, TARE_EXACT);
  EXPECT_GT(file.value("work").minimum, 1'500'000);
}

}  // namespace
