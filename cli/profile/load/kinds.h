// Kinds of request. A program names its own. A probe gives whatever text it found, such as the
// start of an SQL statement, so texts that differ only in their literals are made one kind.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tare::cli::profile {

struct Kind {
  std::string name;
  bool is_cut = false;  // a probe's text went on beyond it
};

// Numbers and quoted strings become "?". A text that is only a number stays as it is.
Kind kind_of_probe_text(std::string_view text);

// A probe's text is cut at 48 bytes. So one statement is cut at different places when its literals
// differ in length, and looks like several kinds. For each kind, this gives the index of the
// longest kind that begins with it. If there is none, or there are several, it gives the kind's own
// index. The names must be distinct.
std::vector<size_t> longest_forms(const std::vector<Kind> &kinds);

}  // namespace tare::cli::profile
