#include "stat/plan.h"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <strings.h>

#include <algorithm>
#include <cstring>

#include "stat/cgroups.h"
#include "stat/selection.h"
#include "support/counter_set.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

bool is_formula(const Entry &entry) {
  return entry.kind == TARE_KIND_METRIC;
}

std::string modes_of(const Entry &entry) {
  std::string modes;
  for (const tare_operand &operand : entry.operands) {
    for (const char mode : {'u', 'k'}) modes += std::strchr(operand.modifiers, mode) ? mode : '-';
  }
  return modes;
}

EventIdentity identify(const Entry &entry) {
  if (entry.operands.empty() || is_formula(entry)) return {};
  // On a hybrid CPU the upper half of a generic event's config chooses the PMU.
  const auto config_of = [](const tare_operand &operand) { return operand.config & UINT32_MAX; };
  EventIdentity identity{entry.operands[0].type, config_of(entry.operands[0]), modes_of(entry)};
  for (const tare_operand &operand : entry.operands) {
    if (!identity.is(operand.type, config_of(operand))) return {};
    identity.domain += operand.pmu;
  }
  return identity;
}

// The value of one of perf's own terms, as in cycles/name='a,b'/. A term alone has the value 1.
std::optional<std::string> term_of(const Entry &entry, std::string_view wanted) {
  const std::vector<std::string_view> by_slashes = split(entry.name, '/');
  if (is_formula(entry) || by_slashes.size() < 3) return std::nullopt;
  std::vector<std::string> terms(1);
  bool is_quoted = false;
  for (const char letter : by_slashes[by_slashes.size() - 2]) {
    if (letter == '\'') {
      is_quoted = !is_quoted;
    } else if (letter == ',' && !is_quoted) {
      terms.emplace_back();
    } else {
      terms.back() += letter;
    }
  }
  for (const std::string_view term : terms) {
    const size_t equals = term.find('=');
    if (trim(term.substr(0, equals)) != wanted) continue;
    return std::string(equals == std::string_view::npos ? "1" : trim(term.substr(equals + 1)));
  }
  return std::nullopt;
}

// The modes of braces add to a member's own, so `{faults:u}:k` must not be shown as `faults:u`.
std::string with_modes_of_braces(const Entry &entry) {
  std::string name = entry.name;
  const size_t before_modifiers = name.find_last_not_of("ukhpPGHIDSWe");
  if (before_modifiers == std::string::npos || !std::strchr(":/", name[before_modifiers]) ||
      name.find_first_of("ukh", before_modifiers) == std::string::npos) {
    return name;
  }
  for (const char mode : {'u', 'k', 'h'}) {
    const bool has_it = name.find(mode, before_modifiers) != std::string::npos;
    if (!has_it && std::strchr(entry.braces_modifiers, mode)) name += mode;
  }
  return name;
}

// The name in `name = formula` or in perf's `pmu/...,name=NAME/`, or else all that was typed.
std::string label_of(const Entry &entry) {
  const std::string_view head = split(entry.name, '/')[0];
  const size_t equals = head.find('=');
  const std::string label = is_formula(entry) && equals != std::string_view::npos
                                ? std::string(trim(head.substr(0, equals)))
                                : term_of(entry, "name").value_or("");
  return label.empty() ? with_modes_of_braces(entry) : label;
}

bool begins_with(const Entry &entry, const char *word) {
  return strncasecmp(entry.name, word, std::strlen(word)) == 0;
}

CommandTime command_time_of(const Entry &entry) {
  if (entry.kind != TARE_KIND_SOFTWARE) return CommandTime::none;
  if (begins_with(entry, "user_time")) return CommandTime::user;
  return begins_with(entry, "system_time") ? CommandTime::system : CommandTime::none;
}

Event event_for(const Entry &entry) {
  std::vector<std::string> encodings;
  encodings.reserve(entry.operands.size());
  for (const tare_operand &operand : entry.operands) {
    encodings.push_back(
        fmt::format("{} (type {}, config {:#x})", operand.canonical, operand.type, operand.config));
  }
  return {label_of(entry),           entry.unit,
          identify(entry),           entry.is_fractional != 0,
          is_formula(entry),         entry.follows_tasks(),
          entry.is_system_wide != 0, entry.kind == TARE_KIND_SOFTWARE && !entry.follows_tasks(),
          command_time_of(entry),    "",
          join(encodings, ", ")};
}

// Each task has a set of its own, and the sum of two ratios is no ratio.
void refuse_what_cannot_be_divided(const Request &request, const Entry &entry) {
  const bool by_thread = request.breakdown == Breakdown::thread;
  if (entry.error) return;
  if (by_thread && entry.is_system_wide) {
    throw UsageError(
        fmt::format("\"{}\" counts for whole sockets. Leave out it or --per-thread.", entry.name));
  }
  if (!by_thread && request.tasks.size() > 1 && (!entry.is_additive || entry.is_system_wide)) {
    throw UsageError(
        fmt::format("\"{}\" cannot be added up over processes or threads. Give -p one process, or "
                    "-t one thread.",
                    entry.name));
  }
  if (request.breakdown == Breakdown::cpu && term_of(entry, "percore").value_or("0") != "0") {
    throw UsageError(fmt::format(
        "\"{}\" is to be added up over each core, and -A keeps CPUs apart. Use --per-core.",
        entry.name));
  }
}

