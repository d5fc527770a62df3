#include "events/formulas/resolve.h"

#include <errno.h>

#include "events/formula.h"
#include "events/formulas/definitions.h"
#include "events/name/counts.h"
#include "events/name/libpfm.h"
#include "events/name/nearest.h"
#include "events/name/numbered.h"
#include "events/name/sysfs.h"
#include "events/name/terms.h"
#include "events/name/vendor.h"
#include "events/tables/generic.h"
#include "events/tables/preset_lookup.h"
#include "events/tables/presets.h"
#include "events/tables/tracepoints.h"

enum { LONGEST_NAME = 1024 };

static enum resolution add_elapsed(struct builder *builder, const struct name_usage *usage,
                                   double scale, const char *unit) {
  set_kind(builder, TARE_KIND_SOFTWARE);
  builder->event->unit = unit;
  struct encoding encoding = {
      .attr.type = PMU_TYPE_UNKNOWN, .pmu = &pmu_wall_clock, .scale = scale};
  return add_count(builder, usage, encoding, &(unsigned){0});
}

/* Programs open these two at start-up more than all other presets, and every CPU defines them
 * alike. So the preset files stay unread. */
static bool encode_universal_preset(struct builder *builder, struct slice name,
                                    struct perf_event_attr *attr) {
  const char *generic = slice_is(name, "PAPI_TOT_CYC") ? "cycles" : NULL;
  if (slice_is(name, "PAPI_TOT_INS")) generic = "instructions";
  if (!generic || builder->names->presets || presets_are_customised(builder->names)) return false;
  set_kind(builder, TARE_KIND_PRESET);
  return generic_encode(slice_of(generic), false, attr);
}

static enum resolution add_tracepoint(struct builder *builder, struct slice name,
                                      const struct name_usage *usage, unsigned *parts) {
  uint64_t id;
  if (builder->names->absent_cpu || tracepoint_id(name, &id) < 0) return NOT_FOUND;
  set_kind(builder, TARE_KIND_TRACEPOINT);
  struct encoding encoding = {.attr = {.type = PERF_TYPE_TRACEPOINT, .config = id},
                              .pmu = &pmu_tracepoint};
  return add_count(builder, usage, encoding, parts);
}

/* A glob stands for the sum of its tracepoints. */
static enum resolution resolve_tracepoint(struct builder *builder, struct slice name,
                                          const struct name_usage *usage) {
  unsigned parts = 0;
  if (!tracepoint_is_glob(name)) return add_tracepoint(builder, name, usage, &parts);
  struct slice rest = tracepoints_list(builder->names), match;
  while ((match = tracepoint_take_match(&rest, name)).length)
    if (add_tracepoint(builder, match, usage, &parts) == REFUSED) return REFUSED;
  return parts ? RESOLVED : NOT_FOUND;
}

/* The kernel tells a parent these as its child ends. */
static enum resolution refuse_command_time(struct builder *builder) {
  set_kind(builder, TARE_KIND_SOFTWARE);
  builder->event->unit = "ns";
  return refuse_here(builder, -EOPNOTSUPP,
                     "only `tare stat` gives user_time and system_time, for a whole command and "
                     "outside formulas. Count task-clock, which is their sum");
}

static struct slice without_quotes(struct slice name) {
  bool is_quoted = name.length > 2 && *name.text == '\'' && slice_end(name)[-1] == '\'';
  return is_quoted ? slice_between(name.text + 1, slice_end(name) - 1) : name;
}

