#include "report/parallel_bodies.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/names/debug_search.h"
#include "profile/names/demangle.h"

namespace tare::cli::report {
namespace {

std::string without_folder(const std::string &path) {
  return path.substr(path.rfind('/') + 1);
}

// What GCC and Clang add to the name of the function that a body came from.
size_t start_of_body_suffix(const std::string &symbol) {
  return std::min(symbol.find("._omp_fn."), symbol.find(".omp_outlined"));
}

bool is_body(const std::string &symbol) {
  const size_t suffix = start_of_body_suffix(symbol);
  const auto has = [&](const char *part) { return symbol.find(part, suffix) != std::string::npos; };
  return suffix != std::string::npos && !has(".cold") && !has("_debug__") && !has(".reduction");
}

// Leaves out the result, the parameters and the arguments of templates, or a row would have no room
// for its line.
std::string plain_function(const std::string &full) {
  constexpr std::string_view word = "operator";
  std::string plain;
  int parentheses = 0, angles = 0;
  for (size_t at = 0; at < full.size(); at++) {
    const char letter = full[at];
    if (full.compare(at, word.size(), word) == 0) {
      const size_t sign = at + word.size();
      const size_t end = full.compare(sign, 2, "()") == 0
                             ? sign + 2
                             : std::min(full.find_first_not_of("<>=-[]", sign), full.size());
      if (!parentheses && !angles) plain += full.substr(at, end - at);
      at = end - 1;
    } else if (letter == '(' || letter == '[' || letter == ')' || letter == ']') {
      parentheses += letter == '(' || letter == '[' ? 1 : -1;
    } else if (!parentheses && (letter == '<' || letter == '>')) {
      angles += letter == '<' ? 1 : -1;
    } else if (!parentheses && !angles) {
      plain += letter;
    }
  }
  if (parentheses || angles) return full;
  for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
    for (size_t at = 0; (at = plain.find(qualifier, at)) != std::string::npos;) {
      const size_t end = at + qualifier.size();
      if (end == plain.size() || plain[end] == ':' || plain[end] == ' ') {
        plain.erase(at, qualifier.size());
      } else {
        at = end;
      }
    }
  }
  // Only an operator's name has a space of its own, and an anonymous namespace leaves its colons.
  plain.erase(0, plain.rfind(' ', plain.find("operator ")) + 1);
  for (size_t at; (at = plain.find("::::")) != std::string::npos;) plain.erase(at, 2);
  return plain.erase(0, plain.find_first_not_of(':'));
}

std::unique_ptr<profile::ElfFile> open_build(const profile::Identity &identity) {
  if (!identity.is_known()) return nullptr;
  std::vector<std::string> paths = profile::places_of_copies(identity);
  paths.insert(paths.begin(), identity.path);
  for (const std::string &path : paths) {
    std::unique_ptr<profile::ElfFile> file = profile::ElfFile::open(path);
    if (file && file->is(identity)) return file;
  }
  return nullptr;
}

}  // namespace

ParallelBodies::ParallelBodies(const profile::Identity &identity)
    : file_name_(without_folder(identity.path)), file_(open_build(identity)) {
  if (!file_) return;
  for (const GElf_Phdr &segment : file_->segments()) is_library_ &= segment.p_type != PT_INTERP;
  Dwarf *dwarf = file_->dwarf();
  std::unique_ptr<profile::ElfFile> debug_file = file_->debug_file();
  if (debug_file && !file_->has_addresses_of(*debug_file)) {
    debug_file.reset();
    dwarf = nullptr;
  }
  lines_.emplace(dwarf, file_->code_start());
  for (const profile::ElfFile *file : {file_.get(), debug_file.get()}) {
    if (!file) continue;
    for (profile::Symbol &symbol : file->functions()) {
      if (is_body(symbol.name)) symbols_.emplace(symbol.start, std::move(symbol.name));
    }
  }
  for (const auto &body : symbols_) bodies_by_line_[line_at(body.first)].push_back(body.first);
}

// A function's first instruction may have several rows. The first is the directive's.
std::string ParallelBodies::line_at(uint64_t address) {
  Dwarf_Die *unit = lines_->find(address) ? lines_->unit_at(address) : nullptr;
  Dwarf_Lines *rows = nullptr;
  size_t count = 0;
  if (!unit || dwarf_getsrclines(unit, &rows, &count) != 0) return "";
  for (size_t i = 0; i < count; i++) {
    Dwarf_Line *row = dwarf_onesrcline(rows, i);
    Dwarf_Addr start = 0;
    if (dwarf_lineaddr(row, &start) != 0 || start != address) continue;
    bool is_end = false, is_statement = false;
    int number = 0;
    dwarf_lineendsequence(row, &is_end);
    dwarf_linebeginstatement(row, &is_statement);
    const char *file = dwarf_linesrc(row, nullptr, nullptr);
    if (is_end || !is_statement || !file || dwarf_lineno(row, &number) != 0 || number <= 0)
      continue;
    return fmt::format("{}:{}", without_folder(file), number);
  }
  return "";
}

std::string ParallelBodies::name_at(uint64_t address, std::string function) {
  if (!file_) return "";
  const auto symbol = symbols_.find(address);
  if (function.empty() && symbol != symbols_.end()) {
    function = profile::demangled(symbol->second.substr(0, start_of_body_suffix(symbol->second)));
  }
  std::string name = function.empty() ? "" : plain_function(function) + ' ';
  const std::string line = line_at(address);
  if (line.empty()) return name.empty() ? "" : fmt::format("{}{}+{:#x}", name, file_name_, address);
  name += line;
  // Templates and macros put several on one line. All of the file's are numbered, and not only
  // those that ran, so that every rank and run gives the same numbers.
  const std::vector<uint64_t> &on_line = bodies_by_line_[line];
  const auto own = std::find(on_line.begin(), on_line.end(), address);
  if (own == on_line.end()) {
    name += fmt::format(" +{:#x}", address);
  } else if (on_line.size() > 1) {
    name += fmt::format(" #{}", own - on_line.begin() + 1);
  }
  return is_library_ ? name + " in " + file_name_.substr(0, file_name_.find(".so")) : name;
}

}  // namespace tare::cli::report