void mark_user_only(Plan &plan, const Catalog &counted, const Catalog &wanted) {
  bool any = false;
  for (size_t i = 0; i < plan.events.size(); i++) {
    if (modes_of(counted.entries()[i]) == modes_of(wanted.entries().at(i))) continue;
    std::string &name = plan.events[i].name;
    name += name.back() == '/' ? "u" : ":u";
    any = true;
  }
  if (!any) return;
  plan.notes.emplace_back(
      ":u marks counts of user mode alone. `tare doctor` shows how to add the kernel.");
}

void note_if_misleading(Plan &plan, const Entry &entry) {
  if (entry.kind != TARE_KIND_GENERIC || !begins_with(entry, "l2")) return;
  plan.notes.push_back(
      fmt::format("As in perf, {} counts the last-level cache, whatever its number.", entry.name));
}

void add_cgroups(Plan &plan, const Request &request) {
  std::vector<std::string> cgroups(plan.events.size());
  size_t dealt = 0;
  for (const CgroupList &list : request.cgroup_lists) {
    std::vector<std::string> before = request.event_lists;
    before.resize(list.event_lists_before);
    deal_cgroups(list.names, encode(join(before, ","), false).entries().size(), dealt, cgroups);
  }
  for (size_t i = 0; i < cgroups.size(); i++) {
    const std::string &name = plan.events[i].cgroup = cgroups[i];
    if (!name.empty() && !plan.cgroups.count(name)) plan.cgroups[name] = open_cgroup(name);
  }
}

// `mode` is ":u" or ":k" if all events are to have it. Weak braces give it to a lone name, and
// change nothing else.
std::vector<EventList> indivisible_parts(const Plan &plan, const Catalog &catalog,
                                         const std::string &mode) {
  const std::vector<Entry> &entries = catalog.entries();
  std::vector<EventList> parts;
  for (size_t next = 0; next < entries.size();) {
    const Entry &first = entries[next];
    EventList part{"", {}, plan.events[next].cgroup};
    std::vector<std::string> names;
    do {
      if (plan.events[next].cgroup != part.cgroup) {
        throw UsageError(fmt::format(
            "\"{}\" shares braces with an event of another cgroup. Give them the same one.",
            entries[next].name));
      }
      names.emplace_back(entries[next].name);
      part.events.push_back(next++);
    } while (first.braces && next < entries.size() && entries[next].braces == first.braces);
    part.list = join(names, ",");
    if (first.braces || !mode.empty()) {
      part.list = '{' + part.list + '}' + (first.braces ? first.braces_modifiers : ":W") + mode;
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

// Clocks and switches have no modes to choose from.
bool has_fixed_modes(const tare_operand &operand) {
  constexpr uint64_t cgroup_switches = 11;
  return operand.type == PERF_TYPE_SOFTWARE &&
         (operand.config <= PERF_COUNT_SW_TASK_CLOCK || operand.config == cgroup_switches ||
          operand.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
          operand.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

// perf would overrule the event, and show the count under a name that says otherwise.
void refuse_other_mode(const EventList &event_list, bool wants_user) {
  const Catalog catalog = encode(event_list.list, false);
  for (const Entry &entry : catalog.entries()) {
    for (const tare_operand &operand : entry.operands) {
      if (has_fixed_modes(operand) || !std::strchr(operand.modifiers, wants_user ? 'k' : 'u'))
        continue;
      throw UsageError(
          fmt::format("\"{}\" asks for {} mode, which {} leaves out. Drop one of them.", entry.name,
                      wants_user ? "kernel" : "user", wants_user ? "--all-user" : "--all-kernel"));
    }
  }
}

std::vector<EventList> add_events(Plan &plan, const Request &request, const std::string &list,
                                  bool with_kernel) {
  const std::string mode = request.all_user ? ":u" : request.all_kernel ? ":k" : "";
  const Catalog catalog = encode(list, with_kernel);
  for (const Entry &entry : catalog.entries()) {
    refuse_what_cannot_be_divided(request, entry);
    note_if_misleading(plan, entry);
    plan.events.push_back(event_for(entry));
  }
  if (!with_kernel && mode.empty()) mark_user_only(plan, catalog, encode(list, true));
  add_cgroups(plan, request);
  std::vector<EventList> parts = indivisible_parts(plan, catalog, mode);
  if (!mode.empty()) {
    for (const EventList &event_list : pass_of_all(parts))
      refuse_other_mode(event_list, request.all_user);
  }
  return parts;
}

}  // namespace

bool EventIdentity::is_clock() const {
  return is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
         is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

Plan make_plan(const Request &request) {
  const std::string list = whole_list(request);
  // Where nothing may be counted, leaving out the kernel would not help.
  const bool with_kernel =
      !why_not_countable("page-faults:k") || why_not_countable("page-faults:u");
  Plan plan;
  plan.options = options_for(request, with_kernel);
  const std::vector<EventList> parts = list.empty() && request.no_default_events
                                           ? std::vector<EventList>()
                                           : add_events(plan, request, list, with_kernel);
  plan.places = find_places(request);
  plan.passes = request.exact ? passes_that_fit(parts, plan.options)
                              : std::vector<Pass>(1, pass_of_all(parts));
  return plan;
}

}  // namespace tare::cli::totals