static enum resolution resolve_name(struct builder *builder, struct slice name,
                                    const struct name_usage *usage) {
  struct perf_event_attr attr = {0};
  name = without_quotes(name);
  bool prefixed = slice_skip(&name, "perf::");
  if (memmem(name.text, name.length, "::", 2)) return NOT_FOUND; /* libpfm4's */
  if (generic_encode(name, prefixed, &attr) || generic_encode_raw(name, &attr) ||
      encode_universal_preset(builder, name, &attr))
    return add_generic(builder, usage, &attr);
  if (slice_is(name, "duration_time")) return add_elapsed(builder, usage, 1, "ns");
  if (slice_is(name, "seconds")) return add_elapsed(builder, usage, 1e-9, "s");
  enum resolution result = definition_resolve(builder, name, usage);
  if (result == NOT_FOUND) result = vendor_resolve_as_listed(builder, name, usage);
  if (result != NOT_FOUND) return result;
  if (generic_encode(name, true, &attr)) return add_generic(builder, usage, &attr);
  if (slice_is(name, "user_time") || slice_is(name, "system_time"))
    return refuse_command_time(builder);
  if (!slice_find(name, ':')) return sysfs_resolve_alias(builder, name, usage);
  result = numbered_resolve(builder, name, usage);
  return result == NOT_FOUND ? resolve_tracepoint(builder, name, usage) : result;
}

typedef enum resolution resolver(struct builder *, struct slice, const struct name_usage *);

/* A colon may begin a modifier or lie inside the name, so the longest name is tried first. */
static enum resolution try_each_cut(struct builder *builder, struct slice text,
                                    const struct name_usage *outer, resolver *resolve) {
  for (const char *cut = slice_end(text); cut;
       cut = memrchr(text.text, ':', (size_t)(cut - text.text))) {
    struct name_usage usage = *outer;
    struct modifiers own = {0};
    if (!modifiers_parse(slice_between(cut, slice_end(text)), &own)) break;
    usage.modifiers = modifiers_within(own, outer->modifiers);
    enum resolution result = resolve(builder, slice_trim(slice_between(text.text, cut)), &usage);
    if (result != NOT_FOUND) return result;
  }
  return NOT_FOUND;
}

static enum resolution explain_missing_alias(struct builder *builder, struct slice name,
                                             const struct name_usage *usage) {
  (void)usage;
  if (!terms_alias_is_known(name)) return NOT_FOUND;
  set_kind(builder, TARE_KIND_SYSFS);
  return refuse_here(builder, -ENOENT,
                     "no PMU of this machine has it. `tare list` shows what can be counted here");
}

/* Where tracefs cannot be read, a lower-case "system:name" may well be right. */
static enum resolution explain_closed_tracefs(struct builder *builder, struct slice name,
                                              const struct name_usage *usage) {
  (void)usage;
  uint64_t id;
  int error =
      name.length && (*name.text >= 'a' || *name.text == '*') ? tracepoint_id(name, &id) : -ENOENT;
  struct modifiers unused = {0};
  struct slice last = name;
  slice_take(&last, ':');
  if ((error != -EACCES && error != -ENODEV) || modifiers_parse(last, &unused)) return NOT_FOUND;
  set_kind(builder, TARE_KIND_TRACEPOINT);
  return refuse_here(
      builder, error,
      error == -EACCES
          ? "this user may not read the tracepoints in /sys/kernel/tracing. Run as root, "
            "or run `sudo mount -o remount,mode=755 /sys/kernel/tracing`"
          : "tracepoints need tracefs. Run `sudo mount -t tracefs none /sys/kernel/tracing`");
}

#define BPF_OBJECT "tare loads no BPF programs. Attach it with bpftool, and name the event itself"

static bool is_bpf_object(struct slice text) {
  const char *dot = memrchr(text.text, '.', text.length);
  if (!dot || dot + 1 == slice_end(text)) return false;
  struct slice ending = slice_between(dot + 1, slice_end(text));
  return dot[1] >= 'a' && slice_lists(slice_of("o,c,bpf"), slice_take(&ending, '/'));
}

