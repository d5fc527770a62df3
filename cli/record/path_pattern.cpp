#include "record/path_pattern.h"

#include <sys/utsname.h>
#include <tare/recording.h>

#include <algorithm>
#include <optional>

namespace tare::cli::sampling {
namespace {

std::optional<std::string> value_of_placeholder(char letter, int64_t pid) {
  utsname system{};
  switch (letter) {
    case 'r':
      return std::to_string(std::max(tare_launcher_rank(nullptr), 0));
    case 'p':
      return std::to_string(pid);
    case 'h':
      uname(&system);
      return system.nodename;
    case '%':
      return "%";
    default:
      return std::nullopt;
  }
}

}  // namespace

int rank_among_several() {
  int ranks = 0;
  const int rank = tare_launcher_rank(&ranks);
  return rank > 0 || ranks > 1 ? rank : -1;
}

std::string default_path_pattern() {
  return rank_among_several() < 0 ? "tare.rec" : "tare.%r.rec";
}

bool names_the_process(const std::string &pattern) {
  return fill_in_path(pattern, 1) != fill_in_path(pattern, 2);
}

std::string fill_in_path(const std::string &pattern, int64_t pid) {
  std::string path;
  for (size_t i = 0; i < pattern.size(); i++) {
    const std::optional<std::string> value =
        pattern[i] == '%' ? value_of_placeholder(pattern[i + 1], pid) : std::nullopt;
    path += value.value_or(std::string(1, pattern[i]));
    if (value) i++;
  }
  return path;
}

}  // namespace tare::cli::sampling
