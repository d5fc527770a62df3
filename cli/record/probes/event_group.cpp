// A group is named by a random number, and its owner locks that byte of uprobe_events. The lock
// ends with the owner and shows in every namespace, as a pid does not.
#include "record/probes/event_group.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "record/probes/locate.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::probes {
namespace {

constexpr std::string_view group_prefix = "tare_request_";

std::string group_name(uint64_t number) {
  return fmt::format("{}{:012x}", group_prefix, number);
}

// GROUP/NAME of each event that is defined.
std::set<std::string> defined_events(const Tracefs &tracefs) {
  std::set<std::string> events;
  const std::string text = tracefs.read(definitions_file);
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, 2) == "p:") events.emplace(line.substr(2, line.find(' ') - 2));
  }
  return events;
}

Tracefs tracefs_for_probes() {
  try {
    return {definitions_file, to_append};
  } catch (const Error &error) {
    throw Error(fmt::format("cannot set probes: {}", error.what()));
  }
}

}  // namespace

EventGroup::EventGroup()
    : tracefs_(tracefs_for_probes()), definitions_(tracefs_.open(definitions_file, to_append)) {
  sweep();
  std::random_device random;
  number_ = std::uniform_int_distribution<uint64_t>(1, (uint64_t{1} << 48) - 1)(random);
  if (!lock(number_, F_WRLCK)) throw os_error("cannot set probes: uprobe_events cannot be locked");
  start_janitor();
}

EventGroup::~EventGroup() {
  const bool is_gone = remove(number_);
  shutdown(lifeline_.get(), SHUT_RDWR);
  if (is_gone) TEMP_FAILURE_RETRY(waitpid(janitor_, nullptr, 0));
}

int EventGroup::add(const char *event, const Descriptor &file, uint64_t offset, uint64_t semaphore,
                    const std::string &fetch) {
  const std::string line =
      fmt::format("p:{}/{} {}:{:#x}{} {}\n", group_name(number_), event, path_through(file), offset,
                  semaphore ? fmt::format("({:#x})", semaphore) : "", fetch);
  return write(definitions_.get(), line.data(), line.size()) < 0 ? errno : 0;
}

uint64_t EventGroup::id(const char *event) const {
  const std::string name = fmt::format("{}/{}", group_name(number_), event);
  if (const std::optional<uint64_t> found = tracefs_.event_id(name)) return *found;
  throw Error(
      fmt::format("cannot set probes: this user may not read events/{}/id in tracefs. "
                  "That takes root or CAP_DAC_OVERRIDE.",
                  name));
}

bool EventGroup::lock(uint64_t number, short type) const {
  struct flock byte {};
  byte.l_type = type;
  byte.l_start = static_cast<off_t>(number);
  byte.l_len = 1;
  return fcntl(definitions_.get(), F_OFD_SETLK, &byte) == 0;
}

// False while one of the events is open.
bool EventGroup::remove(uint64_t number) const {
  bool is_gone = true;
  for (const std::string &event : defined_events(tracefs_)) {
    if (event.rfind(group_name(number) + '/', 0) != 0) continue;
    const std::string line = fmt::format("-:{}\n", event);
    is_gone &= write(definitions_.get(), line.data(), line.size()) >= 0;
  }
  return is_gone;
}

void EventGroup::sweep() const {
  for (const std::string &event : defined_events(tracefs_)) {
    if (event.rfind(group_prefix, 0) != 0) continue;
    const uint64_t number = std::strtoull(event.c_str() + group_prefix.size(), nullptr, 16);
    if (!lock(number, F_WRLCK)) continue;
    remove(number);
    lock(number, F_UNLCK);
  }
}

void EventGroup::start_janitor() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
    throw os_error("cannot set probes");
  lifeline_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  janitor_ = fork();
  if (janitor_ < 0) throw os_error("cannot set probes");
  if (janitor_ == 0) be_janitor(far_end.get());
  // Until it answers, what kills the recorder's process group would kill it too.
  char ready = 0;
  TEMP_FAILURE_RETRY(recv(lifeline_.get(), &ready, 1, 0));
}

void EventGroup::be_janitor(int lifeline) const {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "probe-janitor");
  // Whoever reads the recorder's output waits for every copy of it to be closed.
  std::error_code ignored;
  std::set<int> others;
  for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    others.insert(std::atoi(entry.path().filename().c_str()));
  for (const int fd : others)
    if (fd != lifeline && fd != definitions_.get() && fd != tracefs_.descriptor()) close(fd);

  char nothing = 0;
  send(lifeline, &nothing, 1, MSG_NOSIGNAL);
  TEMP_FAILURE_RETRY(recv(lifeline, &nothing, 1, 0));
  // The kernel may still be closing a killed recorder's events.
  constexpr int tries = 600;
  for (int i = 0; i < tries && !remove(number_); i++)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  _exit(0);
}

}  // namespace tare::cli::probes