static enum resolution refuse_unknown(struct builder *builder, struct slice text) {
  struct names *names = builder->names;
  const struct definition *group = presets_find_on_any_type(names, LOOKUP_GROUP, text);
  if (group) {
    set_kind(builder, TARE_KIND_GROUP);
    return refuse_name(builder, "%.*s is a group of metrics. List its members: %.*s", QUOTED(text),
                       QUOTED(group->statement.text));
  }
  if (is_bpf_object(text)) return refuse_name(builder, BPF_OBJECT);
  if (slice_is_glob(text) && slice_find(text, ':'))
    return refuse_name(builder,
                       "no tracepoint matches it. `tare list --kind tracepoint` shows them");
  const char *nearest[MAX_NEAREST], *advice = "`tare list` shows the names";
  size_t count = names->suggestions_left ? nearest_names(names, text, nearest) : 0;
  if (names->suggestions_left) names->suggestions_left--;
  for (size_t i = 0; i < count; i++)
    advice = arena_print(&names->arena, "%s%s%s", i ? advice : "Did you mean ",
                         i == 0           ? ""
                         : i + 1 == count ? " or "
                                          : ", ",
                         nearest[i]);
  if (count) advice = arena_print(&names->arena, "%s? `tare list` shows all names", advice);
  const char *missing = libpfm_obstacle();
  if (*missing) advice = arena_print(&names->arena, "%s. For vendors' names, %s", advice, missing);
  const char *fault = builder->libpfm_fault ? builder->libpfm_fault : "unknown event";
  if (!is_operand(builder)) return refuse_name(builder, "%s. %s", fault, advice);
  const char *minus = slice_find(text, '-') ? "To subtract, put spaces around the minus. " : "";
  return refuse_name(builder, "%s \"%.*s\". %s%s", fault, QUOTED(text), minus, advice);
}

/* Whether a colon follows a name that takes no unit masks, so that only modifiers may come next. */
static bool takes_only_modifiers(struct builder *builder, struct slice text) {
  struct perf_event_attr unused;
  slice_skip(&text, "perf::");
  struct slice name = slice_take(&text, ':');
  if (!text.length) return false;
  if (generic_encode(name, true, &unused) || generic_encode_raw(name, &unused)) return true;
  const struct definition *found = presets_find_on_any_type(builder->names, LOOKUP_VALUE, name);
  return found && found->statement.kind != STATEMENT_EVENT;
}

/* In EVENT:UMASK:e the letter is libpfm4's edge and not perf's modifier, whoever else has the name.
 */
static bool may_ask_for_edge_or_invert(struct builder *builder, struct slice text) {
  struct slice rest = text;
  if (slice_find(slice_take(&rest, ':'), '.')) return false;
  while (rest.length) {
    struct slice part = slice_take(&rest, ':');
    if (slice_is(part, "e") || slice_is(part, "i")) return !takes_only_modifiers(builder, text);
  }
  return false;
}

static enum resolution resolve_unslashed(struct builder *builder, struct slice text,
                                         struct name_usage usage) {
  /* Our own files name their operands in full, and a like name in libpfm4 may count otherwise. */
  bool asks_libpfm = !builder->depth || builder->within[builder->depth - 1]->section->is_users;
  bool asks_it_first = asks_libpfm && may_ask_for_edge_or_invert(builder, text);
  enum resolution result = asks_it_first ? libpfm_resolve(builder, text, &usage) : NOT_FOUND;
  if (result == NOT_FOUND) result = try_each_cut(builder, text, &usage, resolve_name);
  if (result == NOT_FOUND && asks_libpfm && !asks_it_first)
    result = libpfm_resolve(builder, text, &usage);
  if (result == NOT_FOUND) result = try_each_cut(builder, text, &usage, vendor_resolve);
  if (result == NOT_FOUND && takes_only_modifiers(builder, text))
    return refuse_name(builder, MODIFIERS_HELP);
  static resolver *const explainers[] = {vendor_explain_absence, definition_explain_absence,
                                         explain_missing_alias, libpfm_explain_absence,
                                         explain_closed_tracefs};
  for (size_t i = 0; i < COUNT_OF(explainers) && result == NOT_FOUND; i++)
    result = try_each_cut(builder, text, &usage, explainers[i]);
  return result;
}

