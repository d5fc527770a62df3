/* Splits a list into names, and notes which of them share braces. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tare/tare.h>

#include "events/event.h"
#include "events/formula.h"
#include "support/error.h"
#include "support/text.h"

struct parser {
  struct event_list *list;
  unsigned braces_seen;
};

int event_refuse(struct event *event, int error, const char *cause) {
  free(event->cause);
  event->error = error;
  event->cause = strdup(cause);
  return event->cause ? 0 : fail_no_memory();
}

/* Cuts off the text up to the next comma that is outside braces, pmu/.../ terms and the quotes of
 * a formula. */
static char *take_item(char **rest) {
  char *item = *rest, *end = item, enclosure = formula_in_list(item) ? '"' : '/';
  bool in_braces = false, enclosed = false;
  for (; *end && (*end != ',' || in_braces || enclosed); end++) {
    if (*end == '{' || *end == '}') in_braces = *end == '{';
    if (*end == enclosure && !in_braces) enclosed = !enclosed && strchr(end + 1, enclosure);
  }
  *rest = *end ? end + 1 : end;
  *end = '\0';
  return text_trim(item);
}

static int add_event(struct parser *parser, const char *name, unsigned braces,
                     const char *modifiers) {
  struct event_list *list = parser->list;
  if (!*name) return 0;
  if (strpbrk(name, "{}"))
    return fail(-EINVAL,
                "the braces at \"%.80s\" are unmatched or nested. Write a group like "
                "{cycles,instructions}.",
                name);
  if (list->count == TARE_MAX_EVENTS)
    return fail(-E2BIG, "the list has more than %d events. Split it into several sets.",
                TARE_MAX_EVENTS);
  struct event *events = realloc(list->events, (list->count + 1) * sizeof *events);
  if (!events) return fail_no_memory();
  list->events = events;
  struct event *event = &events[list->count++];
  *event = (struct event){.name = strdup(name), .unit = "", .braces = braces};
  return event->name ? event_resolve(list->names, event, modifiers) : fail_no_memory();
}

static int add_item(struct parser *parser, char *item) {
  char *closing = *item == '{' ? strchr(item, '}') : NULL;
  if (!closing) return add_event(parser, item, 0, "");
  *closing = '\0';
  char *modifiers = text_trim(closing + 1), *rest = item + 1;
  if (*modifiers && *modifiers != ':')
    return fail(-EINVAL,
                "\"%.80s\" follows a closing brace. Put a comma, or modifiers such as :u, "
                "there.",
                modifiers);
  unsigned braces = ++parser->braces_seen;
  int error = 0;
  while (*rest && !error) error = add_event(parser, take_item(&rest), braces, modifiers);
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
  int error = names_open(&list->names, NULL, with_kernel);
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
