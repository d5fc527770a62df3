#include "cost/paths.h"

namespace tare::cli::cost {

const char *path_name(Path path) {
  if (path == Path::papi) return "papi";
  return path == Path::user ? "user" : "syscall";
}

tare_options options_for(Path path, bool fenced) {
  tare_options options{};
  options.flags = TARE_REQUIRE_ALL;
  options.flags |= path == Path::user ? TARE_REQUIRE_FAST : TARE_SYSCALL_READS | TARE_NO_PARKING;
  if (fenced) options.flags |= TARE_FENCED;
  return options;
}

}  // namespace tare::cli::cost
