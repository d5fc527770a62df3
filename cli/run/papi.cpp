#include "run/papi.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>

#include "run/forwarding.h"
#include "run/libraries.h"
#include "support/errors.h"
#include "support/output.h"

namespace tare::cli::launch {
namespace {

std::string find_redirector() {
  std::string file = installed_library("the drop-in libpapi", "tare-papi/redirect.so");
  if (file.find(':') != std::string::npos) {
    throw Error(fmt::format(
        "cannot load \"{}\": LD_AUDIT takes no path with a colon. Install tare elsewhere.", file));
  }
  return file;
}

// By texts of PAPI's own, which outlast stripping.
bool has_static_papi(const std::string &program) {
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || fstat(file.get(), &status) < 0 || !S_ISREG(status.st_mode)) return false;
  const auto size = static_cast<size_t>(status.st_size);
  void *bytes =
      size < SELFMAG ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes == MAP_FAILED) return false;
  const auto holds = [&](std::string_view text) {
    return memmem(bytes, size, text.data(), text.size()) != nullptr;
  };
  const bool found = std::memcmp(bytes, ELFMAG, SELFMAG) == 0 && holds("PAPI_VERBOSE") &&
                     holds("PAPI_BRU_IDL") && !holds("libpapi.so.");
  munmap(bytes, size);
  return found;
}

}  // namespace

std::string default_papi_directory() {
  const char *directory = std::getenv("PAPI_OUTPUT_DIRECTORY");
  return directory && *directory ? directory : ".";
}

void use_drop_in(const std::string &directory, const std::string &events,
                 Child::Environment &environment) {
  const char *others = std::getenv("LD_AUDIT"), *inherited = std::getenv("PAPI_EVENTS");
  environment.emplace_back(
      "LD_AUDIT", find_redirector() + (others && *others ? ':' + std::string(others) : ""));
  environment.emplace_back("PAPI_OUTPUT_DIRECTORY", directory);
  if (!events.empty() || inherited) {
    environment.emplace_back("PAPI_EVENTS", events.empty() ? inherited : events);
  }
}

void warn_of_static_papi(const std::vector<std::string> &command) {
  for (const std::string &word : command) {
    if (!has_static_papi(real_program(word))) continue;
    warn(
        fmt::format("\"{}\" has PAPI linked in statically, which cannot be replaced, so it runs on "
                    "PAPI itself.\nLink it to a shared libpapi.",
                    word));
  }
}

}  // namespace tare::cli::launch
