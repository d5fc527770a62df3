#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "list/listing.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli::listing {
namespace {

std::string indented(std::string_view text, size_t indent) {
  return text.empty() ? "" : std::string(indent, ' ') + wrap(terminal_safe(text), indent);
}

const char *kind_title(int kind) {
  switch (kind) {
    case TARE_KIND_GENERIC:
      return "Generic hardware events";
    case TARE_KIND_SOFTWARE:
      return "Software events";
    case TARE_KIND_SYSFS:
      return "Events of the PMUs in sysfs";
    case TARE_KIND_VENDOR:
      return "The vendor's events";
    case TARE_KIND_LIBPFM:
      return "libpfm4's events";
    case TARE_KIND_TRACEPOINT:
      return "Tracepoints";
    case TARE_KIND_PRESET:
      return "Presets";
    case TARE_KIND_METRIC:
      return "Metrics";
    case TARE_KIND_GROUP:
      return "Groups of metrics, for `tare stat -M`";
    default:
      return "Raw events";
  }
}

std::string remarks_on(const tare_operand &operand) {
  std::string text;
  if (*operand.counters) text += fmt::format("; counters {}", operand.counters);
  if (*operand.errata) text += fmt::format("; errata {}", operand.errata);
  return text;
}

// A server has dozens of cache slices and memory channels, which differ only in their numbers.
bool are_like_units(const tare_operand &a, const tare_operand &b) {
  const auto family = [](std::string_view pmu) {
    return pmu.substr(0, pmu.find_last_not_of("0123456789") + 1);
  };
  return a.type != b.type && a.config == b.config && a.config1 == b.config1 &&
         family(a.pmu) == family(b.pmu) && std::strcmp(a.name, b.name) == 0;
}

std::string encoding_of(const tare_operand &operand, ptrdiff_t others, const Entry &entry) {
  if (!kernel_type(operand)) return operand.canonical + remarks_on(operand);
  std::string text =
      others ? fmt::format("{} and {} like it: config {:#x}", operand.pmu, others, operand.config)
             : fmt::format("{}: type {}, config {:#x}", operand.pmu, operand.type, operand.config);
  if (operand.config1) text += fmt::format(", config1 {:#x}", operand.config1);
  if (operand.config2) text += fmt::format(", config2 {:#x}", operand.config2);
  if (*operand.modifiers && std::string_view(operand.modifiers) != "u") {
    text += fmt::format(", modifiers {}", operand.modifiers);
  }
  if (operand.scale != 1) text += fmt::format(", scale {}", operand.scale);
  text += remarks_on(operand);
  const bool name_is_news = entry.operands.size() > 1 && *entry.formula;
  return name_is_news ? fmt::format("{} is {}", operand.name, text) : text;
}

std::string entry_text(const Entry &entry) {
  std::string title = entry.name;
  for (const std::string_view alias : split(entry.aliases, ',')) {
    if (!alias.empty()) title += fmt::format(" or {}", trim(alias));
  }
  if (*entry.unit) title += fmt::format(" ({})", entry.unit);
  if (!is_usable(entry)) title += fmt::format(" [{}]", tare_availability_name(entry.availability));

  constexpr size_t indent = 6;
  std::string text = "  " + terminal_safe(title) + '\n' + indented(entry.description, indent);
  if (*entry.formula && entry.kind != TARE_KIND_GROUP) {  // a group's description has its members
    text += indented(fmt::format("= {}", entry.formula), indent);
  }
  for (auto first = entry.operands.begin(), next = first; first != entry.operands.end();
       first = next) {
    next = std::find_if_not(first + 1, entry.operands.end(), [first](const tare_operand &other) {
      return are_like_units(*first, other);
    });
    const std::string encoding = encoding_of(*first, next - first - 1, entry);
    if (encoding != entry.name) text += indented(encoding, indent);
  }
  if (entry.is_system_wide) text += indented("It counts for whole CPUs or sockets.", indent);
  if (!is_usable(entry)) text += indented(as_sentence(fmt::format("Why: {}", entry.cause)), indent);
  return text;
}

// The kernel gives tracepoints and sysfs events in no order.
std::vector<const Entry *> in_reading_order(const Catalog &catalog) {
  std::vector<const Entry *> entries;
  for (const Entry &entry : catalog.entries()) entries.push_back(&entry);
  for (const int kind : {TARE_KIND_SYSFS, TARE_KIND_TRACEPOINT}) {
    const auto is_of_kind = [kind](const Entry *entry) { return entry->kind == kind; };
    const auto first = std::find_if(entries.begin(), entries.end(), is_of_kind);
    std::sort(first, std::find_if_not(first, entries.end(), is_of_kind),
              [](const Entry *a, const Entry *b) { return std::strcmp(a->name, b->name) < 0; });
  }
  return entries;
}

struct LeftOut {
  int availability;
  std::string cause;
  std::vector<std::string> names;
};

void leave_out(const Entry &entry, std::vector<LeftOut> &groups) {
  // Each absent preset has a reason of its own.
  const std::string cause =
      entry.availability == TARE_ABSENT ? "they have no right definition on this CPU" : entry.cause;
  auto group = std::find_if(groups.begin(), groups.end(), [&](const LeftOut &known) {
    return known.availability == entry.availability && known.cause == cause;
  });
  if (group == groups.end()) group = groups.insert(group, {entry.availability, cause, {}});
  group->names.emplace_back(entry.name);
}

std::string left_out_text(const std::vector<LeftOut> &groups) {
  if (groups.empty()) return "";
  std::string text = "\nLeft out; `tare list --all` shows each:\n";
  for (const LeftOut &group : groups) {
    const size_t shown = std::min<size_t>(group.names.size(), 3);
    std::string names = join({group.names.begin(), group.names.begin() + shown}, ", ");
    if (shown < group.names.size())
      names += fmt::format(" and {} more", group.names.size() - shown);
    text += indented(fmt::format("{} [{}]", names, tare_availability_name(group.availability)), 2);
    text += indented(as_sentence("Why: " + group.cause), 6);
  }
  return text;
}

}  // namespace

std::string as_text(const Catalog &catalog, const std::optional<std::string> &cpu,
                    bool with_unusable) {
  std::string text;
  if (cpu) text = fmt::format("Names for {}. None was tried here.\n", terminal_safe(*cpu));
  std::vector<LeftOut> left_out;
  int kind = 0;
  for (const Entry *next : in_reading_order(catalog)) {
    const Entry &entry = *next;
    if (!is_usable(entry) && !with_unusable) {
      leave_out(entry, left_out);
      continue;
    }
    if (entry.kind != kind) {
      kind = entry.kind;
      text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", kind_title(kind));
    }
    text += entry_text(entry);
  }
  if (!kind) text += cpu ? "There are none.\n" : "None can be counted here. See `tare doctor`.\n";
  return text + left_out_text(left_out);
}

std::string cpu_models_as_text() {
  Table table({{"name", Align::left}, {"CPU", Align::left}, {"also", Align::left}});
  const tare_cpu_model *model = nullptr;
  for (int i = 0; tare_cpu_model_at(i, &model) > 0; i++) {
    table.add({model->name, model->title, model->aliases});
  }
  return table.render();
}

}  // namespace tare::cli::listing
