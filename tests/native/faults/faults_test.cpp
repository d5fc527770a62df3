// Fails each system call and each allocation of a scenario in turn, every time in a new process.
// TARE_TEST_THOROUGH=1 tries up to 1,000 points with every kind of failure, and not 60 with one.
#include <sys/mman.h>

#include <filesystem>

#include "injector.h"
#include "scenarios.h"
#include "support/child.h"
#include "support/outside_counter.h"
#include "support/resources.h"

namespace support {
namespace {

struct Held {
  long heap, descriptors, mappings;
};

struct Attempt {
  outcome faulty, later;
  long chances;
  Held held;
};

long library_mappings() {
  std::ifstream maps("/proc/self/smaps");
  long count = 0;
  for (std::string line; std::getline(maps, line);) {
    const bool is_a_sets = line.rfind("VmFlags:", 0) == 0 && line.find(" wf") != std::string::npos;
    if (is_a_sets || line.find("[perf_event]") != std::string::npos) count++;
  }
  return count;
}

class Faults : public testing::TestWithParam<size_t> {
 protected:
  void SetUp() override {
    if (injector_obstacle() != nullptr) GTEST_SKIP() << injector_obstacle();
    folder_ = testing::TempDir() + "tare-faults-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    shared_ = static_cast<Attempt *>(
        mmap(nullptr, sizeof(Attempt), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  }
  void TearDown() override {
    if (shared_ == nullptr) return;
    munmap(shared_, sizeof(Attempt));
    std::filesystem::remove_all(folder_);
  }

  // A run without faults follows, so what is made once and kept is no leak, and must be sound.
  void run_in_child(fault planned) {
    const scenario *chosen = &scenarios[GetParam()];
    const long heap = injector_heap();
    alarm(120);
    if (chdir(folder_.c_str()) < 0 || !injector_install(planned)) _exit(2);
    const auto run = [&] {
      injector_arm(true);
      chosen->run(chosen, &shared_->faulty);
      injector_arm(false);
    };
    // Regions keep memory until their thread ends, which it cannot do under the filter.
    const bool runs_once = scenario_runs_once(chosen) != 0;
    const bool has_thread = runs_once && planned.kind == FAULT_ALLOCATION;
    has_thread ? in_thread(run) : run();
    shared_->chances = injector_chances();
    if (!runs_once) chosen->run(chosen, &shared_->later);
    if (!runs_once || has_thread) {
      shared_->held.heap = injector_heap() - heap;
      shared_->held.mappings = library_mappings();
    }
    shared_->held.descriptors = static_cast<long>(descriptors().size());
    _exit(0);
  }

  // Its events may miss their turn in so short a time, faults or none.
  static bool takes_turns() { return strcmp(scenarios[GetParam()].name, "HardwareInTurns") == 0; }

  // What went wrong, or "".
  std::string attempt(fault planned, const Held *usual) {
    *shared_ = {};
    const int status = status_of_child([&] { run_in_child(planned); });
    if (WIFSIGNALED(status)) return std::string("died: ") + strsignal(WTERMSIG(status));
    if (status != 0) return "exited with " + std::to_string(WEXITSTATUS(status));
    if (*shared_->faulty.wrong != 0) return std::string("wrong: ") + shared_->faulty.wrong;
    if (*shared_->later.wrong != 0) return std::string("later wrong: ") + shared_->later.wrong;
    if (usual == nullptr) return "";
    const bool may_last =
        planned.error == EPERM && scenario_keeps_refusals(&scenarios[GetParam()]) != 0;
    if (*shared_->later.trouble != 0 && !takes_turns() && !may_last)
      return std::string("no recovery: ") + shared_->later.trouble;
    if (shared_->held.descriptors > usual->descriptors) return "leaked a descriptor";
    if (shared_->held.mappings > usual->mappings) return "leaked a mapping";
    if (shared_->held.heap > usual->heap) return "leaked memory";
    return "";
  }

  void sweep(fault_kind kind, const std::vector<fault> &ways) {
    const std::string name = scenarios[GetParam()].name;
    if (name.rfind("Hardware", 0) == 0 && !has_pmu()) GTEST_SKIP() << "there is no PMU";
    const bool thorough = getenv("TARE_TEST_THOROUGH") != nullptr;
    const int most_alike = thorough ? 50 : 5;
    ASSERT_EQ(attempt({kind, 0, false, 0, most_alike}, nullptr), "");
    const Attempt usual = *shared_;
    const std::string trouble = usual.faulty.trouble;
    if (name == "CpuScope" && trouble.find("permission") != std::string::npos)
      GTEST_SKIP() << trouble;
    if (!takes_turns()) {
      ASSERT_EQ(trouble, "");
    }
    if (usual.chances == 0) GTEST_SKIP() << "it makes no such call";
    const long step = thorough ? 1 : usual.chances / kQuickPoints + 1;
    long injected = 0, noticed = 0;
    int reported = 0;
    for (long at = 1; at <= usual.chances && reported < 8; at += at < kSetUpPoints ? 1 : step) {
      for (size_t way = 0; way < (thorough ? ways.size() : 1); way++) {
        fault planned = ways[way];
        planned.at = at;
        planned.most_alike = most_alike;
        const std::string problem = attempt(planned, &usual.held);
        injected++;
        if (*shared_->faulty.trouble != 0) noticed++;
        if (problem.empty()) continue;
        reported++;
        ADD_FAILURE() << "failing " << at << " of " << usual.chances
                      << (planned.lasting ? " and all after it" : "") << ", errno " << planned.error
                      << ": " << problem << " [" << shared_->faulty.trouble << "]";
      }
    }
    if (kind == FAULT_ALLOCATION || name != "Catalog") {
      EXPECT_GT(noticed, 0) << "no fault reached the library";
    }
    printf("%s: %ld points, %ld faults injected, %ld reported by the library\n", name.c_str(),
           usual.chances, injected, noticed);
  }

 private:
  static constexpr long kQuickPoints = 60;
  static constexpr long kSetUpPoints = 24;  // never thinned, as each is unlike the others
  std::string folder_;
  Attempt *shared_ = nullptr;
};

TEST_P(Faults, InEachSystemCall) {
  sweep(FAULT_SYSCALL, {{FAULT_SYSCALL, 0, false, ENOMEM, 0},
                        {FAULT_SYSCALL, 0, false, EINTR, 0},
                        {FAULT_SYSCALL, 0, false, EMFILE, 0},
                        {FAULT_SYSCALL, 0, true, EPERM, 0}});
}

TEST_P(Faults, InEachAllocation) {
  sweep(FAULT_ALLOCATION, {{FAULT_ALLOCATION, 0, false, 0, 0}, {FAULT_ALLOCATION, 0, true, 0, 0}});
}

INSTANTIATE_TEST_SUITE_P(, Faults, testing::Range<size_t>(0, scenario_count),
                         [](const auto &chosen) { return scenarios[chosen.param].name; });

}  // namespace
}  // namespace support
