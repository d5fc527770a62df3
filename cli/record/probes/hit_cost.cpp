#include "record/probes/hit_cost.h"

#include <asm/perf_regs.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

#include "record/probes/kind.h"
#include "record/probes/locate.h"
#include "support/clock.h"
#include "support/errors.h"

// A function with an instruction for each way of handling, and then one more of each for an end.
extern "C" {
[[gnu::visibility("hidden")]] void tare_timed(const char *kind);
[[gnu::visibility("hidden")]] extern const char tare_timed_nop[], tare_timed_push[],
    tare_timed_step[], tare_timed_end_nop[], tare_timed_end_step[], tare_timed_exit[];
}

#if defined(__x86_64__)
#define TARE_TIMED_PUSH "push %rbx; pop %rbx"
#define TARE_TIMED_STEP "mov %rdi, %rax"
#else
#define TARE_TIMED_PUSH "stp x29, x30, [sp, #-16]!; ldp x29, x30, [sp], #16"
#define TARE_TIMED_STEP "mov x1, x0"
#endif
#define TARE_TIMED_SITE(name, code) ".globl " #name "; .hidden " #name "; " #name ": " code "\n"
// clang-format off
__asm__(".pushsection .text\n.balign 16\n"
        TARE_TIMED_SITE(tare_timed, "")
        TARE_TIMED_SITE(tare_timed_nop, "nop")
        TARE_TIMED_SITE(tare_timed_push, TARE_TIMED_PUSH)
        TARE_TIMED_SITE(tare_timed_step, TARE_TIMED_STEP)
        TARE_TIMED_SITE(tare_timed_end_nop, "nop")
        TARE_TIMED_SITE(tare_timed_end_step, TARE_TIMED_STEP)
        TARE_TIMED_SITE(tare_timed_exit, "ret")
        ".popsection");
// clang-format on

namespace tare::cli::probes {
namespace {

#if defined(__x86_64__)
constexpr int stack_pointer_register = PERF_REG_X86_SP;
#else
constexpr int stack_pointer_register = PERF_REG_ARM64_SP;
#endif

const char *timed_site(Handling handling, bool is_end) {
  if (handling == Handling::nop) return is_end ? tare_timed_end_nop : tare_timed_nop;
  if (is_end) return handling == Handling::exit ? tare_timed_exit : tare_timed_end_step;
  return handling == Handling::push ? tare_timed_push : tare_timed_step;
}

uint64_t define_own(EventGroup &group, const char *name, const char *site,
                    const std::string &fetch) {
  const OwnCode code = locate_own(site);
  if (const int number = group.add(name, code.file, code.offset, 0, fetch))
    throw os_error("cannot set a probe on tare itself, to measure what a probe costs", number);
  return group.id(name);
}

// A probe on the recorder, whose hits write what those of a recording do.
class OwnProbe {
 public:
  OwnProbe(EventGroup &group, const char *name, const char *site, const std::string &fetch) {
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
  OwnProbe(const OwnProbe &) = delete;
  OwnProbe &operator=(const OwnProbe &) = delete;
  ~OwnProbe() { munmap(ring_, ring_bytes_); }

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
  return static_cast<double>(now_ns(CLOCK_THREAD_CPUTIME_ID));
}

}  // namespace

double measure_pair(EventGroup &group, Handling begin, Handling end, tare_probe_kind kind) {
  const Site entry{0, begin, "", 0, entry_arguments(own_machine)};
  const OwnProbe first(group, "timed_begin", timed_site(begin, false),
                       kind_fetch({kind, 1, {}}, entry, own_machine));
  const OwnProbe second(group, "timed_end", timed_site(end, true), "");

  constexpr int calls = 64;
  const std::string text(TARE_MAX_KIND, 'k');
  std::array<double, 9> rounds{};
  for (double &ns : rounds) {
    const double start = own_cpu_ns();
    for (int i = 0; i < calls; i++) tare_timed(text.c_str());
    ns = (own_cpu_ns() - start) / calls;
  }
  if (first.hits() != calls * rounds.size() || second.hits() != first.hits()) {
    throw Error(fmt::format("this kernel's probes miss hits: a test gave {} and {} of {}.",
                            first.hits(), second.hits(), calls * rounds.size()));
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

uint64_t define_idle_event(EventGroup &group, const char *name) {
  return define_own(group, name, tare_timed_end_nop, "");
}

}  // namespace tare::cli::probes
