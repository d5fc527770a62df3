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

constexpr uint64_t kPebsRegisters = 0xff03ff;
constexpr int kIpRegister = 8;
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

void add_registers(std::vector<uint64_t> &words, uint64_t mask, const Instruction *exact,
                   uint64_t ip) {
  words.push_back(PERF_SAMPLE_REGS_ABI_64);
  for (size_t number = 0; number < Instruction{}.registers.size(); number++) {
    if (!(mask >> number & 1)) continue;
    words.push_back(number == kIpRegister ? ip
                    : exact               ? exact->registers[number]
                                          : SamplingUnit::kLaterValue);
  }
}

Code sampled_code(const perf_event_attr &attr) {
  return attr.type == PERF_TYPE_HARDWARE ? Code{attr.type, attr.config & UINT32_MAX}
                                         : raw(attr.config);
}

bool is_memory_event(Code code) {
  const uint64_t event = code.second & 0xff;
  return code.first == PERF_TYPE_RAW && (event == 0xcd || (event >= 0xd0 && event <= 0xd3));
}

}  // namespace

SamplingUnit::SamplingUnit(SamplingHardware hardware) : hardware_(std::move(hardware)) {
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
  if (hardware_.is_golden_cove) {
    const bool is_load = sampled_code(attr) == kLoadLatency;
    if (attr.precise_ip == 3 && !attr.freq && attr.sample_period < 128) return -EINVAL;
    if (is_load && attr.sample_type & PERF_SAMPLE_DATA_SRC &&
        (group_fd < 0 || sampled_code(events_.at(group_fd).attr) != kLoadsCompanion))
      return -ENODATA;
    if (is_load && attr.precise_ip == 3) return -EINVAL;
  }
  return attr.precise_ip && hardware_.imprecise.count(sampled_code(attr)) ? -EINVAL : 0;
}

int SamplingUnit::check_amd(const perf_event_attr &attr) const {
  if (!attr.precise_ip) return 0;
  if (attr.precise_ip > 2) return -EOPNOTSUPP;
  const Code code = sampled_code(attr);
  if (code != kCycles && code != raw(0x76) && code != raw(0xc1)) return -ENOENT;
  if (attr.exclude_guest || attr.exclude_host || attr.exclude_idle) return -EINVAL;
  const bool filters = attr.exclude_kernel || attr.exclude_user || attr.exclude_hv;
  if (filters && !(hardware_.has_software_filter && attr.config2 & 1)) return -EINVAL;
  return !attr.freq && (attr.sample_period & ~uint64_t{15}) < 144 ? -EINVAL : 0;
}

bool SamplingUnit::batches(const perf_event_attr &attr) const {
  uint64_t allowed = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                     PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                     PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION |
                     PERF_SAMPLE_PHYS_ADDR;
  if (hardware_.batches_latency) allowed |= PERF_SAMPLE_WEIGHT;
  if (hardware_.records_have_time && !attr.use_clockid) allowed |= PERF_SAMPLE_TIME;
  if (!(attr.sample_regs_user & ~kPebsRegisters))
    allowed |= PERF_SAMPLE_REGS_INTR | (attr.exclude_kernel ? PERF_SAMPLE_REGS_USER : 0);
  const bool reloads_itself =
      attr.precise_ip && !attr.freq && (attr.wakeup_events == 0 || attr.watermark);
  return !hardware_.is_amd && reloads_itself && !(attr.sample_type & ~allowed);
}

int SamplingUnit::open(const perf_event_attr &attr, pid_t pid, int cpu, int group_fd) {
  if (group_fd >= 0) {
    const Sampled &leader = events_.at(group_fd);
    if (attr.pinned || leader.cpu != cpu || leader.attr.inherit != attr.inherit ||
        leader.attr.clockid != attr.clockid)
      return -EINVAL;
  }
  if (attr.type != PERF_TYPE_SOFTWARE) {
    if (const int error = hardware_.is_amd ? check_amd(attr) : check_intel(attr, group_fd))
      return error;
    if (attr.use_clockid && attr.clockid != CLOCK_MONOTONIC && attr.clockid != CLOCK_MONOTONIC_RAW)
      return -EINVAL;
  }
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
  event.is_batched = batches(attr);
  return fd;
}

