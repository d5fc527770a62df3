#include "events/modifiers.h"

#include "events/generic.h"
#include "support/text.h"

enum { MAX_PRECISE = 3 };

static unsigned mode_of(char letter) {
  if (letter == 'h') return MODE_HYPERVISOR; /* H is the host */
  if (text_lower(letter) == 'k') return MODE_KERNEL;
  return text_lower(letter) == 'u' ? MODE_USER : 0;
}

static bool parse_setting(struct span part, struct modifiers *modifiers) {
  struct span key = span_take(&part, '=');
  uint64_t value;
  if (!span_to_integer(span_trim(part), 10, &value)) return false;
  if (span_is(key, "precise") && value <= MAX_PRECISE) {
    modifiers->precise = (unsigned)value;
    return true;
  }
  unsigned mode = key.length == 1 ? mode_of(text_lower(*key.text)) : 0;
  *(value ? &modifiers->wanted : &modifiers->unwanted) |= mode;
  return mode && value <= 1;
}

static bool parse_letters(struct span part, struct modifiers *modifiers) {
  unsigned small = 0, capital = 0;
  for (const char *c = part.text; c < span_end(part); c++) {
    if (!*c || (!strchr("uUkKhHgGdDpP", *c) && !text_is_space(*c))) return false;
    modifiers->wanted |= mode_of(*c);
    modifiers->pinned |= text_lower(*c) == 'd';
    modifiers->guest |= text_lower(*c) == 'g';
    modifiers->host |= *c == 'H';
    small += *c == 'p';
    capital += *c == 'P';
  }
  if (capital == 1 && !small)
    modifiers->most_precise = true;
  else
    modifiers->precise += small + capital;
  return modifiers->precise <= MAX_PRECISE;
}

bool modifiers_parse(struct span text, struct modifiers *modifiers) {
  struct modifiers parsed = *modifiers;
  while (text.length) {
    struct span part = span_take(&text, ':');
    if (!(span_find(part, '=') ? parse_setting : parse_letters)(part, &parsed)) return false;
  }
  *modifiers = parsed;
  return true;
}

struct modifiers modifiers_within(struct modifiers inner, struct modifiers outer) {
  if (!inner.wanted && !inner.unwanted)
    inner.wanted = outer.wanted, inner.unwanted = outer.unwanted;
  if (!inner.guest && !inner.host) inner.guest = outer.guest, inner.host = outer.host;
  if (!inner.precise) inner.precise = outer.precise;
  inner.most_precise |= outer.most_precise;
  inner.pinned |= outer.pinned;
  return inner;
}

static unsigned modes_for(struct modifiers modifiers, bool with_kernel, const struct pmu *pmu) {
  unsigned modes = modifiers.wanted;
  /* Uncore PMUs refuse every filter, and tracepoints fire in the kernel. */
  if (!modes && pmu->kind == PMU_OTHER) modes = MODE_USER | MODE_KERNEL | MODE_HYPERVISOR;
  if (!modes) modes = MODE_USER | (with_kernel || modifiers.unwanted & MODE_USER ? MODE_KERNEL : 0);
  return modes & ~modifiers.unwanted;
}

bool modifiers_apply(struct modifiers modifiers, bool with_kernel, struct encoding *encoding) {
  struct perf_event_attr *attr = &encoding->attr;
  if (encoding->pmu->kind == PMU_WALL_CLOCK) return true;
  unsigned modes = modes_for(modifiers, with_kernel, encoding->pmu);
  if (!modes) return false;
  /* The mode filter would turn a switch count into a believable zero, and clocks ignore it. */
  if (generic_is_switch(attr)) modes |= MODE_KERNEL;
  if (generic_is_clock(attr)) modes = MODE_USER;
  attr->exclude_user = !(modes & MODE_USER);
  attr->exclude_kernel = !(modes & MODE_KERNEL);
  attr->exclude_hv = !(modes & MODE_HYPERVISOR);
  attr->exclude_host = modifiers.guest && !modifiers.host;
  attr->exclude_guest = modifiers.host && !modifiers.guest;
  attr->pinned = modifiers.pinned;
  attr->precise_ip = modifiers.most_precise ? 0 : modifiers.precise;
  encoding->most_precise = modifiers.most_precise;
  return true;
}

void modifiers_print(const struct encoding *encoding, char text[MODIFIERS_TEXT_SIZE]) {
  const struct perf_event_attr *attr = &encoding->attr;
  bool filtered = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
  if (filtered || encoding->pmu->kind == PMU_CORE || encoding->pmu->kind == PMU_SOFTWARE) {
    if (!attr->exclude_user) *text++ = 'u';
    if (!attr->exclude_kernel) *text++ = 'k';
    if (!attr->exclude_hv) *text++ = 'h';
  }
  if (attr->exclude_host) *text++ = 'G';
  if (attr->exclude_guest) *text++ = 'H';
  if (attr->pinned) *text++ = 'D';
  if (encoding->most_precise) *text++ = 'P';
  for (unsigned i = 0; i < attr->precise_ip; i++) *text++ = 'p';
  *text = '\0';
}
