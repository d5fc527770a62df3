// What a reader must know before trusting the numbers, in sentences.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/report.h"

namespace tare::cli::report {

// Who ran, where and when.
std::string describe_run(const Report &report);

// Empty if the folder holds nothing but the runs shown.
std::string note_on_other_runs(const Report &report, const std::string &option = "--run");

// A line that says how many call paths a table leaves out, or nothing.
std::string note_on_limit(size_t shown, size_t all);

std::vector<std::string> notes_on_files(const std::vector<SkippedFile> &skipped);

// Skipped files, missing ranks, uncounted events, mistakes, open regions and dropped calls.
std::vector<std::string> notes_on(const Report &report);

// For Spreads::joined_roots().
std::vector<std::string> notes_on_joined_paths(const CallTree &tree,
                                               const std::vector<std::pair<PathId, PathId>> &roots);

// Nothing if there are no notes.
std::string notes_as_text(const std::vector<std::string> &notes);

// A sentence with the file's name and what is wrong with it.
std::string fault_of(const SkippedFile &file);

}  // namespace tare::cli::report
