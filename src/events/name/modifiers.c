#include "events/name/modifiers.h"

#include "events/tables/generic.h"
#include "support/text.h"

enum { MAX_PRECISE = 3 };
enum { PACE_PERIOD = 1, PACE_FREQUENCY = 2 };

static unsigned mode_of(char letter) {
  if (letter == 'h') return MODE_HYPERVISOR; /* H is the host */
  if (text_lower(letter) == 'k') return MODE_KERNEL;
  return text_lower(letter) == 'u' ? MODE_USER : 0;
}

/* libpfm4 also takes y, n, t and f. */
static bool parse_value(struct slice text, uint64_t *value) {
  *value = slice_is(text, "y") || slice_is(text, "t");
  return *value || slice_is(text, "n") || slice_is(text, "f") || slice_to_integer(text, 10, value);
}

/* These two set a sampler's pace, and change no count. As in libpfm4, only one may be given. */
static bool parse_pace(unsigned pace, uint64_t value, struct modifiers *modifiers) {
  modifiers->paces |= pace;
  return value && modifiers->paces == pace;
}

/* A key alone stands for key=1. */
static bool parse_setting(struct slice part, struct modifiers *modifiers) {
  bool has_value = slice_find(part, '=');
  struct slice key = slice_take(&part, '=');
  uint64_t value = 1;
  if (has_value && !parse_value(slice_trim(part), &value)) return false;
  if (has_value && slice_is(key, "precise") && value <= MAX_PRECISE) {
    modifiers->precise = (unsigned)value;
    return true;
  }
  if (slice_is(key, "period")) return parse_pace(PACE_PERIOD, value, modifiers);
  if (slice_is(key, "freq")) return parse_pace(PACE_FREQUENCY, value, modifiers);
  unsigned mode = key.length == 1 || slice_is(key, "hv") ? mode_of(text_lower(*key.text)) : 0;
  if (mode)
    *(value ? &modifiers->wanted : &modifiers->unwanted) |= mode;
  else if (slice_is(key, "mg"))
    *(value ? &modifiers->sides : &modifiers->unwanted_sides) |= SIDE_GUEST;
  else if (slice_is(key, "mh"))
    *(value ? &modifiers->sides : &modifiers->unwanted_sides) |= SIDE_HOST;
  else if (slice_is(key, "g")) /* AMD's filter, which at 0 lets everything through */
    modifiers->sides |= value ? SIDE_GUEST : 0;
  else if (slice_is(key, "pinned"))
    modifiers->pinned = value;
  else if (slice_is(key, "excl"))
    modifiers->exclusive = value;
  else
    return false;
  return value <= 1;
}

static bool is_setting(struct slice part) {
  return slice_find(part, '=') || slice_is(part, "mg") || slice_is(part, "mh") ||
         slice_is(part, "hv") || slice_is(part, "pinned") || slice_is(part, "excl");
}

/* perf's S, b and X choose how it reads and orders events, which changes no count. */
static bool parse_letters(struct slice part, struct modifiers *modifiers) {
  unsigned small = 0, capital = 0;
  for (const char *c = part.text; c < slice_end(part); c++) {
    if (!*c || (!strchr("uUkKhHgGdDpPIeWRSbX", *c) && !text_is_space(*c))) return false;
    /* Or many a word would pass for modifiers. */
    if (strchr("IeWRSbX", *c) && slice_find(slice_between(part.text, c), *c)) return false;
    modifiers->not_idle |= *c == 'I';
    modifiers->exclusive |= *c == 'e';
    modifiers->weak |= *c == 'W';
    modifiers->latency |= *c == 'R';
    modifiers->wanted |= mode_of(*c);
    modifiers->pinned |= text_lower(*c) == 'd';
    if (text_lower(*c) == 'g') modifiers->sides |= SIDE_GUEST;
    if (*c == 'H') modifiers->sides |= SIDE_HOST;
    small += *c == 'p';
    capital += *c == 'P';
  }
  if (capital == 1 && !small)
    modifiers->most_precise = true;
  else
    modifiers->precise += small + capital;
  return modifiers->precise <= MAX_PRECISE;
}

