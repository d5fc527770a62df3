#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "doctor/finding.h"
#include "doctor/known_loop.h"
#include "doctor/validation/validate.h"
#include "support/counter_set.h"
#include "support/text.h"

namespace tare::cli::doctor {
namespace {

// Some hosts miscount only now and then.
constexpr int repeats_per_path = 10;

bool is_near(int64_t count, int64_t expected, int percent) {
  return std::llabs(count - expected) <= expected / 100 * percent;
}

// The exact counts of the loop, by the usual read path and by read().
std::vector<int64_t> counts_of_loop(const char *event) {
  std::vector<int64_t> counts;
  for (const uint64_t path : {0, int{TARE_SYSCALL_READS}}) {
    tare_options options{};
    options.flags = path | TARE_NO_PARKING;
    const CounterSet set(event, options);
    for (int repeat = 0; repeat < repeats_per_path; repeat++) {
      int64_t count = 0;
      check(tare_start(set.get()));
      run_known_loop();
      if (check(tare_stop(set.get(), &count)) == 0) counts.push_back(count);
    }
  }
  return counts;
}

Finding miscount(const char *topic, const std::string &text) {
  return {topic,
          Verdict::failed,
          text + ". Do not trust it on this machine",
          {{"Move to another host or update this one; the kernel may have said more",
            "sudo dmesg | grep -iE 'pmu|perf'"}}};
}

Finding check_loop() {
  constexpr const char *topic = "loop-check";
  if (!has_known_loop) return {topic, Verdict::limited, "there is no loop for this architecture"};
  if (why_not_countable("instructions")) {
    return {topic, Verdict::limited, "not run, as \"instructions\" cannot be counted"};
  }
  const std::vector<int64_t> counts = counts_of_loop("instructions");
  if (counts.empty()) {
    return {
        topic,
        Verdict::limited,
        "not run, as other events held the counters",
        {{"To find the programs that count", "sudo find /proc/[0-9]*/fd -lname '*perf_event*'"}}};
  }
  int64_t worst = loop_instructions;
  for (const int64_t count : counts) {
    if (std::llabs(count - loop_instructions) >= std::llabs(worst - loop_instructions))
      worst = count;
  }
  const std::string text =
      fmt::format("\"instructions\" counted {} for a loop of {}, at worst in {} runs",
                  with_commas(worst), with_commas(loop_instructions), counts.size());
  if (!is_near(worst, loop_instructions, 1)) {
    return miscount(topic, fmt::format("{}: {:.2f} times the truth", text,
                                       static_cast<double>(worst) / loop_instructions));
  }

  // No CPU comes near taking eight branches a cycle.
  if (why_not_countable("cycles")) return {topic, Verdict::ok, text};
  for (const int64_t cycles : counts_of_loop("cycles")) {
    if (cycles >= loop_turns / 8) continue;
    return miscount(topic, fmt::format("\"cycles\" counted {} for a loop of {} instructions",
                                       with_commas(cycles), with_commas(loop_instructions)));
  }
  return {topic, Verdict::ok, text};
}

// An emulator or a hypervisor may accept one of the core's own events and never count it.
Finding check_branches() {
  constexpr const char *topic = "branch-check";
  const std::optional<std::string> obstacle = why_not_countable("PAPI_BR_INS");
  if (obstacle && validation::stays_at_zero(*obstacle)) {
    return {topic, Verdict::limited,
            "PAPI_BR_INS opens and stays at zero. This PMU accepts events that it does not count, "
            "as an emulator's does. tare refuses such presets, but cannot try a raw event"};
  }
  if (!has_known_loop || obstacle) {
    return {topic, Verdict::limited, "not run, as PAPI_BR_INS cannot be counted"};
  }
  const std::vector<int64_t> counts = counts_of_loop("PAPI_BR_INS");
  if (counts.empty())
    return {topic, Verdict::limited, "not run, as other events held the counters"};
  const int64_t least = *std::min_element(counts.begin(), counts.end());
  const std::string text = fmt::format("PAPI_BR_INS counted {} for a loop of {} branches",
                                       with_commas(least), with_commas(loop_turns));
  if (least != 0) return {topic, Verdict::ok, text};
  return {topic, Verdict::limited,
          text +
              ". This PMU accepts events that it does not count, as an emulator's does. Trust no "
              "zero from a hardware event here"};
}

// A sanitizer's checks would fault on pages of their own.
__attribute__((no_sanitize("address", "thread"))) void touch_each_page(volatile char *memory,
                                                                       size_t size, size_t page) {
  for (size_t at = 0; at < size; at += page) memory[at] = 1;
}

Finding check_page_faults() {
  constexpr const char *topic = "fault-check";
  if (why_not_countable("page-faults")) {
    return {topic, Verdict::limited, "not run, as \"page-faults\" cannot be counted"};
  }
  constexpr int64_t pages = 1000;
  const auto page = static_cast<size_t>(getpagesize());
  const CounterSet set("page-faults");
  void *memory =
      mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw os_error("cannot map pages to touch");
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  int64_t count = 0;
  check(tare_start(set.get()));
  touch_each_page(static_cast<char *>(memory), pages * page, page);
  check(tare_stop(set.get(), &count));
  munmap(memory, pages * page);

  const std::string text = fmt::format("\"page-faults\" counted {} for {} new pages",
                                       with_commas(count), with_commas(pages));
  return is_near(count, pages, 5) ? Finding{topic, Verdict::ok, text} : miscount(topic, text);
}

}  // namespace

std::vector<Finding> check_counts() {
  return {check_loop(), check_branches(), check_page_faults()};
}

}  // namespace tare::cli::doctor
