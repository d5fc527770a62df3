#include <fmt/format.h>
#include <strings.h>

#include <cstdlib>

#include "cost/libraries.h"
#include "support/text.h"

namespace tare::cli::cost {

TareLibrary::TareLibrary(const Subject &subject)
    : path_(subject.path),
      list_(join(subject.events, ",")),
      options_(options_for(subject.path, subject.fenced)) {
  // Events that take turns are read another way, whose cost must not pass for this one's.
  options_.flags |= TARE_NO_MULTIPLEXING;
}

void TareLibrary::require_path() const {
  for (const tare_detail &detail : owner_->details()) {
    if ((detail.path == TARE_PATH_SYSCALL) != (path_ == Path::syscall)) {
      throw Error(fmt::format("\"{}\" took the {} path: {}", detail.name,
                              tare_path_name(detail.path), detail.path_reason));
    }
  }
}

void TareLibrary::require_parking() const {
  const char *setup = std::getenv("TARE_STOP");
  if (path_ == Path::user && setup &&
      strcasecmp(std::string(trim(setup)).c_str(), "disable") == 0) {
    throw Error("TARE_STOP=disable makes every start and stop a system call. Unset it.");
  }
}

void TareLibrary::prepare_regions(const std::string &folder) {
  // Regions carry on without an event or a path, so a set of the same kind is tried first.
  open();
  require_path();
  close();
  tare_region_options options{};
  options.size = sizeof options;
  options.events = list_.c_str();
  options.output = folder.c_str();
  options.flags = options_.flags & (TARE_FENCED | TARE_SYSCALL_READS);
  check(tare_region_configure(&options));
}

}  // namespace tare::cli::cost
