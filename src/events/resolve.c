/* Gives one name its encoding. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events/event.h"
#include "events/generic.h"
#include "support/error.h"
#include "support/text.h"

enum { LONGEST_NAME = 1024 };

struct modifiers {
  bool user, kernel, pinned;
};

static bool parse_modifiers(const char *text, struct modifiers *modifiers) {
  for (; *text; text++) {
    char letter = text_lower(*text);
    modifiers->user |= letter == 'u';
    modifiers->kernel |= letter == 'k';
    modifiers->pinned |= letter == 'd';
    if (!strchr("ukd:", letter) && !text_is_space(letter)) return false;
  }
  return true;
}

static void apply_modifiers(struct modifiers modifiers, bool with_kernel,
                            struct perf_event_attr *attr) {
  bool unspecified = !modifiers.user && !modifiers.kernel;
  attr->exclude_user = !modifiers.user && !unspecified;
  attr->exclude_kernel = !modifiers.kernel && !(unspecified && with_kernel);
  attr->exclude_hv = 1;
  attr->pinned = modifiers.pinned;
  /* The mode filter would turn a switch count into a believable zero, and clocks ignore it. */
  if (generic_is_switch(attr)) attr->exclude_kernel = 0;
  if (generic_is_clock(attr)) attr->exclude_kernel = 1;
}

static int refuse_name(struct event *event, const char *cause) {
  event->unknown = true;
  return event_refuse(event, -EINVAL, cause);
}

int event_resolve(struct event *event, const char *outer_modifiers, bool with_kernel) {
  char base[LONGEST_NAME];
  size_t length = strcspn(event->name, ":");
  if (length >= sizeof base) return refuse_name(event, "no event has so long a name");
  for (size_t i = 0; i < length; i++) base[i] = text_lower(event->name[i]);
  base[length] = '\0';

  struct encoding encoding = {0};
  struct modifiers modifiers = {0};
  if (!generic_encode(text_trim(base), &encoding))
    return refuse_name(event, "unknown event. `tare list` shows the names");
  if (!parse_modifiers(event->name + length, &modifiers) ||
      !parse_modifiers(outer_modifiers, &modifiers))
    return refuse_name(event, "unknown modifier. Use u for user mode, k for kernel mode, D to pin");
  apply_modifiers(modifiers, with_kernel, &encoding.attr);

  event->encodings = malloc(sizeof encoding);
  if (!event->encodings) return fail_no_memory();
  event->encodings[event->encoding_count++] = encoding;
  if (generic_is_clock(&encoding.attr)) event->unit = "ns";
  return 0;
}
