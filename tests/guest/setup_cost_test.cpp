// The instructions, user and kernel, that it takes to get ready to count, and what the clock adds.
#include <dlfcn.h>
#include <fcntl.h>

#include <fstream>

#include "call_loops.h"
#include "hardware_test.h"

namespace support {
namespace {

// Each is a little above the dearest of the emulated machines.
constexpr int64_t kLoading = 285'000;
constexpr int64_t kOpenAndClose = 100'000, kHybridOpenAndClose = 300'000;
constexpr int64_t kPresetsExtra = 52'000;  // for each type of core

int64_t reported(const char *name, int64_t instructions) {
  printf("%s: %lld instructions (emulated)\n", name, static_cast<long long>(instructions));
  EXPECT_GT(instructions, 0);
  return instructions;
}

// The cheapest batch is one without a timer interrupt.
int64_t cheapest_of(int batches, const Job &batch) {
  const auto outside = OutsideCounter::instructions(OutsideCounter::kUserAndKernel);
  int64_t least = INT64_MAX;
  while (batches-- > 0) {
    const int64_t before = outside.count();
    batch();
    least = std::min(least, outside.count() - before);
  }
  return least;
}

// Only children call the library, as a process chooses its clock once.
class SetupCost : public EmulatorTest {
 protected:
  // On a hybrid CPU, the counter of a whole program counts only on that type of core.
  static void in_child_on_first_cpu(const Job &body) {
    in_child([&] {
      cpu_set_t first{};
      CPU_SET(0, &first);
      ASSERT_EQ(sched_setaffinity(0, sizeof first, &first), 0);
      body();
    });
  }
};

std::string file_of(const char *symbol) {
  Dl_info info{};
  return dladdr(dlsym(RTLD_NEXT, symbol), &info) != 0 ? info.dli_fname : "";
}

// From exec to exit. libc.so.6 is itself a small program, which prints its version.
int64_t cost_of_a_program(const std::string &preloaded) {
  const std::string program = file_of("getpid"), setting = "LD_PRELOAD=" + preloaded;
  Worker child(Worker::kProcess, [&] {
    const std::array<const char *, 2> environment{setting.c_str(), nullptr};
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    execle(program.c_str(), program.c_str(), nullptr, environment.data());
  });
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  attr.disabled = attr.enable_on_exec = 1;
  const int fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, child.id(), -1, -1, 0));
  child.begin_job();
  siginfo_t end{};
  waitid(P_PID, child.id(), &end, WEXITED | WNOWAIT);
  EXPECT_TRUE(end.si_code == CLD_EXITED && end.si_status == 0) << program << " failed";
  int64_t count = 0;
  EXPECT_GT(read(fd, &count, sizeof count), 0);
  close(fd);
  return count;
}

// The median, as the random addresses of the mappings move the cost both ways.
int64_t usual_cost_of_a_program(const std::string &preloaded) {
  std::array<int64_t, 31> costs{};
  for (int64_t &cost : costs) cost = cost_of_a_program(preloaded);
  std::sort(costs.begin(), costs.end());
  return costs[costs.size() / 2];
}

TEST_F(SetupCost, OfLoadingTheLibrary) {
  in_child_on_first_cpu([] {
    const int64_t added =
        usual_cost_of_a_program(file_of("tare_open")) - usual_cost_of_a_program("");
    EXPECT_THAT(reported("loading libtare", added), Between(50'000, kLoading));
  });
}

// Several in a batch, as the kernel frees some things in bulk.
int64_t cost_of_open_and_close(const char *events) {
  constexpr int kPairs = 5;
  const int64_t batch = cheapest_of(15, [=] {
    for (int pair = 0; pair < kPairs; pair++) {
      tare_set *set = nullptr;
      ASSERT_OK(tare_open(&set, events, nullptr));
      tare_close(set);
    }
  });
  return reported((std::string("tare_open + tare_close of ") + events).c_str(), batch / kPairs);
}

TEST_F(SetupCost, OfAnOpenAndAClose) {
  in_child_on_first_cpu([] {
    const int64_t plain = cost_of_open_and_close("cycles,instructions");
    EXPECT_LE(plain, is_hybrid() ? kHybridOpenAndClose : kOpenAndClose);
    EXPECT_LE(cost_of_open_and_close("ipc") - plain, kPresetsExtra * (is_hybrid() ? 2 : 1));
  });
}

class ClockCost : public SetupCost {
 protected:
  static constexpr int64_t kStartAndStop = 170;

  void TearDown() override {
    if (!original_.empty()) choose(original_);
  }

  bool switch_to(const std::string &source) {
    original_ = current();
    choose(source);
    return current() == source;
  }

  static int64_t cost_of_start_and_stop(const char *name) {
    constexpr int kCalls = 1000;
    const Set set("cycles,instructions");
    Values values(2);
    const auto cost = [&](call_loop *loop) {
      return cheapest_of(9, [&] { EXPECT_OK(loop(set, values.data(), kCalls)); });
    };
    return reported(name,
                    (cost(loop_of_starts_and_stops) - cost(loop_of_nothing) + kCalls / 2) / kCalls);
  }

  // The loop takes a nanosecond an instruction, and a little more for the timer's interrupts.
  static void expect_right_times() {
    const Set set("task-clock");
    for (const int64_t length : {kMillion, 20 * kMillion}) {
      const int64_t before = thread_cpu_ns();
      const int64_t counted = exact_counts_of_loop(set, length)[0];
      EXPECT_THAT(counted, Between(length - length / 100, thread_cpu_ns() - before + length / 100));
    }
  }

 private:
  static constexpr const char *kFile =
      "/sys/devices/system/clocksource/clocksource0/current_clocksource";

  static std::string current() {
    std::string source;
    std::ifstream(kFile) >> source;
    return source;
  }
  static void choose(const std::string &source) { std::ofstream(kFile) << source; }

  std::string original_;
};

TEST_F(ClockCost, KvmClockAddsNothing) {
  if (!switch_to("kvm-clock")) GTEST_SKIP() << "this machine has no kvm-clock";
  in_child_on_first_cpu([] {
    expect_right_times();
    EXPECT_LE(cost_of_start_and_stop("tare_start + tare_stop with kvm-clock"), kStartAndStop);
  });
}

TEST_F(ClockCost, ASlowClockIsObeyed) {
  if (!switch_to("acpi_pm")) GTEST_SKIP() << "this machine has no acpi_pm clock";
  in_child_on_first_cpu([] {
    expect_right_times();
    EXPECT_GT(cost_of_start_and_stop("tare_start + tare_stop with acpi_pm"), 2 * kStartAndStop);
  });
}

}  // namespace
}  // namespace support