bool modifiers_parse(struct slice text, struct modifiers *modifiers) {
  struct modifiers parsed = *modifiers;
  while (text.length) {
    struct slice part = slice_take(&text, ':');
    if (!(is_setting(part) ? parse_setting : parse_letters)(part, &parsed)) return false;
  }
  *modifiers = parsed;
  return true;
}

struct modifiers modifiers_within(struct modifiers inner, struct modifiers outer) {
  if (!inner.wanted && !inner.unwanted)
    inner.wanted = outer.wanted, inner.unwanted = outer.unwanted;
  if (!inner.sides && !inner.unwanted_sides)
    inner.sides = outer.sides, inner.unwanted_sides = outer.unwanted_sides;
  if (outer.of_braces) inner.wanted |= outer.wanted, inner.sides |= outer.sides;
  if (!inner.precise) inner.precise = outer.precise;
  inner.most_precise |= outer.most_precise;
  inner.pinned |= outer.pinned;
  inner.exclusive |= outer.exclusive;
  inner.not_idle |= outer.not_idle;
  inner.weak |= outer.weak;
  inner.latency |= outer.latency;
  return inner;
}

static unsigned modes_for(struct modifiers modifiers, bool with_kernel, const struct pmu *pmu) {
  unsigned modes = modifiers.wanted;
  /* Uncore PMUs refuse every filter, and tracepoints fire in the kernel. */
  if (!modes && pmu->kind == PMU_OTHER && pmu != &pmu_breakpoint)
    modes = MODE_USER | MODE_KERNEL | MODE_HYPERVISOR;
  if (!modes) modes = MODE_USER | (with_kernel || modifiers.unwanted & MODE_USER ? MODE_KERNEL : 0);
  return modes & ~modifiers.unwanted;
}

bool modifiers_apply(struct modifiers modifiers, bool with_kernel, struct encoding *encoding) {
  struct perf_event_attr *attr = &encoding->attr;
  if (encoding->pmu->kind == PMU_WALL_CLOCK) return true;
  unsigned modes = modes_for(modifiers, with_kernel, encoding->pmu);
  unsigned sides =
      (modifiers.sides ? modifiers.sides : SIDE_GUEST | SIDE_HOST) & ~modifiers.unwanted_sides;
  if (!modes || !sides) return false;
  /* The mode filter would turn a switch count into a believable zero, and clocks ignore it. */
  if (generic_is_switch(attr)) modes |= MODE_KERNEL;
  if (generic_is_clock(attr)) modes = MODE_USER;
  attr->exclude_user = !(modes & MODE_USER);
  attr->exclude_kernel = !(modes & MODE_KERNEL);
  attr->exclude_hv = !(modes & MODE_HYPERVISOR);
  attr->exclude_host = !(sides & SIDE_HOST);
  attr->exclude_guest = !(sides & SIDE_GUEST);
  attr->exclude_idle = modifiers.not_idle;
  attr->pinned = modifiers.pinned;
  /* A software event has no counters to keep, but older kernels would keep the core's for it. */
  attr->exclusive = modifiers.exclusive && encoding->pmu->kind != PMU_SOFTWARE &&
                    attr->type != PERF_TYPE_TRACEPOINT;
  attr->precise_ip = modifiers.most_precise ? 0 : modifiers.precise;
  encoding->most_precise = modifiers.most_precise;
  return true;
}

void modifiers_print(const struct encoding *encoding, char text[MODIFIERS_TEXT_SIZE]) {
  const struct perf_event_attr *attr = &encoding->attr;
  bool filtered = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
  if (filtered || encoding->pmu == &pmu_breakpoint || encoding->pmu->kind == PMU_CORE ||
      encoding->pmu->kind == PMU_SOFTWARE) {
    if (!attr->exclude_user) *text++ = 'u';
    if (!attr->exclude_kernel) *text++ = 'k';
    if (!attr->exclude_hv) *text++ = 'h';
  }
  if (attr->exclude_host) *text++ = 'G';
  if (attr->exclude_guest) *text++ = 'H';
  if (attr->exclude_idle) *text++ = 'I';
  if (attr->pinned) *text++ = 'D';
  if (encoding->most_precise) *text++ = 'P';
  for (unsigned i = 0; i < attr->precise_ip; i++) *text++ = 'p';
  stpcpy(text, attr->exclusive ? ":excl" : ""); /* perf's letter, e, is libpfm4's edge */
}