/* Before the slashes stands a PMU, or else an event that the terms amend. */
static enum resolution resolve_slashed(struct builder *builder, struct slice text,
                                       struct name_usage usage) {
  const char *slash = slash_of_terms(text);
  struct slice name = slice_trim(slice_between(text.text, slash));
  struct slice rest = slice_between(slash + 1, slice_end(text));
  if (is_bpf_object(text)) return refuse_name(builder, BPF_OBJECT);
  if (!slice_find(rest, '/'))
    return refuse_name(
        builder,
        "its closing slash is missing. Write terms like cpu/event=0x3c/, and a formula "
        "like ratio = instructions / cycles");
  struct slice terms = slice_take(&rest, '/');
  struct modifiers own = {0};
  if (!modifiers_parse(rest, &own)) return refuse_name(builder, MODIFIERS_HELP);
  usage.modifiers = modifiers_within(own, usage.modifiers);
  enum resolution result = sysfs_resolve(builder, name, terms, &usage);
  if (result != NOT_FOUND) return result;
  usage.terms = terms_joined(builder->names, terms, usage.terms);
  result = resolve_unslashed(builder, name, usage);
  if (result != NOT_FOUND) return result;
  if (slice_find(name, '.') || slice_find(name, ':') || slice_find(name, '-'))
    return refuse_unknown(builder, name);
  return refuse_name(builder, "unknown PMU \"%.*s\". `tare doctor` lists this machine's",
                     QUOTED(name));
}

static enum resolution resolve_text(struct builder *builder, struct slice text,
                                    struct name_usage usage) {
  if (text.length >= LONGEST_NAME) return refuse_name(builder, "no event has so long a name");
  if (slash_of_terms(text)) return resolve_slashed(builder, text, usage);
  enum resolution result = resolve_unslashed(builder, text, usage);
  return result == NOT_FOUND ? refuse_unknown(builder, text) : result;
}

static enum resolution resolve_event(struct builder *builder, const char *outer_modifiers) {
  struct event *event = builder->event;
  struct name_usage usage = {.name = slice_of(event->name), .core_type = ALL_CORE_TYPES};
  if (!modifiers_parse(slice_of(outer_modifiers), &usage.modifiers))
    return refuse_name(builder, MODIFIERS_HELP);
  if (event->kind == TARE_KIND_TRACEPOINT &&
      resolve_tracepoint(builder, usage.name, &usage) == RESOLVED)
    return RESOLVED;
  const char *formula = formula_in_list(event->name);
  usage.modifiers.of_braces = !formula;
  if (!formula) return resolve_text(builder, usage.name, usage);
  struct slice text = slice_trim(slice_of(formula));
  event->kind = TARE_KIND_METRIC;
  event->formula = arena_copy(&builder->names->arena, text.text, text.length);
  event->source = "";
  enum resolution result = formula_compile(builder, text, &usage);
  if (event->is_formula) event->unit = "";
  return result;
}

int event_resolve(struct names *names, struct event *event, const char *outer_modifiers) {
  struct builder builder = {.names = names, .event = event, .resolve = resolve_text};
  enum resolution result = resolve_event(&builder, outer_modifiers);
  if (result == RESOLVED && !event->encoding_count)
    result = refuse_name(&builder, "its formula counts nothing. Name an event in it");
  if (result == RESOLVED) {
    enum shape shape = event->program.length == 1 ? SHAPE_COUNT : program_shape(&event->program, 0);
    event->program.additive = shape == SHAPE_COUNT || shape == SHAPE_TIME;
    event->program.fractional = program_is_fractional(&event->program, 0);
    vendor_judge_errata(&builder);
  } else {
    event->encoding_count = event->program.length = 0;
  }
  return names_check(names);
}
