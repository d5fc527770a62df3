// The simulated kernel's answers to system calls on hardware events.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "model/kernel.h"

namespace sim {
namespace {

bool is_generic(const perf_event_attr &attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
}

Code code_of(const perf_event_attr &attr) {
  return is_generic(attr) ? Code{attr.type, attr.config & UINT32_MAX} : raw(attr.config);
}

bool is_page_and_ring(size_t size) {
  const size_t page_size = getpagesize();
  const size_t ring_pages = size / page_size - 1;
  return size > 0 && size % page_size == 0 && (ring_pages & (ring_pages - 1)) == 0;
}

}  // namespace

int Kernel::check_permission(const perf_event_attr &attr, pid_t pid) const {
  const int highest_level = pid == -1 ? 0 : attr.exclude_kernel ? 2 : 1;
  return machine_.paranoid > highest_level ? -EACCES : 0;
}

// A generic event names its PMU in the top half of config, or means the first.
Core *Kernel::core_for(const perf_event_attr &attr) {
  const uint64_t type = is_generic(attr) ? attr.config >> 32 : attr.type;
  for (Core &core : cores_)
    if (type == 0 || type == core.pmu.type) return &core;
  return nullptr;
}

// A group is checked against an empty PMU, and without its disabled members.
bool Kernel::may_join(Event &event, Event &leader) {
  if (leader.leader != &leader || event.attr.pinned || event.core != leader.core ||
      event.cpu != leader.cpu || event.attr.inherit != leader.attr.inherit)
    return false;
  std::vector<Event *> checked = {&event};
  for (Event *member : group_of(events_, leader))
    if (member == &leader || member->state == Event::State::kOn) checked.push_back(member);
  return fits(checked, kAllCounters);
}

int Kernel::open(const perf_event_attr &attr, int cpu, int group_fd) {
  account_time();
  Events opened(1);
  Event &event = opened.front();
  event.attr = attr;
  event.code = code_of(attr);
  event.core = core_for(attr);
  event.clock = &clock_;
  event.cpu = cpu;
  event.state = attr.disabled ? Event::State::kOff : Event::State::kOn;
  if (!event.core || event.allowed_counters() == 0) return -ENOENT;
  const Pmu &pmu = event.core->pmu;
  if (attr.precise_ip && !pmu.has_pebs) return -EOPNOTSUPP;
  if ((attr.precise_ip && !attr.sample_period) || pmu.impossible.count(event.code)) return -EINVAL;
  if (pmu.system_wide && (cpu < 0 || attr.exclude_user || attr.exclude_kernel || attr.exclude_hv))
    return -EINVAL;

  if (group_fd != -1) {
    if (descriptors.count(group_fd) == 0) return -EBADF;
    event.leader = find_descriptor(group_fd);
    if (!event.leader) report_fault("not modelled: a hardware event under a software leader");
    if (!event.leader || !may_join(event, *event.leader)) return -EINVAL;
  }

  // A real descriptor, which no software event can share, and memory for map() to show twice.
  event.fd = memfd_create("simulated event", MFD_CLOEXEC);
  if (event.fd < 0) return -errno;
  events_.splice(events_.end(), opened);
  if (event.is_enabled()) reschedule();
  return event.fd;
}

ssize_t Kernel::read(Event &event, void *buffer, size_t size) {
  account_time();
  if (event.state == Event::State::kError) return 0;
  const uint64_t format = event.attr.read_format;
  if (format & ~uint64_t{PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
                         PERF_FORMAT_TOTAL_TIME_RUNNING})
    report_fault("not modelled: this read_format");

  const bool whole_group = (format & PERF_FORMAT_GROUP) != 0;
  const auto members = whole_group ? group_of(events_, *event.leader) : std::vector{&event};
  for (Event *member : members) member->collect();

  std::vector<uint64_t> words = {whole_group ? members.size() : event.count};
  if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) words.push_back(members[0]->enabled_ns);
  if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) words.push_back(members[0]->running_ns);
  if (whole_group)
    for (const Event *member : members) words.push_back(member->count);

  const size_t length = words.size() * sizeof(uint64_t);
  if (size < length) return -ENOSPC;
  std::memcpy(buffer, words.data(), length);
  return static_cast<ssize_t>(length);
}

int Kernel::ioctl(Event &event, unsigned long request, uintptr_t argument) {
  account_time();
  const auto targets =
      argument & PERF_IOC_FLAG_GROUP ? group_of(events_, *event.leader) : std::vector{&event};
  switch (request) {
    case PERF_EVENT_IOC_ENABLE:
      for (Event *target : targets) {
        if (target->state == Event::State::kOn) continue;
        target->state = Event::State::kOn;
        deal_counters(Placement::kUsual);  // in no time, or it would seem to have waited
      }
      return 0;
    case PERF_EVENT_IOC_DISABLE:
      for (Event *target : targets)
        if (target->state == Event::State::kOn) target->state = Event::State::kOff;
      take_off_disabled();
      return 0;
    case PERF_EVENT_IOC_PERIOD:
      return event.attr.sample_period ? 0 : -EINVAL;  // periods end when a test says so
    default:
      report_fault("not modelled: this ioctl");
      return -ENOTTY;
  }
}

int Kernel::map(Event &event, size_t size, void **mapping) {
  account_time();
  if (event.mapping) report_fault("not modelled: a second mapping of one event");
  if (event.mapping || !is_page_and_ring(size) || (event.attr.inherit && event.cpu == -1))
    return -EINVAL;
  // Truncating first gives a clean page to an event that was mapped before.
  if (ftruncate(event.fd, 0) < 0 || ftruncate(event.fd, static_cast<off_t>(size)) < 0)
    return -errno;

  const size_t ring_size = size - getpagesize();
  void *kernel_view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd, 0);
  if (kernel_view == MAP_FAILED) return -errno;
  void *user_view =
      mmap(nullptr, size, ring_size ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, event.fd, 0);
  if (user_view == MAP_FAILED) {
    munmap(kernel_view, size);
    return -ENOMEM;
  }
  madvise(user_view, size, MADV_DONTFORK);

  event.page = static_cast<perf_event_mmap_page *>(kernel_view);
  event.page->data_offset = getpagesize();
  event.page->data_size = ring_size;
  event.mapping = *mapping = user_view;
  event.mapping_size = size;
  event.publish();
  return 0;
}

void Kernel::unmap(Event &event) {
  munmap(event.mapping, event.mapping_size);
  munmap(event.page, event.mapping_size);
  event.mapping = event.page = nullptr;
  free_if_unused(event);
}

void Kernel::close(Event &event) {
  ::close(event.fd);
  event.fd = -1;
  free_if_unused(event);
}

Event *Kernel::find_descriptor(int fd) {
  for (Event &event : events_)
    if (fd >= 0 && event.fd == fd) return &event;
  return nullptr;
}

Event *Kernel::find_mapping(const void *mapping) {
  for (Event &event : events_)
    if (mapping && event.mapping == mapping) return &event;
  return nullptr;
}

// Groups that wait get the freed counters only at the next rotation or switch.
void Kernel::take_off_disabled() {
  for (Event &event : events_)
    if (!event.is_enabled()) event.take_off();
}

// The members of a freed leader live on, each as a group of its own.
void Kernel::free_if_unused(Event &event) {
  if (event.fd != -1 || event.mapping) return;
  account_time();
  event.state = Event::State::kOff;
  take_off_disabled();
  for (Event *member : group_of(events_, event)) member->leader = member;
  events_.remove_if([&](const Event &other) { return &other == &event; });
}

}  // namespace sim
