// Stands in for src/kernel/syscalls.c. Hardware events, /sys and /proc/sys are simulated. Software
// events and other files go to the host, through that same file built under other names.
#include <cerrno>
#include <set>
#include <string>
#include <string_view>

#include "model/cpu.h"
#include "model/kernel.h"
#include "model/sampling.h"

extern "C" {
#include "kernel/syscalls.h"

decltype(sys_perf_open) host_perf_open;
decltype(sys_perf_read) host_perf_read;
decltype(sys_perf_ioctl) host_perf_ioctl;
decltype(sys_perf_map) host_perf_map;
decltype(sys_perf_map_unread) host_perf_map_unread;
decltype(sys_perf_map_alone) host_perf_map_alone;
decltype(sys_perf_unmap) host_perf_unmap;
decltype(sys_perf_close) host_perf_close;
decltype(sys_read_file) host_read_file;
decltype(sys_list_directory) host_list_directory;

// NOLINTBEGIN(bugprone-reserved-identifier)
// Here every rdpmc faults, and the fault is the model's to answer.
void __wrap_arch_prepare_user_reads() {}

// The model counts only the work that a test declares, and is no virtual machine, as its host may
// be. So events are tried only where a test asks for that.
bool __real_event_stays_at_zero(const struct event *event);
bool __wrap_event_stays_at_zero(const struct event *event) {
  return sim::Kernel::current().tries_events && __real_event_stays_at_zero(event);
}

bool __wrap_known_work_do() {
  sim::Kernel::current().work(1);
  return true;
}
// NOLINTEND(bugprone-reserved-identifier)
}

namespace {

using sim::Event;
using sim::Kernel;
using sim::SamplingUnit;

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

bool is_simulated(std::string_view path) {
  return starts_with(path, "/sys/") || starts_with(path, "/proc/sys/");
}

bool check_open(Kernel &kernel, int fd) {
  if (kernel.descriptors.count(fd) != 0) return true;
  kernel.report_fault("a call on a descriptor that is not open");
  return false;
}

}  // namespace

int sys_perf_open(perf_event_attr *attr, pid_t pid, int cpu, int group_fd) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.open;
  if (const int error = kernel.refuse_open ? kernel.refuse_open(*attr) : 0) return -error;
  if (const int error = kernel.check_permission(*attr, pid)) return error;
  SamplingUnit *unit = SamplingUnit::current();
  const int fd = unit && SamplingUnit::takes(*attr) ? unit->open(*attr, pid, cpu, group_fd)
                 : attr->type == PERF_TYPE_SOFTWARE ? host_perf_open(attr, pid, cpu, group_fd)
                                                    : kernel.open(*attr, cpu, group_fd);
  if (fd >= 0) kernel.descriptors.insert(fd);
  return fd;
}

ssize_t sys_perf_read(int fd, void *buffer, size_t size) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.read;
  if (!check_open(kernel, fd)) return -EBADF;
  if (SamplingUnit *unit = SamplingUnit::holding(fd)) return unit->read(fd, buffer, size);
  Event *event = kernel.find_descriptor(fd);
  return event ? kernel.read(*event, buffer, size) : host_perf_read(fd, buffer, size);
}

int sys_perf_ioctl(int fd, unsigned long request, uintptr_t argument) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.ioctl;
  if (!check_open(kernel, fd)) return -EBADF;
  if (SamplingUnit *unit = SamplingUnit::holding(fd)) return unit->ioctl(fd, request, argument);
  // The host's software events cannot write to a simulated ring, so their records go nowhere.
  if (request == PERF_EVENT_IOC_SET_OUTPUT && SamplingUnit::holding(static_cast<int>(argument)))
    return 0;
  Event *event = kernel.find_descriptor(fd);
  return event ? kernel.ioctl(*event, request, argument) : host_perf_ioctl(fd, request, argument);
}

int sys_perf_map(int fd, size_t size, void **mapping) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.map;
  if (!check_open(kernel, fd)) return -EBADF;
  if (const int error = kernel.refuse_map ? kernel.refuse_map(size) : 0) return -error;
  Event *event = kernel.find_descriptor(fd);
  SamplingUnit *unit = SamplingUnit::holding(fd);
  const int result = unit    ? unit->map(fd, size, mapping)
                     : event ? kernel.map(*event, size, mapping)
                             : host_perf_map(fd, size, mapping);
  if (result == 0) kernel.mappings.insert(*mapping);
  return result;
}

// Only software events are mapped so.
int sys_perf_map_unread(int fd, size_t size, void **mapping) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.map;
  const int result = host_perf_map_unread(fd, size, mapping);
  if (result == 0) kernel.mappings.insert(*mapping);
  return result;
}

void *sys_perf_map_alone(perf_event_attr *attr) {
  const sim::Unstepped in_kernel;
  void *page = host_perf_map_alone(attr);
  if (page) Kernel::current().mappings.insert(page);
  return page;
}

void sys_perf_unmap(void *mapping, size_t size) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.unmap;
  if (kernel.mappings.erase(mapping) == 0)
    kernel.report_fault("munmap of something that is not mapped");
  else if (Event *event = kernel.find_mapping(mapping))
    kernel.unmap(*event);
  else
    host_perf_unmap(mapping, size);
}

void sys_perf_close(int fd) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.close;
  if (!check_open(kernel, fd)) return;
  kernel.descriptors.erase(fd);
  if (SamplingUnit *unit = SamplingUnit::holding(fd))
    unit->close(fd);
  else if (Event *event = kernel.find_descriptor(fd))
    kernel.close(*event);
  else
    host_perf_close(fd);
}

ssize_t sys_read_file(const char *path, char *text, size_t size) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.file;
  const auto file = kernel.files().find(path);
  if (file == kernel.files().end())
    return is_simulated(path) ? -ENOENT : host_read_file(path, text, size);
  const size_t length = file->second.copy(text, size - 1);
  text[length] = '\0';
  return static_cast<ssize_t>(length);
}

int sys_list_directory(const char *path, int (*visit)(const char *name, void *context),
                       void *context) {
  const sim::Unstepped in_kernel;
  Kernel &kernel = Kernel::current();
  ++kernel.calls.file;
  if (!is_simulated(path)) return host_list_directory(path, visit, context);

  std::string prefix = path;
  if (prefix.back() != '/') prefix += '/';
  std::set<std::string> names;
  for (const auto &[file, text] : kernel.files())
    if (starts_with(file, prefix))
      names.insert(file.substr(prefix.size(), file.find('/', prefix.size()) - prefix.size()));
  if (names.empty()) return -ENOENT;
  for (const std::string &name : names)
    if (const int result = visit(name.c_str(), context)) return result;
  return 0;
}
