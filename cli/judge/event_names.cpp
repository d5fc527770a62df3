#include "judge/event_names.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <strings.h>

#include <algorithm>
#include <cctype>

#include "support/catalog.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::judge {
namespace {

// Lower case, with hyphens.
std::string plain(std::string_view name) {
  std::string text(trim(name));
  for (char &c : text) {
    c = c == '_' || c == ' ' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return text;
}

// `patterns` are globs with spaces between.
bool matches_any(const std::string &name, std::string_view patterns) {
  const std::vector<std::string_view> all = split(patterns, ' ');
  return std::any_of(all.begin(), all.end(), [&name](std::string_view pattern) {
    return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
  });
}

std::string without_alias(const std::string &typed) {
  constexpr std::pair<const char *, const char *> aliases[] = {
      {elapsed, "time wall wall-time wall-clock real real-time elapsed-time duration-time"},
      {cpu_time, "cpu cputime"},
      {peak_memory, "memory rss max-rss maxrss peak-rss"}};
  std::string name = plain(typed);
  for (const auto &[own, others] : aliases) {
    if (matches_any(name, others)) return own;
  }
  return name;
}

// Empty if this machine does not know the name.
std::string encoding_of(const std::string &name) {
  tare_query query{};
  query.flags = TARE_QUERY_NO_PROBES;
  try {
    const Catalog catalog = Catalog::describe(name, query);
    if (catalog.entries().size() != 1) return "";
    const Entry &entry = catalog.entries()[0];
    std::string encoding = entry.is_formula ? entry.formula : "";
    for (const tare_operand &operand : entry.operands) {
      encoding += fmt::format(" {} {} {} {} {}", operand.type, operand.config, operand.config1,
                              operand.config2, operand.modifiers);
    }
    return entry.operands.empty() ? "" : encoding;
  } catch (const Error &) {
    return "";
  }
}

}  // namespace

bool differ_only_in_case(const std::string &a, const std::string &b) {
  const size_t name = std::min(a.find_first_of(":/"), a.size());
  return a.size() == b.size() && strncasecmp(a.c_str(), b.c_str(), name) == 0 &&
         a.compare(name, a.size(), b, name) == 0;
}

std::optional<size_t> find_spelling(const std::vector<std::string> &known,
                                    const std::string &typed) {
  using Key = std::string (*)(const std::string &);
  const Key closest_first[] = {[](const std::string &name) { return name; },
                               [](const std::string &name) { return plain(name); }, without_alias,
                               encoding_of};
  for (const Key key : closest_first) {
    const std::string wanted = key(typed);
    for (size_t index = 0; index < known.size() && !wanted.empty(); index++) {
      if (key(known[index]) == wanted) return index;
    }
  }
  return std::nullopt;
}

bool counts_cycles(const std::string &name) {
  return matches_any(plain(name), "*cycles* papi-*-cyc *clk-unhalted*");
}

std::optional<double> slack_if_repeatable(const std::string &name) {
  std::string event = plain(name);
  // The kernel's share includes interrupts. A formula may have any operands.
  if (matches_any(event, "*:k *:[uk][uk] */k */[uk][uk] *=*[*+-]* *miss* *misp*")) return {};
  if (matches_any(event, "*:u */u")) event.resize(event.size() - 2);
  if (matches_any(event, "*/")) event.pop_back();
  event.erase(0, event.rfind('/') + 1);
  // Where the stack and the heap begin is random, and so is whether they reach into another page.
  if (matches_any(event, "page-faults minor-faults faults")) return 2;
  constexpr const char *work_done =
      "instructions branches branch-instructions *inst-retired* *retired-instructions "
      "*retired-branch-instructions br-retired ld-retired st-retired ex-ret-instr ex-ret-brn "
      "papi-*-ins papi-*-ops papi-vec-?p papi-br-cn papi-br-ucn papi-br-tkn papi-br-ntk "
      "syscalls:* raw-syscalls:* mem:*";
  return matches_any(event, work_done) ? std::optional(0.0) : std::nullopt;
}

}  // namespace tare::cli::judge
