#include "run/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <tare/tare.h>

#include <cstdlib>
#include <memory>

#include "support/errors.h"

namespace tare::cli::launch {

std::string installed_library(std::string_view what, std::string_view relative_path) {
  Dl_info libtare{};
  const std::string beside = dladdr(tare_version(), &libtare) ? libtare.dli_fname : "";
  const std::string file = beside.substr(0, beside.rfind('/') + 1).append(relative_path);
  const std::unique_ptr<char, decltype(&free)> real(realpath(file.c_str(), nullptr), free);
  if (real) return real.get();
  const int number = errno;
  throw os_error(fmt::format("{} is not installed: \"{}\"", what, file), number);
}

}  // namespace tare::cli::launch
