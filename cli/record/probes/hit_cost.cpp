#include "record/probes/hit_cost.h"

#include <asm/perf_regs.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

#include "record/probes/kind.h"
#include "record/probes/locate.h"
#include "support/errors.h"

// A function with an instruction for each way of handling, and then one more of each for an end.
extern "C" {
[[gnu::visibility("hidden")]] void tare_trial(const char *kind);
[[gnu::visibility("hidden")]] extern const char tare_trial_nop[], tare_trial_push[],
    tare_trial_step[], tare_trial_end_nop[], tare_trial_end_step[], tare_trial_exit[];
}

#if defined(__x86_64__)
#define TARE_TRIAL_PUSH "push %rbx; pop %rbx"
#define TARE_TRIAL_STEP "mov %rdi, %rax"
#else
#define TARE_TRIAL_PUSH "stp x29, x30, [sp, #-16]!; ldp x29, x30, [sp], #16"
#define TARE_TRIAL_STEP "mov x1, x0"
#endif
#define TARE_TRIAL_SITE(name, code) ".globl " #name "; .hidden " #name "; " #name ": " code "\n"
// clang-format off
__asm__(".pushsection .text\n.balign 16\n"
        TARE_TRIAL_SITE(tare_trial, "")
        TARE_TRIAL_SITE(tare_trial_nop, "nop")
        TARE_TRIAL_SITE(tare_trial_push, TARE_TRIAL_PUSH)
        TARE_TRIAL_SITE(tare_trial_step, TARE_TRIAL_STEP)
        TARE_TRIAL_SITE(tare_trial_end_nop, "nop")
        TARE_TRIAL_SITE(tare_trial_end_step, TARE_TRIAL_STEP)
        TARE_TRIAL_SITE(tare_trial_exit, "ret")
        ".popsection");
// clang-format on

namespace tare::cli::probes {
namespace {

#if defined(__x86_64__)
constexpr int stack_pointer_register = PERF_REG_X86_SP;
#else
constexpr int stack_pointer_register = PERF_REG_ARM64_SP;
#endif

const char *trial_site(Handling handling, bool is_end) {
  if (handling == Handling::nop) return is_end ? tare_trial_end_nop : tare_trial_nop;
  if (is_end) return handling == Handling::exit ? tare_trial_exit : tare_trial_end_step;
  return handling == Handling::push ? tare_trial_push : tare_trial_step;
}

uint64_t define_own(EventGroup &group, const char *name, const char *site,
                    const std::string &fetch) {
  const OwnCode code = locate_own(site);
  if (const int number = group.add(name, code.file, code.offset, 0, fetch))
    throw os_error("cannot set a probe on tare itself, to measure what a probe costs", number);
  return group.id(name);
}

// A probe on the recorder, whose hits write what those of a recording do.
class TrialProbe {
 public:
  TrialProbe(EventGroup &group, const char *name, const char *site, const std::string &fetch) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_TRACEPOINT;
    attributes.config = define_own(group, name, site, fetch);
    attributes.sample_period = 1;
    attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                             PERF_SAMPLE_REGS_USER |
                             (fetch.empty() ? 0 : uint64_t{PERF_SAMPLE_RAW});
    attributes.sample_regs_user = uint64_t{1} << stack_pointer_register;
    event_ = Descriptor(static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event_ && (errno == EACCES || errno == EPERM)) {
      throw Error("cannot open probes: that takes root or CAP_PERFMON; see `tare doctor`.");
    }
    if (!event_) throw os_error("cannot open probes");
    // A ring that cannot be written to is overwritten, so it never fills.
    ring_ = mmap(nullptr, ring_bytes_, PROT_READ, MAP_SHARED, event_.get(), 0);
    if (ring_ == MAP_FAILED) throw os_error("cannot map a probe's ring");
  }
  TrialProbe(const TrialProbe &) = delete;
  TrialProbe &operator=(const TrialProbe &) = delete;
  ~TrialProbe() { munmap(ring_, ring_bytes_); }

  uint64_t hits() const {
    uint64_t count = 0;
    return read(event_.get(), &count, sizeof count) == sizeof count ? count : 0;
  }

 private:
  const size_t ring_bytes_ = (1 + 16) * sysconf(_SC_PAGESIZE);
  Descriptor event_;
  void *ring_;
};

double own_cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

}  // namespace

double measure_pair(EventGroup &group, Handling begin, Handling end, tare_probe_kind kind) {
  const Site entry{0, begin, "", 0, entry_arguments(own_machine)};
  const TrialProbe first(group, "trial_begin", trial_site(begin, false),
                         kind_fetch({kind, 1, {}}, entry, own_machine));
  const TrialProbe second(group, "trial_end", trial_site(end, true), "");

  constexpr int calls = 64;
  const std::string text(TARE_MAX_KIND, 'k');
  std::array<double, 9> rounds{};
  for (double &ns : rounds) {
    const double start = own_cpu_ns();
    for (int i = 0; i < calls; i++) tare_trial(text.c_str());
    ns = (own_cpu_ns() - start) / calls;
  }
  if (first.hits() != calls * rounds.size() || second.hits() != first.hits()) {
    throw Error(fmt::format("this kernel's probes miss hits: a trial gave {} and {} of {}.",
                            first.hits(), second.hits(), calls * rounds.size()));
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

uint64_t define_idle_event(EventGroup &group, const char *name) {
  return define_own(group, name, tare_trial_end_nop, "");
}

}  // namespace tare::cli::probes
