#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cost/libraries.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

// PAPI takes a name only once in a set, so an event that repeats needs several.
struct PapiNames {
  const char *event;
  const char *names;
};
constexpr PapiNames papi_names[] = {
    {"cycles", "PAPI_TOT_CYC perf::CYCLES perf::PERF_COUNT_HW_CPU_CYCLES perf::CPU-CYCLES"},
    {"instructions", "PAPI_TOT_INS perf::INSTRUCTIONS perf::PERF_COUNT_HW_INSTRUCTIONS"},
    {"branches", "perf::BRANCHES"},
    {"branch-misses", "perf::BRANCH-MISSES"},
    {"task-clock", "perf::TASK-CLOCK perf::PERF_COUNT_SW_TASK_CLOCK"},
    {"context-switches", "perf::CONTEXT-SWITCHES perf::PERF_COUNT_SW_CONTEXT_SWITCHES"},
    {"cpu-migrations", "perf::CPU-MIGRATIONS"},
    {"cpu-clock", "perf::CPU-CLOCK perf::PERF_COUNT_SW_CPU_CLOCK"},
};

constexpr int papi_invalid_argument = -1;
constexpr int papi_major_shift = 24, papi_minor_shift = 16;

class VersionQuery : public Benchmark {
 public:
  explicit VersionQuery(const std::string &file) : library_({Path::papi, false, {}, file}) {}
  Numbers measure(Order /*order*/) override { return {static_cast<uint64_t>(library_.version())}; }

 private:
  PapiLibrary library_;
};

}  // namespace

template <typename Function>
void PapiLibrary::find(Function *&function, const char *name) {
  function = reinterpret_cast<Function *>(dlsym(handle_, name));
  if (!function) throw Error(fmt::format("the library has no {}.", name));
}

PapiLibrary::PapiLibrary(const Subject &subject) {
  // A bare name is a file here if there is one, and otherwise for the dynamic linker to find.
  const std::string &file = subject.library;
  const bool is_here = file.find('/') == std::string::npos && access(file.c_str(), F_OK) == 0;
  handle_ = dlopen(((is_here ? "./" : "") + file).c_str(), RTLD_NOW);
  if (!handle_) throw Error(as_sentence(dlerror()));
  initialise();
  if (subject.events.empty()) return;
  check_result(create_(&set_));
  for (const std::string &event : subject.events) add_by_any_name(event);
  close();
}

void PapiLibrary::initialise() {
  int (*library_init)(int) = nullptr;
  find(library_init, "PAPI_library_init");
  find(read_, "PAPI_read");
  find(read_ts_, "PAPI_read_ts");
  find(start_, "PAPI_start");
  find(stop_, "PAPI_stop");
  find(reset_, "PAPI_reset");
  find(accum_, "PAPI_accum");
  find(create_, "PAPI_create_eventset");
  find(add_, "PAPI_add_named_event");
  find(cleanup_, "PAPI_cleanup_eventset");
  find(destroy_, "PAPI_destroy_eventset");
  find(strerror_, "PAPI_strerror");
  // A libpapi starts only when given its own version, which it has no call to tell.
  for (int major = 9; major >= 5; major--) {
    for (int minor = 0; minor < 10; minor++) {
      version_ = major << papi_major_shift | minor << papi_minor_shift;
      const int result = library_init(version_);
      if (result == version_) return;
      if (result != papi_invalid_argument) check_result(result);
    }
  }
  throw Error("its PAPI_library_init accepts no version from 5.0 to 9.9.");
}

void PapiLibrary::add_by_any_name(const std::string &event) {
  const char *cause = nullptr;
  for (const PapiNames &known : papi_names) {
    if (event != known.event) continue;
    for (const std::string_view name : split(known.names, ' ')) {
      if (std::find(names_.begin(), names_.end(), name) != names_.end()) continue;
      const int result = add_(set_, names_.emplace_back(name).c_str());
      if (result == 0) return;
      names_.pop_back();
      cause = strerror_(result);
    }
  }
  throw Error(fmt::format("PAPI cannot add \"{}\" to the set: {}.", event,
                          cause ? cause : "it has no further name for it"));
}

void PapiLibrary::open() {
  check_result(create_(&set_));
  for (const std::string &name : names_) check_result(add_(set_, name.c_str()));
}

void PapiLibrary::close() {
  check_result(cleanup_(set_));
  check_result(destroy_(&set_));
}

void PapiLibrary::prepare_regions(const std::string &folder) {
  find(begin_, "PAPI_hl_region_begin");
  find(end_, "PAPI_hl_region_end");
  setenv("PAPI_EVENTS", join(names_, ",").c_str(), 1);
  setenv("PAPI_OUTPUT_DIRECTORY", folder.c_str(), 1);
  setenv("TARE_OUTPUT", folder.c_str(), 1);  // for the drop-in
  unsetenv("TARE_EVENTS");
}

void PapiLibrary::check_result(int result) const {
  if (result >= 0) return;
  const char *text = strerror_(result);
  throw Error(fmt::format("a PAPI call failed: {}.", text ? text : std::to_string(result)));
}

std::string papi_version_of(const std::string &library) {
  try {
    Worker worker([&] { return std::make_unique<VersionQuery>(library); });
    const uint64_t version = worker.ask({1}).at(0);
    return fmt::format("{}.{}", version >> papi_major_shift, version >> papi_minor_shift & 0xff);
  } catch (const Error &error) {
    throw UsageError(fmt::format(
        "cannot use \"{}\" as PAPI: {}\n--against takes a shared libpapi, such as libpapi.so.7.0.",
        library, error.what()));
  }
}

}  // namespace tare::cli::cost
