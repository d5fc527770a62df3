// How a report is shown: the options that `tare report` and `tare run` share, and the outputs.
#pragma once

#include <string>
#include <vector>

#include "report/contents.h"
#include "report/load.h"
#include "support/command_line.h"

namespace tare::cli::report {

enum class Format : uint8_t { text, json, csv };

struct View {
  Format format = Format::text;
  std::string by;             // "thread", "process", "rank" or empty
  Split split = Split::none;  // the same for region files, in which every process is a rank
  bool flat = false;
  bool brief = false;
  int64_t limit = 100;  // call paths in a table; 0 for all
  Selection selection;
};

// --json and --csv, then --limit.
void declare_format(CommandLine &line, Format &format);
void declare_limit(CommandLine &line, int64_t &limit);
// All of View but the selection.
void declare_view(CommandLine &line, View &view);

// To standard output. What a CSV has no place for goes to standard error.
void show(const Report &report, const View &view);

void write_text(const Report &report, const View &view, const Contents &contents);
void write_json(const Report &report, const Contents &contents);
void write_csv(const Report &report, const Contents &contents);

void write_run_list(const Folder &folder, Format format);

}  // namespace tare::cli::report
