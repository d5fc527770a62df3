#include "model/sampling.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <stdexcept>

#include "model/clock.h"
#include "model/ring.h"

namespace sim {
namespace {

SamplingUnit *current_unit = nullptr;

constexpr int kR15 = 23;  // in <asm/perf_regs.h>
constexpr Code kLoadsCompanion = raw(0x8203);
constexpr uint64_t kFormatLost = 1 << 4;
// The scheduler's clock has an origin of its own.
constexpr uint64_t kSchedulerZero = 123'456'789'000'000;

perf_event_mmap_page clock_fields() {
  perf_event_mmap_page page{};
  Clock(true).describe(page);
  return page;
}

uint64_t record_time(const perf_event_attr &attr) {
  if (attr.use_clockid) {
    timespec now{};
    clock_gettime(attr.clockid, &now);
    return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
  }
  static const perf_event_mmap_page page = clock_fields();
  return kSchedulerZero +
         static_cast<uint64_t>(__uint128_t{__builtin_ia32_rdtsc()} * page.time_mult >>
                               page.time_shift);
}

uint64_t thread_word() {
  return static_cast<uint64_t>(gettid()) << 32 | static_cast<uint32_t>(getpid());
}

void add_registers(std::vector<uint64_t> &words, uint64_t mask, uint64_t r15) {
  words.push_back(PERF_SAMPLE_REGS_ABI_64);
  for (int number = 0; number <= kR15; number++)
    if (mask >> number & 1) words.push_back(number == kR15 ? r15 : 0);
}

Code sampled_code(const perf_event_attr &attr) {
  return attr.type == PERF_TYPE_HARDWARE ? Code{attr.type, attr.config & UINT32_MAX}
                                         : raw(attr.config);
}

}  // namespace

SamplingUnit::SamplingUnit(SamplingHardware hardware) : hardware_(hardware) {
  clock_fields();  // measures the TSC, which takes a while
  current_unit = this;
}

SamplingUnit::~SamplingUnit() {
  current_unit = nullptr;
}

SamplingUnit *SamplingUnit::current() {
  return current_unit;
}

SamplingUnit *SamplingUnit::holding(int fd) {
  return current_unit && current_unit->events_.count(fd) ? current_unit : nullptr;
}

bool SamplingUnit::takes(const perf_event_attr &attr) {
  if (attr.type != PERF_TYPE_SOFTWARE)
    return attr.sample_period != 0 || sampled_code(attr) == kLoadsCompanion;
  return attr.config == PERF_COUNT_SW_DUMMY && attr.watermark;
}

int SamplingUnit::check_intel(const perf_event_attr &attr, int group_fd) const {
  constexpr uint64_t kCounterMask = 0xff000000;
  if (attr.precise_ip > hardware_.max_precise) return -EOPNOTSUPP;
  if (attr.precise_ip && !hardware_.records_every_event && attr.config & kCounterMask)
    return -EINVAL;
  const bool lacks_companion =
      group_fd < 0 || sampled_code(events_.at(group_fd).attr) != kLoadsCompanion;
  return hardware_.loads_need_companion && sampled_code(attr) == kLoadLatency && lacks_companion
             ? -ENODATA
             : 0;
}

int SamplingUnit::check_amd(const perf_event_attr &attr) const {
  if (!attr.precise_ip) return 0;
  if (attr.precise_ip > 2) return -EOPNOTSUPP;
  const bool filters = attr.exclude_kernel || attr.exclude_user || attr.exclude_hv;
  return filters && !(attr.config2 & 1) ? -EINVAL : 0;
}

bool SamplingUnit::batches(const perf_event_attr &attr) const {
  const bool has_time = hardware_.records_have_time && !attr.use_clockid;
  const bool reloads_itself =
      attr.precise_ip && !attr.freq && (attr.wakeup_events == 0 || attr.watermark);
  return !hardware_.is_amd && reloads_itself &&
         (has_time || !(attr.sample_type & PERF_SAMPLE_TIME));
}

int SamplingUnit::open(const perf_event_attr &attr, pid_t pid, int cpu, int group_fd) {
  if (attr.type != PERF_TYPE_SOFTWARE)
    if (const int error = hardware_.is_amd ? check_amd(attr) : check_intel(attr, group_fd))
      return error;
  const int fd = memfd_create("simulated sampling event", MFD_CLOEXEC);
  if (fd < 0) return -errno;
  Sampled &event = events_[fd];
  event.attr = attr;
  event.pid = pid;
  event.cpu = cpu;
  event.output = fd;
  event.leader = group_fd < 0 ? fd : group_fd;
  event.id = next_id_++;
  event.is_on = !attr.disabled;
  return fd;
}

ssize_t SamplingUnit::read(int fd, void *buffer, size_t size) {
  Sampled &event = events_.at(fd);
  if (event.is_evicted) return 0;
  Words words = {event.count};
  if (event.attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) words.push_back(0);
  if (event.attr.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING) words.push_back(0);
  if (event.attr.read_format & kFormatLost) words.push_back(event.lost);
  const size_t length = words.size() * sizeof(uint64_t);
  if (size < length) return -ENOSPC;
  std::memcpy(buffer, words.data(), length);
  return static_cast<ssize_t>(length);
}

// A CPU has room for one IBS event. Every thread is taken to be running.
bool SamplingUnit::finds_ibs_taken(const Sampled &event) const {
  return hardware_.is_amd && event.attr.precise_ip &&
         std::any_of(events_.begin(), events_.end(), [&](const auto &entry) {
           const Sampled &other = entry.second;
           return &other != &event && other.is_on && other.attr.precise_ip &&
                  other.pid == event.pid && other.cpu == event.cpu;
         });
}

int SamplingUnit::ioctl(int fd, unsigned long request, uintptr_t argument) {
  Sampled &event = events_.at(fd);
  if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE) {
    const bool enables = request == PERF_EVENT_IOC_ENABLE;
    event.is_evicted = enables && event.attr.pinned && finds_ibs_taken(event);
    event.is_on = enables && !event.is_evicted;
    // An event with a ring of its own sees the caller's own running.
    if (event.is_on && event.attr.precise_ip && event.page) write(event, sample_record(event, {}));
  } else if (request == PERF_EVENT_IOC_ID) {
    *reinterpret_cast<uint64_t *>(argument) = event.id;
  } else if (request == PERF_EVENT_IOC_SET_OUTPUT) {
    event.output = static_cast<int>(argument);
  } else {
    return -ENOTTY;
  }
  return 0;
}

