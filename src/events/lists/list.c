#include "events/lists/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tare/tare.h>

#include "events/formula.h"
#include "events/formulas/resolve.h"
#include "events/name/numbered.h"
#include "events/tables/tracepoints.h"
#include "support/error.h"
#include "support/text.h"

enum { MAX_EXPANDED_EVENTS = 8192 };

struct parser {
  struct event_list *list;
  unsigned braces_seen;
};

/* Where the item at the front of a list may begin its terms. */
static const char *first_slash_of_terms(const char *item) {
  struct slice head = slice_trim((struct slice){item, strcspn(item, ",")});
  const char *slash = slash_of_terms(head);
  return slash ? slash : slice_end(head);
}

/* Cuts off the text up to the next comma that is outside braces, pmu/.../ terms and the quotes of
 * a formula. */
static char *take_item(char **rest) {
  char *item = *rest, *end = item, enclosure = formula_in_list(item) ? '"' : '/';
  bool in_braces = false, enclosed = false;
  const char *first = enclosure == '/' ? first_slash_of_terms(item) : item;
  for (; *end && (*end != ',' || in_braces || enclosed); end++) {
    if (*end == '{' || *end == '}') in_braces = *end == '{';
    if (*end == enclosure && !in_braces && end >= first)
      enclosed = !enclosed && strchr(end + 1, enclosure);
  }
  *rest = *end ? end + 1 : end;
  *end = '\0';
  return text_trim(item);
}

static int add_event(struct event_list *list, const char *name, unsigned braces,
                     const char *modifiers) {
  size_t most = list->expands_globs ? MAX_EXPANDED_EVENTS : TARE_MAX_EVENTS;
  if (list->count == most)
    return fail(-E2BIG, "the list has more than %zu events. Split it into several sets.", most);
  struct event *events = realloc(list->events, (list->count + 1) * sizeof *events);
  if (!events) return fail_no_memory();
  list->events = events;
  struct event *event = &events[list->count++];
  *event = (struct event){.name = strdup(name), .unit = "", .braces = braces};
  if (*modifiers)
    event->braces_modifiers = arena_copy(&list->names->arena, modifiers, strlen(modifiers));
  return event->name ? event_resolve(list->names, event, modifiers) : fail_no_memory();
}

/* Adds each tracepoint that a glob matches, with the glob's terms and modifiers. */
static int add_matches(struct event_list *list, const char *name, unsigned braces,
                       const char *modifiers) {
  const char *colon = strchr(name, ':');
  if (!colon || list->names->absent_cpu || formula_in_list(name)) return 0;
  struct slice glob = slice_between(name, colon + 1 + strcspn(colon + 1, ":/"));
  if (!tracepoint_is_glob(glob)) return 0;
  struct slice rest = tracepoints_list(list->names), match;
  int error = 0;
  while (!error && (match = tracepoint_take_match(&rest, glob)).length) {
    const char *full =
        arena_print(&list->names->arena, "%.*s%s", (int)match.length, match.text, slice_end(glob));
    error = add_event(list, full, braces, modifiers);
  }
  return error;
}

static int add_name(struct event_list *list, const char *name, unsigned braces,
                    const char *modifiers) {
  if (!*name) return 0;
  if (strpbrk(name, "{}"))
    return fail(-EINVAL,
                "the braces at \"%.80s\" are unmatched or nested. Write a group like "
                "{cycles,instructions}.",
                name);
  size_t count_before = list->count;
  int error = list->expands_globs ? add_matches(list, name, braces, modifiers) : 0;
  return error || list->count > count_before ? error : add_event(list, name, braces, modifiers);
}

/* perf lets a word before the opening brace name the group. */
static char *past_group_name(char *item) {
  while (text_is_letter(*item) || text_is_digit(*item) || *item == '-' || *item == '.') item++;
  return item;
}

static int add_item(struct parser *parser, char *item) {
  char *opening = past_group_name(item), *closing = *opening == '{' ? strchr(opening, '}') : NULL;
  if (!closing) return add_name(parser->list, item, 0, "");
  *closing = '\0';
  char *modifiers = text_trim(closing + 1), *rest = opening + 1;
  if (*modifiers && *modifiers != ':')
    return fail(-EINVAL,
                "\"%.80s\" follows a closing brace. Put a comma, or modifiers such as :u, "
                "there.",
                modifiers);
  unsigned braces = ++parser->braces_seen;
  int error = 0;
  while (*rest && !error) error = add_name(parser->list, take_item(&rest), braces, modifiers);
  return error;
}

int event_list_fill(struct event_list *list, const char *text) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  if (!text) text = "";
  if (strnlen(text, TARE_MAX_LIST_LENGTH + 1) > TARE_MAX_LIST_LENGTH)
    return fail(-E2BIG, "the event list is longer than %d bytes. Split it into several sets.",
                TARE_MAX_LIST_LENGTH);
  if (strncmp(text, byte_order_mark, 3) == 0) text += 3;
  char *copy = strdup(text), *rest = copy;
  if (!copy) return fail_no_memory();
  struct parser parser = {list, 0};
  int error = 0;
  while (*rest && !error) error = add_item(&parser, take_item(&rest));
  free(copy);
  if (!error && !list->count)
    return fail(-EINVAL, "the event list is empty. Name events, as in \"cycles,instructions\".");
  return error;
}

int event_list_parse(struct event_list *list, const char *text, bool with_kernel) {
  *list = (struct event_list){0};
  int error = names_open(&list->names, with_kernel);
  return error ? error : event_list_fill(list, text);
}

void event_list_free(struct event_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    free(list->events[i].name);
    free(list->events[i].cause);
  }
  free(list->events);
  names_close(list->names);
  *list = (struct event_list){0};
}
