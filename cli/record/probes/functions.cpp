#include "record/probes/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "profile/names/demangle.h"
#include "record/probes/nearest.h"
#include "support/errors.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

constexpr size_t nowhere = std::string_view::npos;

// Where the first of these suffixes starts, which compilers add to the symbol of a copy or a piece.
size_t suffix_at(std::string_view symbol, std::initializer_list<std::string_view> suffixes) {
  size_t first = nowhere;
  for (const std::string_view suffix : suffixes) first = std::min(first, symbol.find(suffix));
  return first;
}

size_t piece_suffix(std::string_view symbol) {
  return suffix_at(symbol, {".cold", ".part."});
}

size_t copy_suffix(std::string_view symbol) {
  return suffix_at(symbol, {".isra.", ".constprop.", ".specialized.", ".argelim", ".argprom"});
}

std::string without_abi_tags(std::string name) {
  for (size_t tag = 0; (tag = name.find("[abi:", tag)) != nowhere;)
    name.erase(tag, std::min(name.find(']', tag), name.size()) + 1 - tag);
  return name;
}

std::string source_name(const std::string &symbol) {
  const size_t renamed = suffix_at(symbol, {".lto_priv.", ".llvm.", ".__uniq."});
  return without_abi_tags(
      profile::demangled(symbol.substr(0, std::min(renamed, copy_suffix(symbol)))));
}

// Drops the last pair of these brackets and what follows, unless that is a further scope.
std::string_view without_last(std::string_view name, char open, char close) {
  size_t at = name.rfind(close);
  if (at == nowhere || name.find("::", at) != nowhere) return name;
  for (int depth = 0; at > 0; at--) {
    depth += (name[at] == close) - (name[at] == open);
    if (depth == 0) return name.substr(0, name.find_last_not_of(':', at - 1) + 1);
  }
  return name;
}

enum class NameMatch : uint8_t { none, without_templates, inner, whole, symbol };

// Spaces do not count.
NameMatch match_of_end(std::string_view name, std::string_view typed) {
  for (auto letter = typed.rbegin(); letter != typed.rend(); ++letter) {
    if (*letter == ' ') continue;
    while (!name.empty() && name.back() == ' ') name.remove_suffix(1);
    if (name.empty() || name.back() != *letter) return NameMatch::none;
    name.remove_suffix(1);
  }
  if (name.empty()) return NameMatch::whole;
  return name.back() == ':' || name.back() == ' ' ? NameMatch::inner : NameMatch::none;
}

// Pieces of a function, and the thunks that lead to one, are not what its name means.
bool is_whole_function(const std::string &symbol) {
  return piece_suffix(symbol) == nowhere && symbol.rfind("_ZT", 0) != 0;
}

NameMatch fit_of(const std::string &symbol, const std::string &typed) {
  if (symbol == typed) return NameMatch::symbol;
  if (!is_whole_function(symbol)) return NameMatch::none;
  const std::string name = source_name(symbol);
  const std::string_view bare = without_last(name, '(', ')');
  const std::string_view unqualified = std::string_view(name).substr(0, name.rfind(')') + 1);
  const NameMatch fit = std::max(
      {match_of_end(name, typed), match_of_end(bare, typed), match_of_end(unqualified, typed)});
  if (fit != NameMatch::none) return fit;
  const bool fits_bare = match_of_end(without_last(bare, '<', '>'), typed) != NameMatch::none;
  return fits_bare ? NameMatch::without_templates : NameMatch::none;
}

// By address, as aliases are one function.
std::map<uint64_t, Function> best_fits(const Program &program, const std::string &typed) {
  const std::vector<Function> &all = program.functions();
  const bool is_symbol =
      std::any_of(all.begin(), all.end(), [&](const Function &f) { return f.symbol == typed; });
  std::map<uint64_t, Function> found;
  NameMatch best = NameMatch::without_templates;
  for (const Function &function : all) {
    if (is_symbol && function.symbol != typed) continue;
    const NameMatch fit = fit_of(function.symbol, typed);
    if (fit > best) found.clear();
    best = std::max(best, fit);
    if (fit == best) found.emplace(function.extent.start, function);
  }
  // A copy has its original's name.
  const auto is_original = [](const auto &one) { return !has_changed_arguments(one.second); };
  const auto original = std::find_if(found.begin(), found.end(), is_original);
  if (original != found.end() && copies_of(program, original->second).size() + 1 == found.size())
    return {*original};
  return found;
}