// The library and the model share one mapping, which the library unmaps.
int SamplingUnit::map(int fd, size_t size, void **mapping) {
  Sampled &event = events_.at(fd);
  *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*mapping == MAP_FAILED) return -errno;
  event.page = static_cast<perf_event_mmap_page *>(*mapping);
  *event.page = clock_fields();
  event.page->cap_user_time_zero = !event.attr.use_clockid;
  if (!event.attr.use_clockid) event.page->time_zero = kSchedulerZero;
  event.page->cap_user_rdpmc = !batches(event.attr) && !(hardware_.is_amd && event.attr.precise_ip);
  event.page->data_offset = getpagesize();
  event.page->data_size = size - getpagesize();
  return 0;
}

void SamplingUnit::close(int fd) {
  events_.erase(fd);
  ::close(fd);
}

SamplingUnit::Sampled &SamplingUnit::running() {
  for (auto &[fd, event] : events_)
    if (event.is_on && events_.at(event.leader).is_on && event.cpu == 0 && event.attr.sample_period)
      return event;
  throw std::logic_error("no sampled event is running");
}

SamplingUnit::Words SamplingUnit::sample_record(const Sampled &event, const Instruction &at) const {
  const perf_event_attr &attr = event.attr;
  const uint64_t fields = attr.sample_type;
  const bool is_exact = attr.precise_ip >= 2 || (attr.precise_ip && hardware_.is_amd);
  const uint64_t ip = is_exact ? at.ip : at.ip + 1;
  Words words = {0};
  if (fields & PERF_SAMPLE_IDENTIFIER) words.push_back(event.id);
  if (fields & PERF_SAMPLE_IP) words.push_back(ip);
  if (fields & PERF_SAMPLE_TID) words.push_back(thread_word());
  if (fields & PERF_SAMPLE_TIME)
    words.push_back(record_time(attr) +
                    (attr.precise_ip && !attr.use_clockid ? hardware_.record_time_error : 0));
  if (fields & PERF_SAMPLE_PERIOD) words.push_back(attr.sample_period);
  // Only PEBS has the registers as they were. By the interrupt they have changed.
  if (fields & PERF_SAMPLE_REGS_USER) add_registers(words, attr.sample_regs_user, 0);
  if (fields & PERF_SAMPLE_REGS_INTR) add_registers(words, attr.sample_regs_intr, at.r15);
  const int host_mode = at.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  const int guest_mode = at.in_kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
  set_header(words, PERF_RECORD_SAMPLE,
             (at.in_guest ? guest_mode : host_mode) | (is_exact ? PERF_RECORD_MISC_EXACT_IP : 0));
  return words;
}

void SamplingUnit::occur(uint64_t times, const Instruction &instruction) {
  Sampled &event = running();
  if (event.attr.precise_ip && !hardware_.records_every_event &&
      sampled_code(event.attr) != kCycles)
    return;
  const uint64_t period = event.attr.sample_period;
  const uint64_t samples = (event.count + times) / period - event.count / period;
  event.count += times;
  for (uint64_t i = 0; i < samples; i++) write(event, sample_record(event, instruction));
}

void SamplingUnit::collide() {
  write_notice(running(), PERF_RECORD_LOST_SAMPLES, {2});
}

void SamplingUnit::throttle() {
  Sampled &leader = events_.at(running().leader);
  write_notice(leader, PERF_RECORD_THROTTLE, {0, leader.id, leader.id});
}

void SamplingUnit::write_notice(Sampled &event, uint32_t type, const Words &body) {
  Words words = body;
  words.insert(words.begin(), 0);
  words.push_back(thread_word());
  if (event.attr.sample_type & PERF_SAMPLE_TIME) words.push_back(record_time(event.attr));
  words.push_back(event.id);
  set_header(words, type, 0);
  write(event, words);
}

void SamplingUnit::write(Sampled &event, const Words &record) {
  if (perf_event_mmap_page *page = events_.at(event.output).page)
    event.lost += !put_in_ring(*page, record);
}

}  // namespace sim
