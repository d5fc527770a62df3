#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cstring>

#include "list/listing.h"
#include "support/command_line.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli {
namespace listing {
namespace {

uint64_t kind_named(const std::string &word) {
  std::vector<std::string> known;
  for (int kind = 1; kind < TARE_KIND_RAW; kind <<= 1) {
    known.emplace_back(tare_kind_name(kind));
    for (const std::string &spelling : {known.back(), known.back() + 's'}) {
      if (strcasecmp(word.c_str(), spelling.c_str()) == 0) return static_cast<uint64_t>(kind);
    }
  }
  throw UsageError(fmt::format("\"{}\" is not a kind of name.{}\nThe kinds are {}.", word,
                               did_you_mean(word, known), join(known, ", ")));
}

uint64_t kinds_named(const std::string &list) {
  uint64_t kinds = 0;
  for (const std::string_view word : split(list, ',')) {
    if (!kinds || !trim(word).empty()) kinds |= kind_named(std::string(trim(word)));
  }
  return kinds;
}

// No glob matches while tracepoints cannot be read, and only a whole name is told why.
void explain_closed_tracepoints(const tare_query &query) {
  if (query.cpu || !std::strchr(query.pattern, ':') || !std::strpbrk(query.pattern, "*?[")) return;
  if (std::strstr(query.pattern, "::")) return;  // pmu::name is libpfm4's
  const Catalog sample = Catalog::describe("sched:sched_switch", query);
  const Entry &entry = sample.entries().front();
  if (entry.operand_count > 0 || entry.availability == TARE_UNKNOWN_NAME) return;
  throw Error(as_sentence(fmt::format("nothing matches \"{}\": {}", query.pattern, entry.cause)));
}

// A name that is never listed, such as r00c0 or cycles:k, still has an encoding to show.
Catalog describe_pattern(const tare_query &query) {
  if (query.kinds) throw Error(fmt::format("no name of that kind matches \"{}\".", query.pattern));
  explain_closed_tracepoints(query);
  Catalog described = Catalog::describe(query.pattern, query);
  for (const Entry &entry : described.entries()) {
    if (entry.availability != TARE_UNKNOWN_NAME) continue;
    throw Error(as_sentence(fmt::format("nothing matches \"{}\": {}", entry.name, entry.cause)));
  }
  return described;
}

// libpfm4's names mostly repeat the vendor's, and take longer to list than all the others.
std::optional<Catalog> without_repeats(tare_query query) {
  query.kinds = ~uint64_t{TARE_KIND_LIBPFM};
  Catalog found = Catalog::list(query);
  const bool has_list =
      std::any_of(found.entries().begin(), found.entries().end(), [](const Entry &entry) {
        return entry.kind == TARE_KIND_VENDOR && !*entry.formula && is_usable(entry);
      });
  return has_list ? std::optional(std::move(found)) : std::nullopt;
}

Catalog find_entries(tare_query query) {
  constexpr size_t few = 16;
  Catalog found = Catalog::list(query);
  if (!query.pattern) return found;
  if (found.entries().empty()) return describe_pattern(query);
  if (found.entries().size() > few || query.cpu || query.flags & TARE_QUERY_PROBE_EACH)
    return found;
  query.flags |= TARE_QUERY_PROBE_EACH;
  return Catalog::list(query);
}

}  // namespace
}  // namespace listing

int list_command(CommandLine &line) {
  std::string typed;
  std::optional<std::string> cpu;
  bool all = false, verify = false, cpus = false, json = false, names = false;
  tare_query query{};
  line.positional(
      "PATTERN", typed, Need::optional,
      "Part of a name, a glob such as 'sched:*', or any name that `tare stat -e` takes.");
  line.option(
      "--kind", "LIST",
      [&query](const std::string &list) { query.kinds |= listing::kinds_named(list); },
      "Only these kinds: generic, software, sysfs, vendor, libpfm4, tracepoint, preset, metric, "
      "group.");
  line.flag("--all", all, "Also show each name that cannot be counted, as a pattern does.");
  line.flag("--verify", verify, "Open every event instead of a few on each PMU. It is slower.");
  line.option(
      "--cpu", "NAME", [&cpu](const std::string &name) { cpu = trim(name); },
      "List for a CPU that is not here.");
  line.flag("--cpus", cpus, "Show the CPUs that have presets, by their names for --cpu.");
  line.flag("--json", json, "Write JSON.");
  line.flag("--names", names, "Write only the names and their aliases, one a line.");
  line.parse();

  if (names && json) throw UsageError("--names cannot go with --json.");
  if (cpus && names) {
    write_out(listing::cpu_model_names());
    return 0;
  }
  if (cpus) {
    write_out(json ? listing::cpu_models_as_json() : listing::cpu_models_as_text());
    return 0;
  }
  if (cpu && cpu->empty()) throw UsageError("--cpu needs a name. `tare list --cpus` shows them.");
  if (cpu && verify) throw UsageError("--verify opens events here, so it cannot go with --cpu.");
  const std::string pattern(trim(typed));
  query.pattern = pattern.empty() ? nullptr : pattern.c_str();
  query.cpu = cpu ? cpu->c_str() : nullptr;
  if (verify) query.flags |= TARE_QUERY_PROBE_EACH;
  if (!verify && !json && !query.pattern) query.flags |= TARE_QUERY_BARE_TRACEPOINTS;

  const bool is_overview = !query.pattern && !query.kinds && !all && !verify && !json && !names;
  std::optional<Catalog> brief = is_overview ? listing::without_repeats(query) : std::nullopt;
  if (brief) {
    write_out(listing::as_text(*brief, cpu, false) +
              "\n`tare list --kind libpfm4` shows libpfm4's names, which have descriptions.\n");
    return 0;
  }
  const Catalog catalog = listing::find_entries(query);
  if (names) {
    write_out(listing::as_names(catalog, all || query.pattern));
    return 0;
  }
  write_out(json ? listing::as_json(catalog, cpu)
                 : listing::as_text(catalog, cpu, all || query.pattern));
  return 0;
}

}  // namespace tare::cli