[[noreturn]] void refuse_unknown(const Program &program, const std::string &typed) {
  std::vector<std::string> names;
  for (const Function &function : program.functions()) {
    if (is_whole_function(function.symbol))
      names.emplace_back(without_last(source_name(function.symbol), '(', ')'));
  }
  const char *cause = "It may have been inlined, or be in a library.";
  if (program.is_stripped()) {
    cause =
        "The file is stripped: install its debug symbols, or name their folder in "
        "TARE_DEBUG_PATH.";
  }
  if (typed.find(',') != nowhere && typed.find_first_of("(<") == nowhere)
    cause = "Static probes are written FILE:usdt:BEGIN,END.";
  throw Error(fmt::format("{} has no function {}. {}{}", program.name(), in_quotes(typed), cause,
                          nearest_names(typed, names)));
}

Function function_named(const Program &program, const std::string &typed) {
  const std::map<uint64_t, Function> found = best_fits(program, without_abi_tags(typed));
  if (found.empty()) refuse_unknown(program, typed);
  if (found.size() == 1) return found.begin()->second;
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const auto &[address, function] : found)
    names.push_back(fmt::format("{:#x}  {}", address, program.name_of(function)));
  throw Error(fmt::format("{} has {} functions named {}. Give one's full name, or its address:{}",
                          program.name(), found.size(), in_quotes(typed), listed(names)));
}

Function function_at(const Program &program, const std::string &typed) {
  char *end = nullptr;
  const uint64_t address = std::strtoull(typed.c_str(), &end, 16);
  for (const Function &function : program.functions())
    if (!*end && function.extent.start == address) return function;
  const std::optional<Extent> extent = program.extent_at(address);
  if (*end || !extent || extent->start != address) {
    throw Error(fmt::format("no function of {} starts at {}. Give the address that `nm` shows.",
                            program.name(), in_quotes(typed)));
  }
  return {"", *extent};
}

}  // namespace

Function find_function(const Program &program, const std::string &typed) {
  Function function =
      typed.rfind("0x", 0) == 0 ? function_at(program, typed) : function_named(program, typed);
  const auto refusal = [&](const char *cause) {
    return Error(fmt::format("cannot probe {}: {}", in_quotes(program.name_of(function)), cause));
  };
  if (program.is_ifunc(function.extent.start)) {
    throw refusal(
        "it is an IFUNC, which only chooses among several versions when the program starts. Name "
        "the version that this processor runs, as a report shows it, or a caller.");
  }
  const uint64_t start = function.extent.start;
  if (program.has_frame_at(start))
    throw refusal("it is a piece of another function, which no call enters. Name that function.");
  if (function.extent.end <= start) {
    const std::optional<Extent> extent = program.extent_at(start);
    if (!extent || extent->start != start)
      throw refusal("the file does not say that it is a function, nor where it ends.");
    function.extent.end = extent->end;
  }
  return function;
}

std::vector<std::string> copies_of(const Program &program, const Function &function) {
  const std::string original = function.symbol.substr(0, copy_suffix(function.symbol));
  std::vector<std::string> copies;
  for (const Function &other : program.functions()) {
    if (other.extent.start != function.extent.start && other.symbol.rfind(original, 0) == 0 &&
        copy_suffix(other.symbol) == original.size() && piece_suffix(other.symbol) == nowhere) {
      copies.push_back(other.symbol);
    }
  }
  return copies;
}

bool has_changed_arguments(const Function &function) {
  return std::min(copy_suffix(function.symbol), piece_suffix(function.symbol)) != nowhere;
}

}  // namespace tare::cli::probes