ssize_t SamplingUnit::read(int fd, void *buffer, size_t size) {
  Sampled &event = events_.at(fd);
  if (event.is_evicted) return 0;
  flush(event);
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
    // An event that follows the caller, into a ring of its own, sees the caller's own running.
    if (event.is_on && event.cpu < 0 && event.page) event.held.push_back(sample_record(event, {}));
    flush(event);
  } else if (request == PERF_EVENT_IOC_ID) {
    *reinterpret_cast<uint64_t *>(argument) = event.id;
  } else if (request == PERF_EVENT_IOC_SET_OUTPUT) {
    const auto owner = events_.find(static_cast<int>(argument));
    if (owner == events_.end() || !owner->second.page || owner->second.cpu != event.cpu ||
        owner->second.attr.use_clockid != event.attr.use_clockid ||
        owner->second.attr.clockid != event.attr.clockid)
      return -EINVAL;
    event.output = owner->first;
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
  if (hardware_.user_time) {
    *event.page = clock_fields();
    event.page->cap_user_time_zero = !event.attr.use_clockid;
    if (!event.attr.use_clockid) event.page->time_zero = kSchedulerZero;
  }
  event.page->cap_user_rdpmc =
      hardware_.user_rdpmc && !event.is_batched && !(hardware_.is_amd && event.attr.precise_ip);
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

const perf_event_attr &SamplingUnit::attr() {
  return running().attr;
}

SamplingUnit::Words SamplingUnit::sample_record(const Sampled &event, const Instruction &at) const {
  const perf_event_attr &attr = event.attr;
  const uint64_t fields = attr.sample_type, later_ip = at.ip + kInterruptSkid;
  const bool is_exact = attr.precise_ip >= 2 || (attr.precise_ip && hardware_.is_amd);
  const uint64_t ip = is_exact ? at.ip : attr.precise_ip ? at.ip + 1 : later_ip;
  const bool has_data =
      attr.precise_ip && (hardware_.is_amd || is_memory_event(sampled_code(attr)));
  Words words = {0};
  if (fields & PERF_SAMPLE_IDENTIFIER) words.push_back(event.id);
  if (fields & PERF_SAMPLE_IP) words.push_back(ip);
  if (fields & PERF_SAMPLE_TID) words.push_back(thread_word());
  if (fields & PERF_SAMPLE_TIME)
    words.push_back(record_time(attr) +
                    (attr.precise_ip && !attr.use_clockid ? hardware_.record_time_error : 0));
  if (fields & PERF_SAMPLE_ADDR) words.push_back(has_data ? at.address : 0);
  if (fields & PERF_SAMPLE_PERIOD) words.push_back(attr.sample_period);
  if (fields & PERF_SAMPLE_CALLCHAIN) {
    words.insert(words.end(), {at.callers.size() + 2,
                               at.in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER, later_ip});
    words.insert(words.end(), at.callers.begin(), at.callers.end());
  }
  if (fields & PERF_SAMPLE_REGS_USER)
    add_registers(words, attr.sample_regs_user, nullptr, later_ip);
  if (fields & PERF_SAMPLE_WEIGHT) words.push_back(has_data ? at.latency : 0);
  if (fields & PERF_SAMPLE_DATA_SRC) words.push_back(has_data ? at.data_source : 0);
  if (fields & PERF_SAMPLE_REGS_INTR)
    add_registers(words, attr.sample_regs_intr,
                  attr.precise_ip && !hardware_.is_amd ? &at : nullptr, ip);
  const int host_mode = at.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  const int guest_mode = at.in_kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
  set_header(words, PERF_RECORD_SAMPLE,
             (at.in_guest ? guest_mode : host_mode) | (is_exact ? PERF_RECORD_MISC_EXACT_IP : 0));
  return words;
}

void SamplingUnit::occur(uint64_t times, const Instruction &instruction) {
  Sampled &event = running();
  const bool is_ibs = hardware_.is_amd && event.attr.precise_ip;
  const bool is_excluded =
      instruction.in_kernel ? event.attr.exclude_kernel : event.attr.exclude_user;
  const Code code = sampled_code(event.attr);
  const bool is_silent = event.attr.precise_ip && !hardware_.records_every_event &&
                         code != kCycles && !is_memory_event(code);
  if ((is_excluded && !is_ibs) || is_silent) return;
  const uint64_t period = is_ibs ? event.attr.sample_period & ~uint64_t{15}
                                 : std::max<uint64_t>(event.attr.sample_period, 2);
  const uint64_t samples = (event.count + times) / period - event.count / period;
  event.count += times;
  for (uint64_t i = 0; i < samples; i++) {
    if (!is_excluded) event.held.push_back(sample_record(event, instruction));
    if (event.is_batched && event.held.size() < kBatch) continue;
    interrupts++;
    flush(event);
  }
}

void SamplingUnit::collide() {
  hold_notice(running(), PERF_RECORD_LOST_SAMPLES, {2});
}

void SamplingUnit::throttle() {
  Sampled &leader = events_.at(running().leader);
  hold_notice(leader, PERF_RECORD_THROTTLE, {0, leader.id, leader.id});
  flush(leader);
}

void SamplingUnit::hold_notice(Sampled &event, uint32_t type, const Words &body) {
  Words words = body;
  words.insert(words.begin(), 0);
  words.push_back(thread_word());
  if (event.attr.sample_type & PERF_SAMPLE_TIME) words.push_back(record_time(event.attr));
  words.push_back(event.id);
  set_header(words, type, 0);
  event.held.push_back(words);
}

void SamplingUnit::flush(Sampled &event) {
  for (const Words &record : std::exchange(event.held, {}))
    if (perf_event_mmap_page *page = events_.at(event.output).page)
      event.lost += !put_in_ring(*page, record);
}

}  // namespace sim
